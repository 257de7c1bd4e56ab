#include "runtime/session.h"

#include "base/memory.h"
#include "comm/predefined.h"
#include "dynamic/spawn.h"
#include "job/job.h"
#include "msg/process.h"
#include "os/lock.h"
#include "os/settings.h"
#include "runtime/runtime.h"

#include <stdatomic.h>
#include <unistd.h>

static struct {
    int user_count; /* the world and the sessions that are running */
    bool stops_at_exit;
    pid_t owner;
} engine;

/* Written under the call gate, and read without it. */
static _Atomic enum world_stage stage_of_world;

static struct table sessions;

struct extension process_send_buffer;

enum world_stage world_stage(void)
{
    return atomic_load(&stage_of_world);
}

bool library_is_in_use(void)
{
    return engine.user_count > 0;
}

static void stop_at_exit(int status, void *unused)
{
    (void)unused;
    engine.stops_at_exit = false;

    /* A failing process must not wait for the others, and a forked child is no part of the job. */
    if (status != 0 || getpid() != engine.owner || library_is_in_use() || !runtime_is_running())
        return;
    lock_acquire();
    call_origin = (struct origin){"exit", NULL};
    while (!runtime_stop(NULL, job_finish))
        continue; /* others are in MPI_Finalize, with sessions open */
    lock_release();
}

/* Done this late so as to run before the exit handlers of what the engine has loaded. */
static void stop_at_exit_if_unused(void)
{
    if (library_is_in_use() || !runtime_is_running() || engine.stops_at_exit)
        return;
    engine.owner = getpid();
    engine.stops_at_exit = on_exit(stop_at_exit, NULL) == 0;
}

static enum error engine_join(bool is_threaded, enum error (*start)(void))
{
    if (is_threaded && !lock_is_enabled())
        lock_enable();
    lock_acquire();
    enum error error = start();
    if (!error)
        engine.user_count++;
    lock_release();
    return error;
}

/* Ends the world's use of the engine if `session` is INDEX_NULL, and otherwise that session's.
 * Communicators that the program has left behind stay, so that messages that nobody received on
 * them are reported, but their sends must go out. Finalizing sees to the unbuffered ones. */
static void engine_leave(uint32_t session, bool finalizes)
{
    for (uint32_t index = 0; index < comm_table.count; index++) {
        struct comm *comm = comm_at(index);
        if (!comm || comm->session != session)
            continue;
        if (finalizes)
            extension_destroy(&comm->send_buffer);
        else
            comm_flush(comm);
    }
    if (!finalizes)
        comms_flush_freed(session);
    if (engine.user_count == 1)
        extension_destroy(&process_send_buffer);
    engine.user_count--;
}

enum error world_begin(bool is_threaded)
{
    enum error error = engine_join(is_threaded, runtime_start);
    if (error)
        return error;
    process_need(0, job.size);
    comms_open_predefined();
    lock_acquire();
    error = spawn_meet_parent();
    lock_release();
    atomic_store(&stage_of_world, WORLD_RUNNING);
    return error;
}

void world_end(void)
{
    engine_leave(INDEX_NULL, engine.user_count == 1);
    if (runtime_stop(library_is_in_use, job_leave))
        settings.report_path = NULL; /* or a later start would overwrite the report */
    stop_at_exit_if_unused();
    atomic_store(&stage_of_world, WORLD_ENDED);
}

enum error session_begin(bool is_threaded, struct errhandler *handler, struct session **session)
{
    enum error error = engine_join(is_threaded, runtime_start_locally);
    if (error)
        return error;
    *session = memory_zeroed(1, sizeof **session);
    (*session)->is_threaded = is_threaded;
    error_scope_init(&(*session)->scope, OBJECT_SESSION, table_add(&sessions, *session), handler);
    return OK;
}

void session_end(struct session *session)
{
    extension_destroy(&session->send_buffer);
    engine_leave(session->scope.index, false);
    stop_at_exit_if_unused();
    table_remove(&sessions, session->scope.index);
    error_scope_destroy(&session->scope);
    free(session);
}

bool sessions_are_open(void)
{
    return engine.user_count > (world_stage() == WORLD_RUNNING);
}

struct session *session_at(uint32_t index)
{
    return table_get(&sessions, index);
}
