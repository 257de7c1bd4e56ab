#include "io/worker.h"

#include "msg/msg.h"
#include "os/library_thread.h"

#include <pthread.h>
#include <stdatomic.h>

static bool finish_jobs(struct hook *hook);

/* Shared with the thread, under the mutex. */
static struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct list waiting, done;
    atomic_bool any_done; /* may be read without the mutex */
    bool must_stop;
} queue = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* Under the library's lock. */
static pthread_t thread;
static bool is_running;
static size_t unfinished_count;
static struct hook finishing = {.progress = finish_jobs, .has_thread = true};

static struct worker_job *take_first(struct list *jobs)
{
    if (list_is_empty(jobs))
        return NULL;
    struct worker_job *job = CONTAINER_OF(jobs->next, struct worker_job, link);
    list_remove(&job->link);
    return job;
}

static void *run_jobs(void *unused)
{
    /* The rank may be bound to one core. A batch thread does not push it off that core on waking,
     * which would make the call that starts an access wait for the access. */
    if (sched_getscheduler(0) == SCHED_OTHER)
        pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});

    pthread_mutex_lock(&queue.mutex);
    while (!queue.must_stop || !list_is_empty(&queue.waiting)) {
        struct worker_job *job = take_first(&queue.waiting);
        if (!job) {
            pthread_cond_wait(&queue.changed, &queue.mutex);
            continue;
        }
        pthread_mutex_unlock(&queue.mutex);
        job->run(job);
        pthread_mutex_lock(&queue.mutex);
        list_append(&queue.done, &job->link);
        atomic_store(&queue.any_done, true);
        process_wake();
    }
    pthread_mutex_unlock(&queue.mutex);
    return unused;
}

bool worker_start(void)
{
    if (is_running)
        return true;
    list_init(&queue.waiting);
    list_init(&queue.done);
    is_running = library_thread_start(&thread, "weir-files", run_jobs, NULL) == 0;
    return is_running;
}

void worker_submit(struct worker_job *job)
{
    if (unfinished_count++ == 0)
        msg_add_hook(process_msg, &finishing);
    pthread_mutex_lock(&queue.mutex);
    list_append(&queue.waiting, &job->link);
    pthread_mutex_unlock(&queue.mutex);
    pthread_cond_signal(&queue.changed);
}

static bool finish_jobs(struct hook *hook)
{
    if (!atomic_load(&queue.any_done))
        return false;
    pthread_mutex_lock(&queue.mutex);
    for (struct worker_job *job; (job = take_first(&queue.done)); unfinished_count--)
        job->finish(job);
    atomic_store(&queue.any_done, false);
    pthread_mutex_unlock(&queue.mutex);
    if (unfinished_count == 0)
        msg_remove_hook(process_msg, hook);
    return true;
}

void worker_stop(void)
{
    if (!is_running)
        return;
    pthread_mutex_lock(&queue.mutex);
    queue.must_stop = true;
    pthread_mutex_unlock(&queue.mutex);
    pthread_cond_signal(&queue.changed);
    library_thread_join(thread);
    is_running = false;
    queue.must_stop = false;
    finish_jobs(&finishing);
}
