#include "runtime/runtime.h"

#include "check/check.h"
#include "coll/nonblocking.h"
#include "comm/predefined.h"
#include "io/file.h"
#include "job/job.h"
#include "msg/monitor.h"
#include "msg/process.h"
#include "os/settings.h"
#include "rma/create.h"
#include "runtime/mixing.h"

#include <stdlib.h>

/* They start in this order, and stop in the reverse. A start that fails cleans up after itself. */
static const struct runtime_stage {
    enum error (*start)(void);
    void (*stop)(void);
} stages[] = {
    {settings_load, NULL},
    {job_start, job_stop},
    {process_host_start, process_host_stop},
    {process_monitor_start, monitor_detach},
    {process_network_start, process_network_stop},
    {process_meet_job, NULL},

    /* From here on no start may fail, because stops wait for other processes. */
    {process_engine_start, process_engine_stop},
    {NULL, coll_stop},
    {comms_start, comms_stop},
    {NULL, windows_stop},
    {NULL, files_stop},
    {check_start, check_stop},
    {NULL, process_finalize}, /* early, while every layer still answers its peers */
    {NULL, check_finalize},
};

static size_t started_count;
static bool is_out_of_step; /* with the other processes, after a failure */

enum error runtime_start(void)
{
    assert(started_count == 0);
    if (is_out_of_step)
        return error_set(ERR_OTHER, "a process can join its job only once");
    if (!job.size && getenv("WEIR_JOB")) /* another library may have joined the job already */
        mixing_refuse();
    for (; started_count < COUNT_OF(stages); started_count++) {
        enum error error = stages[started_count].start ? stages[started_count].start() : OK;
        if (error) {
            is_out_of_step = stages[started_count].start != settings_load;
            runtime_stop();
            return error;
        }
    }
    return OK;
}

void runtime_stop(void)
{
    while (started_count > 0)
        if (stages[--started_count].stop)
            stages[started_count].stop();
}

bool runtime_is_running(void)
{
    return started_count > 0;
}
