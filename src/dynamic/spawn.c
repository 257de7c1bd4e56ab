#include "dynamic/spawn.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "comm/info.h"
#include "comm/predefined.h"
#include "dynamic/child_job.h"
#include "dynamic/connect.h"
#include "job/job.h"
#include "job/launch_request.h"
#include "job/universe.h"
#include "os/words.h"

#include <stdio.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

/* The parent's side. */

static enum error explain_early_end(int status)
{
    if (status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND)
        return error_set(ERR_SPAWN, "the command, or a library that it needs, cannot be run; the "
                                    "standard error has the reason");
    if (status == 0)
        return error_set(ERR_SPAWN, "the spawned processes ended without calling MPI_Init");
    return error_set(ERR_SPAWN,
                     "the spawned processes ended with status %d before MPI_Init was over", status);
}

static enum error meet_through_mpiexec(struct spawn_command *command, struct port *port,
                                       struct meeting *meeting)
{
    struct child_job *child;
    char **variables = spawn_environment(command, port->name);
    enum error error = child_job_start(command->words, variables, &child);
    spawn_words_free(variables);
    if (error)
        return error;
    int descriptor = child_job_lifeline(child);
    if (descriptor < 0)
        fatal("cannot watch the spawned job: %m; raise `ulimit -n`");
    struct watched_socket *lifeline = socket_watch(descriptor);
    meeting->lifeline = lifeline;
    error = port_accept(port, meeting);
    socket_close(lifeline);
    if (error)
        return explain_early_end(child_job_abandon(child));
    child_job_keep(child);
    return OK;
}

static enum error launch(const struct spawn *spawn, char *const *words, const char *port_name)
{
    struct launch_request request = {
        words, port_name, 0, memory_zeroed((size_t)spawn->program_count, sizeof *request.groups)};
    for (const struct spawn_program *at = spawn->programs;
         at < spawn->programs + spawn->program_count; at++)
        if (at->count > 0)
            request.groups[request.group_count++] =
                (struct launch_group){at->count, info_get(at->hints, "host")};
    enum error error = job_launch(&request);
    free(request.groups);
    return error;
}

/* Any user may read a command line, so the lifeline has a port of its own. */
static enum error meet_through_launcher(const struct spawn *spawn, struct spawn_command *command,
                                        struct port *port, struct meeting *meeting)
{
    enum error error = port_open(true, &meeting->lifeline_port);
    if (error)
        return error;
    char **words = spawn_command_wrap(command, meeting->lifeline_port->name);
    error = launch(spawn, words, port->name);
    spawn_words_free(words);
    if (!error && port_accept(port, meeting) != OK)
        error = error_set(ERR_SPAWN, "the spawned processes ended before MPI_Init was over");
    port_close(meeting->lifeline_port);
    return error;
}

static enum error meet_children(void *state, struct meeting *meeting)
{
    const struct spawn *spawn = state;
    struct spawn_command command;
    enum error error = spawn_command_create(&command, spawn->programs, spawn->program_count);
    if (error)
        return error;
    struct port *port;
    error = port_open(command.may_leave_host, &port);
    if (!error) {
        meeting->wait = (struct outside_wait){"the new processes have not finished MPI_Init",
                                              NO_DEADLINE_BUT_A_NOTICE};
        /* Slurm spawns only under PMI-2, and then waits for free CPUs, so it gets a new step. */
        error = job.has_other_launcher && !job_is_slurm_step()
                    ? meet_through_launcher(spawn, &command, port, meeting)
                    : meet_through_mpiexec(&command, port, meeting);
        port_close(port);
    }
    spawn_words_free(command.words);
    return error;
}

static void share_outcome(const struct spawn *spawn, bool has_failed, struct spawn_outcome *outcome)
{
    int count = spawn->local->rank == spawn->root && !spawn->error ? spawn->program_count : 0;
    outcome->asked_count = 0;
    for (int at = 0; at < count; at++)
        outcome->asked_count += spawn->programs[at].asked_count;
    coll_bcast(spawn->local->coll, &outcome->asked_count, sizeof(int), spawn->root, NULL);

    bool *next = outcome->is_started = memory_zeroed((size_t)outcome->asked_count, sizeof(bool));
    for (int at = 0; at < count && !has_failed; next += spawn->programs[at++].asked_count)
        memset(next, true, (size_t)spawn->programs[at].count);
    coll_bcast(spawn->local->coll, outcome->is_started, (size_t)outcome->asked_count, spawn->root,
               NULL);
}

enum error comm_spawn(const struct spawn *spawn, struct spawn_outcome *outcome, struct comm **inter)
{
    enum error error =
        comm_join_groups(&(struct group_join){spawn->local, spawn->root, KINSHIP_CHILD,
                                              spawn->error, meet_children, (void *)spawn},
                         inter);
    share_outcome(spawn, error != OK, outcome);
    return error;
}

/* The children's side. */

static struct {
    uint32_t index;
    uint64_t first_id; /* which tells it from a later one at the same index */
} parent;

static enum error meet_parent(void *port_name, struct meeting *meeting)
{
    meeting->wait = (struct outside_wait){"reaching the parent", NO_DEADLINE};
    if (port_connect(port_name, meeting) == OK)
        return OK;
    char reason[300];
    snprintf(reason, sizeof reason, "%s", error_text());
    return error_set(ERR_OTHER, "this process was spawned, but cannot reach its parent: %s",
                     reason);
}

static void obey_hints(void)
{
    const char *appnum = getenv(APPNUM_VARIABLE), *name = getenv(ERRHANDLER_VARIABLE);
    if (appnum)
        words_parse_count(appnum, &job.appnum);
    int choice = name ? words_choose(name, ERRHANDLER_NAMES) : -1;
    if (choice >= 0) {
        struct errhandler *handler = errhandler_at((uint32_t)(ERRHANDLER_FATAL_INDEX + choice));
        error_scope_set_handler(&comm_at(COMM_WORLD_INDEX)->scope, handler);
        error_scope_set_handler(&comm_at(COMM_SELF_INDEX)->scope, handler);
        info_set(info_at(INFO_ENV_INDEX), "mpi_initial_errhandler", name);
    }
    unsetenv(APPNUM_VARIABLE);
    unsetenv(ERRHANDLER_VARIABLE);
}

enum error spawn_meet_parent(void)
{
    const char *given = getenv(PARENT_VARIABLE);
    if (!given)
        return OK;
    char *port_name = string_duplicate(*given || job.rank > 0 ? given : job_parent_port());
    unsetenv(PARENT_VARIABLE); /* programs that this rank runs were not spawned */
    obey_hints();
    struct comm *inter;
    enum error error =
        comm_join_groups(&(struct group_join){comm_at(COMM_WORLD_INDEX), 0, KINSHIP_PARENT, OK,
                                              meet_parent, port_name},
                         &inter);
    free(port_name);
    if (error)
        return error;
    comm_set_name(inter, "MPI_COMM_PARENT");
    parent.index = inter->scope.index;
    parent.first_id = inter->first_id;
    return OK;
}

struct comm *spawn_parent(void)
{
    struct comm *comm = comm_at(parent.index);
    return comm && comm->first_id == parent.first_id && !comm->freed ? comm : NULL;
}
