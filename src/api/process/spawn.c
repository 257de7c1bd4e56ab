/* Starting new jobs. */
#include "dynamic/spawn.h"

#include "api/args/comm.h"
#include "api/args/object.h"
#include "base/memory.h"

enum { SPAWN_LIMIT = 1 << 24 };

/* The arguments that count only at the root. */
struct spawn_arguments {
    int count;
    const char *const *commands;
    char **const *argvs; /* may be MPI_ARGVS_NULL */
    const int *maxprocs;
    const MPI_Info *infos;
};

static struct spawn_program *arg_programs(struct call *call, const struct spawn_arguments *given)
{
    if (given->count < 1)
        call_fail(call, ERR_ARG, "count is %d; there must be at least 1 command", given->count);
    arg_pointer(call, given->commands, "array_of_commands");
    arg_pointer(call, given->maxprocs, "array_of_maxprocs");
    arg_pointer(call, given->infos, "array_of_info");
    if (!call_ok(call))
        return NULL;
    struct spawn_program *programs = memory_zeroed((size_t)given->count, sizeof *programs);
    int64_t total = 0;
    for (int at = 0; at < given->count; at++) {
        arg_pointer(call, given->commands[at], "command");
        total += given->maxprocs[at];
        if (given->maxprocs[at] < 0 || total > SPAWN_LIMIT)
            call_fail(call, ERR_ARG, "maxprocs is %d; a job has from 1 to %d processes",
                      given->maxprocs[at], SPAWN_LIMIT);
        programs[at] = (struct spawn_program){.command = given->commands[at],
                                              .arguments = given->argvs ? given->argvs[at] : NULL,
                                              .asked_count = given->maxprocs[at],
                                              .hints = arg_info(call, given->infos[at])};
    }
    return programs;
}

static int spawn(struct call *call, const struct spawn_arguments *given, int root, MPI_Comm comm,
                 MPI_Comm *intercomm, int *codes)
{
    struct spawn spawn = {.local = arg_intracomm(call, comm), .root = root};
    arg_root(call, spawn.local, root);
    arg_new_comm(call, intercomm);
    if (!call_ok(call))
        return call_finish(call);
    if (spawn.local->rank == root) {
        spawn.programs = arg_programs(call, given);
        spawn.program_count = given->count;
        spawn.error = call->error;
    }
    struct spawn_outcome outcome;
    struct comm *inter = NULL;
    call->error = comm_spawn(&spawn, &outcome, &inter);
    for (int at = 0; codes != MPI_ERRCODES_IGNORE && at < outcome.asked_count; at++)
        codes[at] = outcome.is_started[at] ? MPI_SUCCESS : MPI_ERR_SPAWN;
    free(outcome.is_started);
    free(spawn.programs);
    return comm_hand_out(call, inter, intercomm);
}

int MPI_Comm_spawn(const char *command, char *argv[], int maxprocs, MPI_Info info, int root,
                   MPI_Comm comm, MPI_Comm *intercomm, int array_of_errcodes[])
{
    return spawn(CALL(), &(struct spawn_arguments){1, &command, &argv, &maxprocs, &info}, root,
                 comm, intercomm, array_of_errcodes);
}

int MPI_Comm_spawn_multiple(int count, char *array_of_commands[], char **array_of_argv[],
                            const int array_of_maxprocs[], const MPI_Info array_of_info[], int root,
                            MPI_Comm comm, MPI_Comm *intercomm, int array_of_errcodes[])
{
    struct spawn_arguments given = {count, (const char *const *)array_of_commands, array_of_argv,
                                    array_of_maxprocs, array_of_info};
    return spawn(CALL(), &given, root, comm, intercomm, array_of_errcodes);
}

int MPI_Comm_get_parent(MPI_Comm *parent)
{
    struct call *call = CALL();
    arg_new_comm(call, parent);
    /* It is predefined, so the program need not free it. */
    if (call_ok(call) && spawn_parent())
        *parent = comm_handle(spawn_parent()->scope.index);
    return call_finish(call);
}
