/* Starts and stops the library several times in one process, with messages, collectives and a
 * window each time. usage: restart [failing] */
#include "coll/coll.h"
#include "comm/bootstrap.h"
#include "comm/construct.h"
#include "comm/predefined.h"
#include "job/job.h"
#include "os/settings.h"
#include "rma/access.h"
#include "rma/active.h"
#include "rma/create.h"
#include "runtime/runtime.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CYCLE_COUNT = 5, LONG_COUNT = 40000 };

static size_t mapping_count(const char *label)
{
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    assert(maps);
    for (char line[512]; fgets(line, sizeof line, maps);)
        count += strstr(line, label) != NULL;
    (void)fclose(maps);
    return count;
}

/* Open descriptors and mappings of shared memory, which no sanitizer counts. */
static size_t resource_count(void)
{
    glob_t descriptors;
    assert(glob("/proc/self/fd/*", 0, NULL, &descriptors) == 0);
    size_t count = descriptors.gl_pathc;
    globfree(&descriptors);
    return count + mapping_count("memfd:weir");
}

static int neighbour(int distance)
{
    return (job.rank + job.size + distance) % job.size;
}

static void pass_on(struct comm *comm, size_t count, int cycle)
{
    static int64_t outgoing[LONG_COUNT], incoming[LONG_COUNT];
    for (size_t at = 0; at < count; at++)
        outgoing[at] = (int64_t)at * cycle + job.rank;
    struct buffer data = buffer_of_bytes(outgoing, count * sizeof *outgoing);
    struct buffer room = buffer_of_bytes(incoming, count * sizeof *incoming);
    struct request *send =
        msg_start_send(&(struct envelope){comm->context, neighbour(1), 0}, &data, SEND_STANDARD);
    assert(msg_receive(&(struct envelope){comm->context, neighbour(-1), 0}, &room, NULL) == OK);
    assert(request_finish(send, NULL) == OK);
    for (size_t at = 0; at < count; at++)
        assert(incoming[at] == (int64_t)at * cycle + neighbour(-1));
}

static void add_up(struct comm *comm, size_t count, int cycle, bool blocks)
{
    static int64_t values[LONG_COUNT];
    for (size_t at = 0; at < count; at++)
        values[at] = cycle + job.rank;
    struct request *request = NULL;
    assert(coll_allreduce(comm->coll, values, count, COLL_SUM, blocks ? NULL : &request) == OK);
    assert(blocks || request_finish(request, NULL) == OK);
    for (size_t at = 0; at < count; at++)
        assert(values[at] == job.size * cycle + job.size * (job.size - 1) / 2);
}

/* A swap in the program's own memory goes by command. */
static void use_window(struct comm *comm, int cycle, bool frees)
{
    static int64_t cell;
    cell = cycle;
    struct window_arguments plan = {WINDOW_CREATED, &cell, sizeof cell, 1, NULL};
    struct window *window;
    assert(window_create(comm, &plan, &window) == OK);
    assert(window->scope.index == 1);
    int64_t value = 100 + job.rank, expected = cycle, old = -1;
    assert(active_fence(window, false) == OK);
    assert(access_swap(window, &window->targets[neighbour(1)], 0, &value, &expected, &old,
                       sizeof value) == OK);
    assert(active_fence(window, true) == OK);
    assert(old == cycle && cell == 100 + neighbour(-1));
    if (frees)
        window_free(window);
}

static void run_cycle(int cycle, bool frees)
{
    if (runtime_start())
        fatal("%s", error_text());
    assert(!comm_at(COMM_WORLD_INDEX));
    comms_open_predefined();
    struct comm *world = comm_at(COMM_WORLD_INDEX);
    struct comm *met = comm_create_child(world, world->local, job.rank, NULL);
    assert(bootstrap_open_comm(bootstrap_key_of_text("restart"), &met) == OK);
    assert(met->scope.index == COMM_SELF_INDEX + 1);

    pass_on(world, 1, cycle);
    pass_on(met, LONG_COUNT, cycle);
    for (int i = 0; i < 200; i++) /* enough for each communicator to get a shared area */
        add_up(i % 2 ? world : met, 1, cycle, true);
    add_up(met, LONG_COUNT, cycle, false);
    use_window(world, cycle, frees);
    if (frees)
        comm_free(met);
    assert(runtime_stop(NULL, NULL));
    assert(!runtime_is_running() && !process_msg && mapping_count("weir-board") == 0);
}

static void restart(void)
{
    run_cycle(0, true);
    size_t resources = resource_count();
    for (int cycle = 1; cycle < CYCLE_COUNT; cycle++) {
        run_cycle(cycle, true);
        assert(resource_count() == resources);
    }
    /* What a program leaves behind does not reach the next start. */
    run_cycle(CYCLE_COUNT, false);
    run_cycle(CYCLE_COUNT + 1, true);
}

static void fail_to_start(void)
{
    setenv("WEIR_BUDGET", "plenty", 1);
    assert(runtime_start() != OK && strstr(error_text(), "plenty"));
    unsetenv("WEIR_BUDGET");
    run_cycle(0, true);

    /* This fails once the host's memory and the gallery exist. */
    size_t resources = resource_count();
    settings.report_path = "/dev/null/report.json";
    assert(runtime_start() != OK && strstr(error_text(), "report"));
    assert(!runtime_is_running() && resource_count() == resources);
    assert(runtime_start() != OK && strstr(error_text(), "only once"));
}

int main(int argc, char **argv)
{
    (strcmp(argv[argc - 1], "failing") == 0 ? fail_to_start : restart)();
    job_finish();
    return 0;
}
