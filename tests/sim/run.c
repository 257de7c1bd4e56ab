/* Carries out a program on its rank's engine. */
#include "model.h"
#include "os/clock.h"
#include "spill_oracles.h"

#define USUAL_POLL_GAP_NS (10 * MILLISECOND_NS)
#define LONG_WAIT_NS (60 * SECOND_NS)

void program_fail(int process, const struct step *step, const char *what)
{
    if (!scenario.fault)
        scenario.fault = model_blame(process, step, what);
}

static void finish(int process, struct step *step)
{
    enum error error = request_finish(step->request, &step->outcome);
    step->request = NULL;
    step->finished = true;
    if (step->action == COLLECTIVE && error)
        program_fail(process, step, "a collective failed");
    else if (step->action == COLLECTIVE)
        collective_step_check(process, step, 0);
}

/* Between two turns of a loop. A sleeper starts with short sleeps. */
static void rest(const struct step *step, int turn)
{
    int64_t gap_ns = step->gap_ns ? step->gap_ns : USUAL_POLL_GAP_NS;
    world_leave_mpi(step->works ? gap_ns : MIN(INT64_C(100) << MIN(turn, 30), gap_ns), step->works);
}

static bool is_complete(void *request)
{
    return ((struct request *)request)->complete;
}

static void describe_request(void *request, struct wait_for *wait_for)
{
    request_describe(request, wait_for);
}

static void test_until_complete(int process, struct step *step)
{
    struct wait wait = {is_complete, describe_request, step->request};
    for (int turn = 0; !msg_poll(world.ranks[process].msg, &wait); turn++)
        rest(step, turn);
    finish(process, step);
}

static void run_send(int process, struct step *step, const struct envelope *to)
{
    struct buffer data = buffer_of_bytes(step->data, step->bytes);
    for (size_t offset = 0; offset < step->bytes; offset++)
        step->data[offset] = payload_byte(process, step, offset);
    enum send_mode mode = step->synchronous ? SEND_SYNCHRONOUS : SEND_STANDARD;
    if (step->manner == BLOCKING) {
        msg_send(to, &data, mode);
        step->finished = true;
    } else {
        step->request = msg_start_send(to, &data, mode);
    }
    if (step->manner == FREED) {
        request_free(step->request);
        step->request = NULL;
    } else if (step->manner == CANCELLED) {
        request_cancel(step->request);
        finish(process, step);
    } else if (step->manner == TESTED) {
        test_until_complete(process, step);
    }
    if (step->finished)
        memset(step->data, 0xdd, step->bytes); /* the buffer is the program's again */
}

static void run_receive(int process, struct step *step, struct envelope *from)
{
    struct buffer data = buffer_of_bytes(step->data, step->bytes);
    struct outcome probed;
    struct message *taken = NULL;
    if (step->manner == PROBED || step->manner == TAKEN)
        msg_probe(from, PROBE_WAIT, &probed, step->manner == TAKEN ? &taken : NULL);
    for (int turn = 0; step->manner == POLLED && !msg_probe(from, PROBE_POLL, &probed, NULL);)
        rest(step, turn++);
    if (step->manner == POLLED)
        scenario.moved_ns = world.now_ns;
    step->started = true;
    if (taken)
        step->request = msg_start_receive_taken(from->context, taken, &data);
    else if (step->manner == NONBLOCKING || step->manner == CANCELLED || step->manner == TESTED)
        step->request = msg_start_receive(from, &data);
    else
        msg_receive(from, &data, &step->outcome);
    if (step->manner == CANCELLED)
        request_cancel(step->request);
    if (step->manner == TESTED)
        test_until_complete(process, step);
    if (step->request && step->manner != NONBLOCKING)
        finish(process, step);
    step->finished = !step->request;
}

static bool is_over(void *state)
{
    const struct program *program = state;
    bool any_complete = false, any_pending = false;
    for (const struct step *step = program->steps; step < program->steps + program->next; step++) {
        any_complete |= step->request && step->request->complete;
        any_pending |= step->request && !step->request->complete;
    }
    return !any_pending || (any_complete && program->steps[program->next].action == WAIT_ANY);
}

static void describe(void *state, struct wait_for *wait_for)
{
    const struct program *program = state;
    if (program->steps[program->next].action == WAIT_ANY)
        wait_for_any(wait_for);
    for (const struct step *step = program->steps; step < program->steps + program->next; step++)
        if (step->request)
            request_describe(step->request, wait_for);
}

static void run_wait(int process)
{
    struct program *program = &programs[process];
    if (current_step(process)->action == WAIT_ANY)
        msg_note_choice(world.ranks[process].msg);
    msg_wait(world.ranks[process].msg, &(struct wait){is_over, describe, program});
    for (struct step *step = program->steps; step < program->steps + program->next; step++)
        if (step->request && step->request->complete)
            finish(process, step);
}

/* Heartbeats. */

static bool leader_stops(int process, const struct step *step, const struct envelope *awaited)
{
    struct program *program = &programs[process];
    struct outcome probed;
    if (step->until == UNTIL_PROBED)
        return msg_probe(awaited, PROBE_POLL, &probed, NULL);
    if (step->until == UNTIL_TESTED)
        return msg_poll(world.ranks[process].msg, &(struct wait){is_over, describe, program});
    if (step->until == UNTIL_COMPLETE)
        return is_over(program);
    return programs[step->peer].next > step->awaited;
}

/* The leader says whether to stop, and its partner sends that back. */
static bool exchange_beat(int process, const struct step *step, int turn, bool stops)
{
    int partner = __builtin_ctz(step->members & ~(1U << process));
    struct envelope envelope = {programs[process].beat_context, partner, step->serial};
    int word = 2 * turn + stops;
    struct buffer data = buffer_of_bytes(&word, sizeof word);
    if (process == step->root)
        msg_send(&envelope, &data, SEND_STANDARD);
    word = -2;
    if (msg_receive(&envelope, &data, NULL) || word / 2 != turn)
        program_fail(process, step, "got a wrong heartbeat");
    if (process != step->root)
        msg_send(&envelope, &data, SEND_STANDARD);
    return word % 2;
}

static void run_heartbeat(int process, const struct step *step, const struct envelope *awaited)
{
    for (int turn = 0;; turn++) {
        bool stops = process == step->root && leader_stops(process, step, awaited);
        if (step->beat == BEAT_MESSAGES)
            stops = exchange_beat(process, step, turn, stops);
        else if (step->beat == BEAT_ALLREDUCE)
            stops = collective_beat(process, step, stops);
        else
            window_beat(process, step);
        if (stops)
            return;
        scenario.beat = true;
        if (process == step->root)
            rest(step, turn);
    }
}

/* The whole. */

static void run_step(int process, struct step *step)
{
    struct envelope envelope = {programs[process].contexts[step->context], step->peer, step->tag};
    if (step->action == SEND || step->action == RECEIVE)
        step->data = memory_zeroed(step->bytes, 1);
    if (step->action == SEND)
        run_send(process, step, &envelope);
    else if (step->action == RECEIVE)
        run_receive(process, step, &envelope);
    else if (step->action == COMPUTE)
        world_compute((int64_t)step->bytes);
    else if (step->action == WAIT_ALL || step->action == WAIT_ANY)
        run_wait(process);
    else if (step->action == COLLECTIVE)
        collective_step_run(process, step);
    else if (step->action == HEARTBEAT)
        run_heartbeat(process, step, &envelope);
    else
        window_step_run(process, step);
}

static void open_contexts(int process)
{
    struct program *program = &programs[process];
    struct msg *msg = world.ranks[process].msg;
    struct rank_map *everybody = rank_map_create_strided(world.rank_count, 0, 1);
    for (int i = 0; i < CONTEXT_COUNT; i++)
        program->contexts[i] = context_open(msg, 1 + (uint64_t)i, CONTEXT_USER, everybody, process);
    program->beat_context = context_open(msg, 1 + CONTEXT_COUNT, CONTEXT_USER, everybody, process);
    rank_map_release(everybody);
}

void program_run(int process)
{
    struct program *program = &programs[process];
    open_contexts(process);
    if (world.layers)
        colls_open(process);
    program->moved_ns = world.now_ns;

    for (struct step *step; (step = current_step(process)); program->next++) {
        call_origin = (struct origin){"a call", (const void *)(uintptr_t)program->next};
        if (step->serial && step->action != WINDOW_FREE) {
            program->joined_serial = step->serial;
            program->joined_round = 0;
            program->joined_calm_ns = world_calm_ns();
        }
        step->started = step->action == SEND;
        program->moved_calm_ns = world_calm_ns();
        oracles_begin_step(process);
        run_step(process, step);
        oracles_end_step(process);
        scenario.fault = scenario.fault ? scenario.fault : model_follow(process);
        scenario.waited_long |=
            step->action != COMPUTE && world.now_ns - program->moved_ns > LONG_WAIT_NS;
        program->moved_ns = scenario.moved_ns = world.now_ns;
    }
    oracles_begin_step(process);
    if (world.layers)
        colls_close(process);
    struct rank_map *everybody = rank_map_create_strided(world.rank_count, 0, 1);
    msg_finalize(world.ranks[process].msg, everybody, false);
    rank_map_release(everybody);
}

void program_destroy(void)
{
    for (int process = 0; process < RANK_LIMIT; process++)
        for (int i = 0; i < programs[process].count; i++)
            free(programs[process].steps[i].data);
}
