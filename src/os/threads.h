/* The program's threads, as the kernel sees them. Those that Weir, or a library under it, has
 * started will never call MPI, and are left out. */
#ifndef OS_THREADS_H
#define OS_THREADS_H

#include "base/common.h"

struct thread_set {
    int *ids;
    int count;
};

void thread_set_add(struct thread_set *set, int id);
bool thread_set_has(struct thread_set set, int id);

int thread_id(void);

/* Every thread of the process. */
struct thread_set threads_list(void);

/* Counts that thread as the library's own. */
void threads_adopt(int id);

/* Counts the threads that have started since `before` as the library's own, and frees that set. */
void threads_adopt_new(struct thread_set before);

/* For a thread of the library's that works while the program may be starting threads too. Names the
 * calling thread, whose threads_adopt_new() then takes only those that have inherited the name. */
void threads_found_family(const char *name);

/* After some of those have ended, since the program's threads may get their ids. */
void threads_disown_ended(void);

struct thread_set threads_list_of_program(void);
int threads_of_program(void);

enum thread_activity {
    THREADS_PARKED,    /* on a lock or condition with no timeout */
    THREADS_LISTENING, /* for a descriptor, or on a lock or condition with a timeout */
    THREADS_BUSY,      /* or asleep for a set time, or their state cannot be read */
};

/* That of the most active of the program's threads, apart from this one and those in `ignored`. */
enum thread_activity threads_activity(struct thread_set ignored);

struct thread_usage {
    int64_t processor_ns;
    long sleeps;
    bool is_runnable; /* or its state cannot be read */
    bool is_served;   /* it waits for a disk, or for a child process */
    enum thread_activity activity;
};

struct thread_usage thread_read_usage(int id);

#endif
