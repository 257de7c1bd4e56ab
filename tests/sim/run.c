/* Carries out a program on its rank's engine. */
#include "os/clock.h"
#include "program.h"

int64_t program_moved_ns;

static void finish(struct step *step)
{
    request_finish(step->request, &step->outcome);
    step->request = NULL;
    step->finished = true;
}

static void run_send(int process, struct step *step, const struct envelope *to)
{
    struct buffer data = buffer_of_bytes(step->data, step->bytes);
    for (size_t offset = 0; offset < step->bytes; offset++)
        step->data[offset] = payload_byte(process, step, offset);
    enum send_mode mode = step->synchronous ? SEND_SYNCHRONOUS : SEND_STANDARD;
    step->started = true;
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
        finish(step);
    }
    if (step->finished)
        memset(step->data, 0xdd, step->bytes); /* the buffer is the program's again */
}

static void run_receive(struct step *step, struct envelope *from)
{
    struct buffer data = buffer_of_bytes(step->data, step->bytes);
    struct outcome probed;
    struct message *taken = NULL;
    if (step->manner == PROBED || step->manner == TAKEN)
        msg_probe(from, PROBE_WAIT, &probed, step->manner == TAKEN ? &taken : NULL);
    for (int64_t pause_ns = 100;
         step->manner == POLLED && !msg_probe(from, PROBE_POLL, &probed, NULL);
         pause_ns = MIN(2 * pause_ns, 10 * MILLISECOND_NS))
        world_compute(pause_ns);
    step->started = true;
    if (taken)
        step->request = msg_start_receive_taken(from->context, taken, &data);
    else if (step->manner == NONBLOCKING || step->manner == CANCELLED)
        step->request = msg_start_receive(from, &data);
    else
        msg_receive(from, &data, &step->outcome);
    if (step->manner == CANCELLED)
        request_cancel(step->request);
    if (step->request && step->manner != NONBLOCKING)
        finish(step);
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

static void describe(void *state, struct needs *needs)
{
    const struct program *program = state;
    if (program->steps[program->next].action == WAIT_ANY)
        needs_any(needs);
    for (const struct step *step = program->steps; step < program->steps + program->next; step++)
        if (step->request)
            request_describe(step->request, needs);
}

static void run_wait(struct msg *msg, struct program *program)
{
    msg_wait(msg, &(struct wait){is_over, describe, program});
    for (struct step *step = program->steps; step < program->steps + program->next; step++)
        if (step->request && step->request->complete)
            finish(step);
}

void program_run(int process)
{
    struct program *program = &programs[process];
    struct msg *msg = world.ranks[process].msg;
    struct rank_map *everybody = rank_map_create_strided(world.rank_count, 0, 1);
    struct context *contexts[CONTEXT_COUNT];
    for (int i = 0; i < CONTEXT_COUNT; i++)
        contexts[i] = context_open(msg, 1 + (uint64_t)i, CONTEXT_USER, everybody, process);
    rank_map_release(everybody);
    program->moved_ns = world.now_ns;

    for (; program->next < program->count; program->next++) {
        struct step *step = &program->steps[program->next];
        struct envelope envelope = {contexts[step->context], step->peer, step->tag};
        call_origin = (struct origin){"a call", (const void *)(uintptr_t)program->next};
        if (step->action == SEND || step->action == RECEIVE)
            step->data = memory_zeroed(step->bytes, 1);
        if (step->action == SEND)
            run_send(process, step, &envelope);
        else if (step->action == RECEIVE)
            run_receive(step, &envelope);
        else if (step->action == COMPUTE)
            world_compute((int64_t)step->bytes);
        else
            run_wait(msg, program);
        program->moved_ns = program_moved_ns = world.now_ns;
    }
    msg_finalize(msg);
}

void program_destroy(void)
{
    for (int process = 0; process < RANK_LIMIT; process++)
        for (int i = 0; i < programs[process].count; i++)
            free(programs[process].steps[i].data);
}
