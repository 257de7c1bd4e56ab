#include "tools/mpiexec/hosts.h"

#include "base/memory.h"
#include "os/words.h"
#include "tools/common/tool.h"
#include "tools/mpiexec/policy.h"
#include "tools/mpiexec/text_file.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

enum { NAME_LIMIT = 255, SLOT_LIMIT = 1 << 20 };

static const char name_letters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-@" DIGITS;

void hosts_add(struct host_list *hosts, const char *name, size_t length, int slots)
{
    hosts->items = memory_resize(hosts->items, hosts->count + 1, sizeof *hosts->items);
    hosts->items[hosts->count++] =
        (struct host_entry){string_format("%.*s", (int)length, name), .slots = slots};
}

void hosts_destroy(struct host_list *hosts)
{
    for (size_t at = 0; at < hosts->count; at++) {
        free(hosts->items[at].name);
        free(hosts->items[at].binding);
    }
    free(hosts->items);
    *hosts = (struct host_list){0};
}

static int compare_places(const void *one, const void *other, void *context)
{
    const struct host_entry *items = context;
    size_t left = *(const size_t *)one;
    size_t right = *(const size_t *)other;
    int order = strcmp(items[left].name, items[right].name);
    return order ? order : (left > right) - (left < right);
}

struct host_list hosts_merged(const struct host_list *hosts)
{
    const struct host_entry *items = hosts->items;
    size_t *sorted = memory_zeroed(hosts->count + 1, sizeof *sorted);
    for (size_t at = 0; at < hosts->count; at++)
        sorted[at] = at;
    qsort_r(sorted, hosts->count, sizeof *sorted, compare_places, hosts->items);

    /* Each name's first entry gathers the others. */
    struct host_list merged = {memory_zeroed(hosts->count + 1, sizeof *items), 0};
    struct host_entry *first = NULL;
    for (size_t at = 0; at < hosts->count; at++) {
        const struct host_entry *host = &items[sorted[at]];
        if (!first || strcmp(first->name, host->name) != 0) {
            first = &merged.items[sorted[at]];
            first->name = string_duplicate(host->name);
            first->binding = host->binding ? string_duplicate(host->binding) : NULL;
        }
        first->slots = MIN(first->slots + MAX(host->slots, 1), SLOT_LIMIT);
        first->most_slots = MIN(first->most_slots + host->most_slots, SLOT_LIMIT);
    }
    for (size_t at = 0; at < hosts->count; at++)
        if (merged.items[at].name)
            merged.items[merged.count++] = merged.items[at];
    free(sorted);
    return merged;
}

bool hosts_have_bindings(const struct host_list *hosts)
{
    for (size_t at = 0; at < hosts->count; at++)
        if (hosts->items[at].binding)
            return true;
    return false;
}

enum error hosts_check_name(const char *name)
{
    if (strchr(name, '['))
        return error_set(ERR_ARG,
                         "\"%.80s\" is a range; list the hosts one by one, as `scontrol "
                         "show hostnames` does",
                         name);
    size_t length = strlen(name);
    if (strspn(name, name_letters) < length || strspn(name, DIGITS) == length || *name == '-' ||
        length > NAME_LIMIT)
        return error_set(ERR_ARG, "\"%.80s\" is not a host's name", name);
    return OK;
}

/* Ends the word at *text in place, and returns it. *sign is the ':' or '=' after it, if any. */
static char *next_word(char **text, char *sign)
{
    char *word = *text + strspn(*text, BLANKS);
    char *end = word + strcspn(word, BLANKS ":=");
    *text = end + strspn(end, BLANKS);
    *sign = **text == ':' || **text == '=' ? *(*text)++ : '\0';
    *end = '\0';
    return word;
}

static enum error parse_slots(const char *word, int *slots)
{
    int count;
    if (!words_parse_count(word, &count) || count == 0 || count > SLOT_LIMIT)
        return error_set(ERR_ARG,
                         "\"%.40s\" is not a number of slots; write one host a line, as "
                         "\"host\", \"host:4\" or \"host slots=4\"",
                         word);
    if (*slots && *slots != count)
        return error_set(ERR_ARG, "the slots are given twice, as %d and as %d", *slots, count);
    *slots = count;
    return OK;
}

static enum error parse_binding(char **text, struct host_entry *host)
{
    char *value = *text + strspn(*text, BLANKS);
    size_t length = strcspn(value, BLANKS);
    *text = value + length;
    free(host->binding);
    host->binding = string_format("%.*s", (int)length, value);
    if (policy_parse_binding(&(struct bind_policy){0}, host->binding) != OK)
        return error_set(ERR_ARG, "binding= takes %s, not \"%.40s\"", error_text(), host->binding);
    return OK;
}

/* What follows the name: a count, and MPICH's or Open MPI's options. */
static enum error parse_options(char *text, struct host_entry *host)
{
    enum error error = OK;
    while (!error && text[strspn(text, BLANKS)]) {
        char sign;
        const char *word = next_word(&text, &sign);
        if (sign != '=')
            error = parse_slots(word, &host->slots);
        else if (words_choose(word, "binding") == 0)
            error = parse_binding(&text, host);
        else if (words_choose(word, "slots|cpu|count") >= 0)
            error = parse_slots(next_word(&text, &sign), &host->slots);
        else if (words_choose(word, "max_slots|max-slots") >= 0)
            error = parse_slots(next_word(&text, &sign), &host->most_slots);
        else if (words_choose(word, "ifhn") == 0)
            next_word(&text, &sign);
        else
            error = error_set(ERR_ARG, "\"%.40s=\" is not known; did you mean slots=?", word);
    }
    if (host->slots == 0)
        host->slots = host->most_slots;
    if (!error && host->most_slots && host->slots > host->most_slots)
        error = error_set(ERR_ARG, "%d slots are more than max-slots=%d", host->slots,
                          host->most_slots);
    return error;
}

static enum error parse_entry(struct host_list *hosts, char *text)
{
    char sign;
    const char *name = next_word(&text, &sign);
    if (!*name && !sign)
        return OK;
    enum error error = sign == '=' ? error_set(ERR_ARG, "\"%.80s=\" is not a host's name", name)
                                   : hosts_check_name(name);
    if (error)
        return error;
    hosts_add(hosts, name, strlen(name), 0);
    return parse_options(text, &hosts->items[hosts->count - 1]);
}

/* The commas of "binding=user:1,0" start no entry. */
static char *entry_end(char *text)
{
    for (bool lists_cpus = false; *text; text++) {
        lists_cpus = strncasecmp(text, "user:", strlen("user:")) == 0 ||
                     (lists_cpus && !strchr(BLANKS, *text));
        if (*text == ',' && !(lists_cpus && isdigit((unsigned char)text[1])))
            break;
    }
    return text;
}

static enum error parse_entries(struct host_list *hosts, char *text)
{
    enum error error = OK;
    while (!error && *text) {
        char *end = entry_end(text);
        char *next = end + (*end != '\0');
        *end = '\0';
        error = parse_entry(hosts, text);
        text = next;
    }
    return error;
}

enum error hosts_parse_list(struct host_list *hosts, const char *list)
{
    size_t before = hosts->count;
    char *copy = string_duplicate(list);
    enum error error = parse_entries(hosts, copy);
    free(copy);
    if (!error && hosts->count == before)
        error = error_set(ERR_ARG, "it names no host");
    return error ? error_set(error, "in the list of hosts: %s", error_text()) : OK;
}

static enum error take_line(char *line, void *hosts)
{
    line[strcspn(line, "#")] = '\0';
    return parse_entries(hosts, line);
}

enum error hosts_parse_file(struct host_list *hosts, const char *contents, size_t bytes)
{
    size_t before = hosts->count;
    enum error error = text_file_parse(contents, bytes, take_line, hosts);
    return error || hosts->count > before ? error : error_set(ERR_ARG, "it names no host");
}
