/* The thread that reads and writes files while the program computes. It starts with the first job,
 * runs jobs in order, and never touches the message engine. Each job in the queue stands for a
 * request of the program's. */
#ifndef IO_WORKER_H
#define IO_WORKER_H

#include "base/list.h"

struct worker_job {
    struct list link;
    void (*run)(struct worker_job *job);    /* in the thread, without the library's lock */
    void (*finish)(struct worker_job *job); /* afterwards, in a pass of progress */
};

/* False if no thread can be started. */
bool worker_start(void);

/* After worker_start(). */
void worker_submit(struct worker_job *job);

/* Runs and finishes the jobs that are left, and ends the thread. */
void worker_stop(void);

#endif
