#include "comm/info.h"

#include "base/memory.h"
#include "base/text.h"
#include "job/job.h"
#include "link/ofi/choice.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The program's infos, by their index less INFO_ENV_INDEX. */
static struct table infos;

struct info *info_create(void)
{
    return info_hold(memory_zeroed(1, sizeof(struct info)));
}

struct info *info_duplicate(const struct info *info)
{
    struct info *copy = info_create();
    if (!info || info->count == 0)
        return copy;
    copy->count = copy->capacity = info->count;
    copy->entries = memory_zeroed((size_t)info->count, sizeof *copy->entries);
    for (int i = 0; i < info->count; i++) {
        copy->entries[i].key = string_duplicate(info->entries[i].key);
        copy->entries[i].value = string_duplicate(info->entries[i].value);
    }
    return copy;
}

void info_free(struct info *info)
{
    if (!info)
        return;
    if (info->index != INDEX_NULL)
        table_remove(&infos, info->index - INFO_ENV_INDEX);
    info_release(info);
}

struct info *info_hold(struct info *info)
{
    info->references++;
    return info;
}

void info_release(struct info *info)
{
    if (--info->references > 0)
        return;
    for (int i = 0; i < info->count; i++) {
        free(info->entries[i].key);
        free(info->entries[i].value);
    }
    free(info->entries);
    free(info);
}

uint32_t info_publish(struct info *info)
{
    info->index = table_add(&infos, info) + INFO_ENV_INDEX;
    return info->index;
}

size_t info_value_limit = 1023;

/* A command line or a path may be longer than the buffers that programs keep for values. */
static void cut_values_short(struct info *info)
{
    for (int i = 0; i < info->count; i++)
        if (strlen(info->entries[i].value) > info_value_limit)
            info->entries[i].value[info_value_limit] = '\0';
}

static void add_argument(struct info *info, struct text *arguments, const char *argument)
{
    if (!info_get(info, "command"))
        info_set(info, "command", argument);
    else
        text_add(arguments, "%s%s", arguments->length > 0 ? " " : "", argument);
}

static void add_own_arguments(struct info *info, struct text *arguments)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file)
        return;
    char *argument = NULL;
    size_t capacity = 0;
    while (getdelim(&argument, &capacity, '\0', file) > 0)
        add_argument(info, arguments, argument);
    free(argument);
    (void)fclose(file);
}

struct info *info_create_environment(int argc, char *const *argv)
{
    struct info *info = info_create();
    struct text arguments = {0};
    if (!argv)
        add_own_arguments(info, &arguments);
    for (int i = 0; argv && i < argc && argv[i]; i++)
        add_argument(info, &arguments, argv[i]);
    if (arguments.length > 0)
        info_set(info, "argv", arguments.chars);
    free(arguments.chars);

    struct utsname system;
    if (uname(&system) == 0) {
        info_set(info, "host", system.nodename);
        info_set(info, "arch", system.machine);
    }
    char *folder = getcwd(NULL, 0);
    if (folder)
        info_set(info, "wdir", folder);
    free(folder);
    info_set(info, "mpi_initial_errhandler", "mpi_errors_are_fatal");
    info_set(info, "mpi_memory_alloc_kinds", MEMORY_KINDS);
    cut_values_short(info);
    return info;
}

/* Made on first use, so that start-up reads no file. */
static struct info *environment(void)
{
    static struct info *info;
    if (!info) {
        info = info_create_environment(0, NULL);
        info->index = INFO_ENV_INDEX;
    }
    if (job.size > 0 && !info_get(info, "maxprocs"))
        info_set_integer(info, "maxprocs", job.size);
    const struct fabric_choice *fabric = fabric_choice();
    if (fabric->provider[0] && !info_get(info, "weir_provider")) {
        info_set(info, "weir_provider", fabric->provider);
        info_set(info, "weir_adapter", fabric->adapter);
    }
    return info;
}

struct info *info_at(uint32_t index)
{
    return index == INFO_ENV_INDEX ? environment() : table_get(&infos, index - INFO_ENV_INDEX);
}

static struct info_entry *find_entry(const struct info *info, const char *key)
{
    for (int i = 0; info && i < info->count; i++)
        if (strcmp(info->entries[i].key, key) == 0)
            return &info->entries[i];
    return NULL;
}

const char *info_get(const struct info *info, const char *key)
{
    const struct info_entry *entry = find_entry(info, key);
    return entry ? entry->value : NULL;
}

/* MPI lets spaces stand around a typed value. */
static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " ");
}

static bool is_word(const char *value, const char *word)
{
    value = skip_spaces(value);
    return strncasecmp(value, word, strlen(word)) == 0 && !*skip_spaces(value + strlen(word));
}

bool info_get_bool(const struct info *info, const char *key, bool otherwise)
{
    const char *value = info_get(info, key);
    if (!value)
        return otherwise;
    return otherwise ? !is_word(value, "false") : is_word(value, "true");
}

int64_t info_get_integer(const struct info *info, const char *key, int64_t otherwise)
{
    const char *value = info_get(info, key);
    if (!value)
        return otherwise;
    char *end;
    errno = 0;
    int64_t number = strtoll(value, &end, 10);
    return errno == 0 && end != value && !*skip_spaces(end) ? number : otherwise;
}

void info_set(struct info *info, const char *key, const char *value)
{
    char *copy = string_duplicate(value);
    struct info_entry *entry = find_entry(info, key);
    if (entry) {
        free(entry->value);
        entry->value = copy;
        return;
    }
    if (info->count == info->capacity) {
        info->capacity = MAX(2 * info->capacity, 4);
        info->entries = memory_resize(info->entries, (size_t)info->capacity, sizeof *entry);
    }
    info->entries[info->count++] = (struct info_entry){string_duplicate(key), copy};
}

void info_set_bool(struct info *info, const char *key, bool value)
{
    info_set(info, key, value ? "true" : "false");
}

void info_set_integer(struct info *info, const char *key, int64_t value)
{
    char digits[sizeof "-9223372036854775808"];
    (void)snprintf(digits, sizeof digits, "%" PRId64, value);
    info_set(info, key, digits);
}

bool info_delete(struct info *info, const char *key)
{
    struct info_entry *entry = find_entry(info, key);
    if (!entry)
        return false;
    free(entry->key);
    free(entry->value);
    info->count--;
    memmove(entry, entry + 1, (size_t)(info->entries + info->count - entry) * sizeof *entry);
    return true;
}
