/* Control variables: one for each setting, named as its environment variable. They can be written
 * until MPI starts. A handle, of a variable or of its enumeration, points into the settings table.
 */
#include "api/tool/tool.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/settings.h"
#include "runtime/runtime.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>

enum { TEXT_BYTES = PATH_MAX };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* A variable's properties must not change once a tool could have seen them, so this is decided
 * once: a tool that comes after MPI_Init() will never be able to write. */
static enum { SCOPE_UNDECIDED, SCOPE_WRITABLE, SCOPE_READ_ONLY } scope_of_all;

enum error control_start(void)
{
    pthread_mutex_lock(&mutex);
    if (scope_of_all == SCOPE_UNDECIDED)
        scope_of_all = runtime_is_running() ? SCOPE_READ_ONLY : SCOPE_WRITABLE;
    enum error error = settings_load();
    pthread_mutex_unlock(&mutex);
    return error;
}

static int check_handle(const void *handle)
{
    if (!tool_is_started())
        return MPI_T_ERR_NOT_INITIALIZED;
    uintptr_t offset = (uintptr_t)handle - (uintptr_t)setting_table;
    bool valid = offset < sizeof setting_table && offset % sizeof *setting_table == 0;
    return valid ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

/* The names of an enumeration's values from 0, as "a|b"; NULL for a setting of another kind. */
static const char *value_names(const struct setting *setting)
{
    if (setting->kind == SETTING_SWITCH)
        return "off|on";
    return setting->kind == SETTING_CHOICE ? setting->value_name : NULL;
}

static int value_count(const struct setting *setting)
{
    int count = 1;
    for (const char *at = value_names(setting); *at; at++)
        count += *at == '|';
    return count;
}

static bool value_name(const struct setting *setting, int value, char name[TEXT_BYTES])
{
    if (value < 0 || value >= value_count(setting))
        return false;
    const char *at = value_names(setting);
    for (; value > 0; value--)
        at = strchr(at, '|') + 1;
    snprintf(name, TEXT_BYTES, "%.*s", (int)strcspn(at, "|"), at);
    return true;
}

static MPI_Datatype datatype_of(const struct setting *setting)
{
    switch (setting->kind) {
    case SETTING_SIZE:
        return MPI_UNSIGNED_LONG_LONG;
    case SETTING_DURATION:
        return MPI_DOUBLE;
    case SETTING_TEXT:
        return MPI_CHAR;
    default:
        return MPI_INT;
    }
}

int MPI_T_cvar_get_num(int *count)
{
    return tool_answer(count, SETTING_COUNT);
}

int MPI_T_cvar_get_index(const char *name, int *index)
{
    int code = tool_check_lookup(name, index);
    if (code)
        return code;
    const struct setting *setting = setting_find(name);
    return setting ? tool_answer(index, (int)(setting - setting_table)) : MPI_T_ERR_INVALID_NAME;
}

int MPI_T_cvar_get_info(int index, char *name, int *name_length, int *verbosity,
                        MPI_Datatype *datatype, MPI_T_enum *enumeration, char *description,
                        int *description_length, int *bind, int *scope)
{
    int code = tool_check_index(index, SETTING_COUNT);
    if (code)
        return code;
    const struct setting *setting = &setting_table[index];
    tool_give_string(name, name_length, setting->variable);
    tool_give_string(description, description_length, setting->help);
    TOOL_GIVE(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    TOOL_GIVE(datatype, datatype_of(setting));
    TOOL_GIVE(enumeration, value_names(setting) ? (MPI_T_enum)setting : MPI_T_ENUM_NULL);
    TOOL_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    TOOL_GIVE(scope, scope_of_all == SCOPE_WRITABLE ? MPI_T_SCOPE_ALL_EQ : MPI_T_SCOPE_READONLY);
    return MPI_SUCCESS;
}

int MPI_T_cvar_handle_alloc(int index, void *object, MPI_T_cvar_handle *handle, int *count)
{
    (void)object;
    int code = tool_check_index(index, SETTING_COUNT);
    if (code)
        return code;
    if (!handle)
        return MPI_T_ERR_INVALID;
    *handle = (MPI_T_cvar_handle)&setting_table[index];
    return tool_answer(count, setting_table[index].kind == SETTING_TEXT ? TEXT_BYTES : 1);
}

int MPI_T_cvar_handle_free(MPI_T_cvar_handle *handle)
{
    int code = check_handle(handle ? *handle : NULL);
    if (!code)
        *handle = MPI_T_CVAR_HANDLE_NULL;
    return code;
}

static void read_value(const struct setting *setting, void *value)
{
    const void *field = (const char *)&settings + setting->offset;
    switch (setting->kind) {
    case SETTING_SIZE:
        *(unsigned long long *)value = *(const size_t *)field;
        break;
    case SETTING_SWITCH:
        *(int *)value = *(const bool *)field;
        break;
    case SETTING_CHOICE:
        memcpy(value, field, sizeof(int));
        break;
    case SETTING_DURATION:
        *(double *)value = (double)*(const int64_t *)field / (double)SECOND_NS;
        break;
    case SETTING_TEXT: {
        const char *text = *(const char *const *)field;
        snprintf(value, TEXT_BYTES, "%s", text ? text : "");
        break;
    }
    }
}

int MPI_T_cvar_read(MPI_T_cvar_handle handle, void *value)
{
    int code = check_handle(handle);
    if (code)
        return code;
    if (!value)
        return MPI_T_ERR_INVALID;
    pthread_mutex_lock(&mutex);
    read_value((const struct setting *)handle, value);
    pthread_mutex_unlock(&mutex);
    return MPI_SUCCESS;
}

/* The value as a user would have typed it, so that it passes the same checks. */
static bool spell_value(const struct setting *setting, const void *value, char text[TEXT_BYTES])
{
    switch (setting->kind) {
    case SETTING_SIZE:
        if (*(const unsigned long long *)value == SIZE_MAX)
            return snprintf(text, TEXT_BYTES, "unlimited") > 0;
        return snprintf(text, TEXT_BYTES, "%llu", *(const unsigned long long *)value) > 0;
    case SETTING_DURATION:
        return snprintf(text, TEXT_BYTES, "%.0fms", *(const double *)value * 1000) > 0;
    case SETTING_TEXT:
        return snprintf(text, TEXT_BYTES, "%s", (const char *)value) < TEXT_BYTES;
    default:
        return value_name(setting, *(const int *)value, text);
    }
}

int MPI_T_cvar_write(MPI_T_cvar_handle handle, const void *value)
{
    /* A text setting goes on pointing at what it was parsed from. */
    static char *written[SETTING_COUNT];

    int code = check_handle(handle);
    if (code)
        return code;
    if (runtime_is_running() || scope_of_all == SCOPE_READ_ONLY)
        return MPI_T_ERR_CVAR_SET_NEVER;
    const struct setting *setting = (const struct setting *)handle;
    char spelling[TEXT_BYTES];
    if (!value || !spell_value(setting, value, spelling))
        return MPI_T_ERR_INVALID;

    char *text = string_duplicate(spelling), *unused = text;
    pthread_mutex_lock(&mutex);
    enum error error = setting_parse(setting, text, &settings);
    if (!error) {
        unused = written[setting - setting_table];
        written[setting - setting_table] = text;
    }
    pthread_mutex_unlock(&mutex);
    free(unused);
    return error ? MPI_T_ERR_INVALID : MPI_SUCCESS;
}

static int check_enumeration(MPI_T_enum handle)
{
    int code = check_handle(handle);
    return code || value_names((const struct setting *)handle) ? code : MPI_T_ERR_INVALID_HANDLE;
}

int MPI_T_enum_get_info(MPI_T_enum handle, int *count, char *name, int *name_length)
{
    int code = check_enumeration(handle);
    if (code)
        return code;
    const struct setting *setting = (const struct setting *)handle;
    tool_give_string(name, name_length, setting->variable);
    TOOL_GIVE(count, value_count(setting));
    return MPI_SUCCESS;
}

int MPI_T_enum_get_item(MPI_T_enum handle, int index, int *value, char *name, int *name_length)
{
    int code = check_enumeration(handle);
    if (code)
        return code;
    char text[TEXT_BYTES];
    if (!value_name((const struct setting *)handle, index, text))
        return MPI_T_ERR_INVALID_INDEX;
    tool_give_string(name, name_length, text);
    TOOL_GIVE(value, index);
    return MPI_SUCCESS;
}
