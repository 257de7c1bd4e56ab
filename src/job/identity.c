#include "job/identity.h"

#include "base/memory.h"
#include "job/job.h"
#include "job/layout.h"

#include <sys/random.h>

static const char key[] = "job_mark";

/* Each host's leader puts one. The first host's id is the job's. */
struct job_mark {
    uint64_t id, host_key;
};

static struct job_mark own_mark, first_mark; /* all zeros until they are known */

enum error job_identity_start(void)
{
    own_mark = first_mark = (struct job_mark){0};
    if (job.rank != job.host_leader)
        return OK;
    struct host_identity identity = job_host_identity();
    own_mark.host_key = host_identity_key(&identity);
    if (getrandom(&own_mark.id, sizeof own_mark.id, 0) != sizeof own_mark.id)
        return error_set(ERR_OTHER, "cannot draw the job's id: %m");
    own_mark.id |= 1;
    if (job.size > 1)
        job_put(key, &own_mark, sizeof own_mark);
    return OK;
}

static struct job_mark mark_of(int host)
{
    struct job_mark other, *mark = host == job.host ? &own_mark : host == 0 ? &first_mark : &other;
    if (mark == &other || mark->id == 0)
        job_get(host == job.host ? job.host_leader : job_process_at(host, 0), key, mark,
                sizeof *mark);
    return *mark;
}

uint64_t job_id(void)
{
    return mark_of(0).id;
}

uint64_t job_host_key(void)
{
    return mark_of(job.host).host_key;
}

void job_open_process_table(void)
{
    uint64_t *keys = memory_zeroed((size_t)job.host_count, sizeof *keys);
    for (int host = 0; host < job.host_count; host++)
        keys[host] = mark_of(host).host_key;
    process_table_open(&job.processes, job_id(), keys);
}
