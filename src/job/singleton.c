/* A program that was started alone is a job of one rank. */
#include "base/memory.h"
#include "job/launcher.h"
#include "job/store.h"

#include <stdio.h>
#include <unistd.h>

static struct store values;

static enum error singleton_join(struct launch_info *info)
{
    info->size = 1;
    snprintf(info->name, sizeof info->name, "%d", getpid());
    return OK;
}

static void singleton_put(const char *key, const void *value, size_t bytes)
{
    store_put(&values, key, value, bytes);
}

static void singleton_get(int process, const char *key, void *value, size_t bytes)
{
    const void *found = store_get(&values, key);
    assert(process == 0 && found);
    (void)process;
    memory_copy(value, found, bytes);
}

static void singleton_tell_nobody(void)
{
}

static void singleton_leave(bool may_rejoin)
{
    (void)may_rejoin;
}

const struct launcher launcher_none = {
    .join = singleton_join,
    .put = singleton_put,
    .fence = singleton_tell_nobody,
    .get = singleton_get,
    .leave = singleton_leave,
    .rejoin = singleton_join,
};
