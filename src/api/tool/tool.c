/* Starting and ending the tool interface, and its two categories of variables. */
#include "api/tool/tool.h"

#include "os/settings.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static atomic_int start_count;

bool tool_is_started(void)
{
    return start_count > 0;
}

int tool_check_index(int index, int count)
{
    if (!tool_is_started())
        return MPI_T_ERR_NOT_INITIALIZED;
    return index >= 0 && index < count ? MPI_SUCCESS : MPI_T_ERR_INVALID_INDEX;
}

int tool_answer(int *result, int value)
{
    if (!tool_is_started())
        return MPI_T_ERR_NOT_INITIALIZED;
    if (!result)
        return MPI_T_ERR_INVALID;
    *result = value;
    return MPI_SUCCESS;
}

int tool_check_lookup(const char *name, const int *index)
{
    if (!tool_is_started())
        return MPI_T_ERR_NOT_INITIALIZED;
    return name && index ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

void tool_give_string(char *buffer, int *length, const char *string)
{
    if (!length)
        return;
    if (buffer && *length > 0) {
        snprintf(buffer, (size_t)*length, "%s", string);
        string = buffer;
    }
    *length = (int)strlen(string) + 1;
}

int MPI_T_init_thread(int required, int *provided)
{
    if (!provided)
        return MPI_T_ERR_INVALID;
    if (control_start() != OK) {
        notice("%s", error_text());
        return MPI_T_ERR_CANNOT_INIT;
    }
    start_count++;
    *provided = required;
    return MPI_SUCCESS;
}

int MPI_T_finalize(void)
{
    if (!tool_is_started())
        return MPI_T_ERR_NOT_INITIALIZED;
    if (--start_count == 0)
        performance_finish();
    return MPI_SUCCESS;
}

/* One category has all the control variables, and the other all the performance variables. */
enum { CATEGORY_SETTINGS, CATEGORY_MESSAGES, CATEGORY_COUNT };

static const struct {
    const char *name, *description;
} categories[CATEGORY_COUNT] = {
    [CATEGORY_SETTINGS] = {"settings", "Weir's settings"},
    [CATEGORY_MESSAGES] = {"messages", "traffic, queues, credit and the spill"},
};

static int control_count_in(int category)
{
    return category == CATEGORY_SETTINGS ? SETTING_COUNT : 0;
}

static int performance_count_in(int category)
{
    return category == CATEGORY_MESSAGES ? performance_variable_count() : 0;
}

int MPI_T_category_get_num(int *count)
{
    return tool_answer(count, CATEGORY_COUNT);
}

int MPI_T_category_changed(int *update_number)
{
    return tool_answer(update_number, 0);
}

int MPI_T_category_get_index(const char *name, int *index)
{
    int code = tool_check_lookup(name, index);
    if (code)
        return code;
    for (int i = 0; i < CATEGORY_COUNT; i++)
        if (strcmp(categories[i].name, name) == 0)
            return tool_answer(index, i);
    return MPI_T_ERR_INVALID_NAME;
}

int MPI_T_category_get_info(int index, char *name, int *name_length, char *description,
                            int *description_length, int *control_count, int *performance_count,
                            int *category_count)
{
    int code = tool_check_index(index, CATEGORY_COUNT);
    if (code)
        return code;
    tool_give_string(name, name_length, categories[index].name);
    tool_give_string(description, description_length, categories[index].description);
    TOOL_GIVE(control_count, control_count_in(index));
    TOOL_GIVE(performance_count, performance_count_in(index));
    TOOL_GIVE(category_count, 0);
    return MPI_SUCCESS;
}

int MPI_T_category_get_num_events(int index, int *count)
{
    int code = tool_check_index(index, CATEGORY_COUNT);
    return code ? code : tool_answer(count, 0);
}

static int list_members(int category, int count, int room, int indices[])
{
    int code = tool_check_index(category, CATEGORY_COUNT);
    if (code)
        return code;
    if (room < 0 || (room > 0 && !indices))
        return MPI_T_ERR_INVALID;
    for (int i = 0; i < MIN(count, room); i++)
        indices[i] = i;
    return MPI_SUCCESS;
}

int MPI_T_category_get_cvars(int index, int room, int indices[])
{
    return list_members(index, control_count_in(index), room, indices);
}

int MPI_T_category_get_pvars(int index, int room, int indices[])
{
    return list_members(index, performance_count_in(index), room, indices);
}

int MPI_T_category_get_events(int index, int room, int indices[])
{
    return list_members(index, 0, room, indices);
}

int MPI_T_category_get_categories(int index, int room, int indices[])
{
    return list_members(index, 0, room, indices);
}
