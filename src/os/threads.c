#include "os/threads.h"

#include "base/memory.h"

#include <dirent.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct thread_set own;

int thread_id(void)
{
    static _Thread_local int id;
    if (!id)
        id = (int)syscall(SYS_gettid);
    return id;
}

void thread_set_add(struct thread_set *set, int id)
{
    set->ids = memory_resize(set->ids, (size_t)set->count + 1, sizeof id);
    set->ids[set->count++] = id;
}

static bool set_has(struct thread_set set, int id)
{
    for (int i = 0; i < set.count; i++)
        if (set.ids[i] == id)
            return true;
    return false;
}

struct thread_set threads_list(void)
{
    struct thread_set all = {0};
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return all;
    for (const struct dirent *task; (task = readdir(tasks));)
        if (task->d_name[0] != '.')
            thread_set_add(&all, (int)strtol(task->d_name, NULL, 10));
    closedir(tasks);
    return all;
}

void threads_adopt(int id)
{
    thread_set_add(&own, id);
}

void threads_adopt_new(struct thread_set before)
{
    struct thread_set all = threads_list();
    for (int i = 0; before.count > 0 && i < all.count; i++)
        if (!set_has(before, all.ids[i]))
            thread_set_add(&own, all.ids[i]);
    free(all.ids);
    free(before.ids);
}

void threads_disown_ended(void)
{
    struct thread_set all = threads_list();
    int kept_count = 0;
    for (int i = 0; i < own.count; i++)
        if (set_has(all, own.ids[i]))
            own.ids[kept_count++] = own.ids[i];
    own.count = kept_count;
    free(all.ids);
}

int threads_of_program(void)
{
    struct thread_set all = threads_list();
    int count = 0;
    for (int i = 0; i < all.count; i++)
        count += !set_has(own, all.ids[i]);
    free(all.ids);
    return all.count > 0 ? count : INT32_MAX;
}

static bool waits_for_descriptor(long call)
{
    static const long calls[] = {
        SYS_ppoll, SYS_pselect6, SYS_epoll_pwait, SYS_accept, SYS_accept4, SYS_rt_sigtimedwait,
#ifdef SYS_poll
        SYS_poll,  SYS_select,   SYS_epoll_wait,
#endif
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i] == call)
            return true;
    return false;
}

/* See /proc/pid/syscall in proc(5): "running", or the call's number and its arguments. */
static enum thread_activity activity_of(int id)
{
    char path[64], line[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", id);
    FILE *file = fopen(path, "re");
    if (!file)
        return THREADS_BUSY;
    char *at = fgets(line, sizeof line, file);
    fclose(file);
    long call = strtol(line, &at, 10);
    if (at == line)
        return THREADS_BUSY;
    uint64_t arguments[4];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = strtoull(at, &at, 16);
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    if (call == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET))
        return arguments[3] ? THREADS_LISTENING : THREADS_PARKED;
    return waits_for_descriptor(call) ? THREADS_LISTENING : THREADS_BUSY;
}

enum thread_activity threads_activity(struct thread_set ignored)
{
    struct thread_set all = threads_list();
    enum thread_activity most = all.count > 0 ? THREADS_PARKED : THREADS_BUSY;
    for (int i = 0; i < all.count && most != THREADS_BUSY; i++) {
        int id = all.ids[i];
        if (id == thread_id() || set_has(own, id) || set_has(ignored, id))
            continue;
        enum thread_activity activity = activity_of(id);
        most = MAX(most, activity);
    }
    free(all.ids);
    return most;
}
