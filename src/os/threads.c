#include "os/threads.h"

#include "base/memory.h"
#include "os/clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The sampler reads it, and the thread that meets the job adds to it, at any time. */
static struct thread_set own;
static pthread_mutex_t own_mutex = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local const char *family_name;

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

bool thread_set_has(struct thread_set set, int id)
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
    pthread_mutex_lock(&own_mutex);
    thread_set_add(&own, id);
    pthread_mutex_unlock(&own_mutex);
}

static bool is_own(int id)
{
    pthread_mutex_lock(&own_mutex);
    bool is = thread_set_has(own, id);
    pthread_mutex_unlock(&own_mutex);
    return is;
}

/* Empty if the thread has ended, or the file is closed to us. */
static void read_task_file(int id, const char *name, char *text, size_t text_bytes)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", id, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t bytes = file < 0 ? 0 : read(file, text, text_bytes - 1);
    text[MAX(bytes, 0)] = '\0';
    if (file >= 0)
        close(file);
}

void threads_found_family(const char *name)
{
    prctl(PR_SET_NAME, name);
    family_name = name;
}

static bool is_in_family(int id)
{
    if (!family_name)
        return true;
    char name[32];
    read_task_file(id, "comm", name, sizeof name);
    name[strcspn(name, "\n")] = '\0';
    return strcmp(name, family_name) == 0;
}

void threads_adopt_new(struct thread_set before)
{
    struct thread_set all = threads_list();
    for (int i = 0; before.count > 0 && i < all.count; i++)
        if (!thread_set_has(before, all.ids[i]) && is_in_family(all.ids[i]))
            threads_adopt(all.ids[i]);
    free(all.ids);
    free(before.ids);
}

void threads_disown_ended(void)
{
    pthread_mutex_lock(&own_mutex);
    struct thread_set all = threads_list();
    int kept_count = 0;
    for (int i = 0; i < own.count; i++)
        if (thread_set_has(all, own.ids[i]))
            own.ids[kept_count++] = own.ids[i];
    own.count = kept_count;
    pthread_mutex_unlock(&own_mutex);
    free(all.ids);
}

struct thread_set threads_list_of_program(void)
{
    struct thread_set all = threads_list();
    int kept_count = 0;
    for (int i = 0; i < all.count; i++)
        if (!is_own(all.ids[i]))
            all.ids[kept_count++] = all.ids[i];
    return (struct thread_set){all.ids, kept_count};
}

int threads_of_program(void)
{
    struct thread_set all = threads_list_of_program();
    free(all.ids);
    return all.count > 0 ? all.count : INT32_MAX;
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

struct blocking_call {
    long number; /* -1 if the thread is in none */
    uint64_t arguments[4];
};

/* See /proc/pid/syscall in proc(5): "running", or the call's number and its arguments. */
static struct blocking_call blocking_call_of(int id)
{
    char line[256], *at;
    read_task_file(id, "syscall", line, sizeof line);
    struct blocking_call call = {.number = strtol(line, &at, 10)};
    if (at == line)
        call.number = -1;
    for (size_t i = 0; i < COUNT_OF(call.arguments); i++)
        call.arguments[i] = strtoull(at, &at, 16);
    return call;
}

static enum thread_activity activity_in(struct blocking_call call)
{
    int operation = (int)call.arguments[1] & FUTEX_CMD_MASK;
    if (call.number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET))
        return call.arguments[3] ? THREADS_LISTENING : THREADS_PARKED;
    return waits_for_descriptor(call.number) ? THREADS_LISTENING : THREADS_BUSY;
}

static const char *field_in(const char *status, const char *label)
{
    const char *at = strstr(status, label);
    return at ? at + strlen(label) : "";
}

/* As pthread_getcpuclockid() makes it, which would need the thread's handle. */
static clockid_t processor_clock_of(int id)
{
    enum { OF_THREAD = 4, SCHEDULED_TIME = 2 };
    return (clockid_t)(~(unsigned)id << 3 | OF_THREAD | SCHEDULED_TIME);
}

struct thread_usage thread_read_usage(int id)
{
    char status[8 * KIB];
    read_task_file(id, "status", status, sizeof status);
    char state = *field_in(status, "\nState:\t");
    struct blocking_call call = blocking_call_of(id);
    struct timespec used = {0};
    clock_gettime(processor_clock_of(id), &used);
    return (struct thread_usage){
        .processor_ns = used.tv_sec * SECOND_NS + used.tv_nsec,
        .sleeps = strtol(field_in(status, "\nvoluntary_ctxt_switches:"), NULL, 10),
        .is_runnable = state == 'R' || !state,
        .is_served = state == 'D' || call.number == SYS_wait4 || call.number == SYS_waitid,
        .activity = activity_in(call),
    };
}

enum thread_activity threads_activity(struct thread_set ignored)
{
    struct thread_set all = threads_list();
    enum thread_activity most = all.count > 0 ? THREADS_PARKED : THREADS_BUSY;
    for (int i = 0; i < all.count && most != THREADS_BUSY; i++) {
        int id = all.ids[i];
        if (id == thread_id() || is_own(id) || thread_set_has(ignored, id))
            continue;
        enum thread_activity activity = activity_in(blocking_call_of(id));
        most = MAX(most, activity);
    }
    free(all.ids);
    return most;
}
