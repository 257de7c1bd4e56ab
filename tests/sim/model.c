/* MPI's rules in their plainest form, applied to what the programs saw. Only the choice of source
 * for a wildcard receive is taken from the engines; everything else follows from it. */
#include "program.h"

#include <stdio.h>

static const char *wrong(int process, const struct step *step, const char *what)
{
    static char text[200];
    snprintf(text, sizeof text, "rank %d, step %d: %s", process,
             (int)(step - programs[process].steps), what);
    return text;
}

/* The first send from `source` that the receive could match. */
static struct step *first_match(int source, int process, const struct step *receive)
{
    struct program *program = &programs[source];
    for (struct step *send = program->steps; send < program->steps + program->count; send++)
        if (send->action == SEND && send->started && !send->matched && !send->outcome.cancelled &&
            send->peer == process && send->context == receive->context &&
            (receive->peer == RANK_ANY || receive->peer == source) &&
            (receive->tag == TAG_ANY || receive->tag == send->tag))
            return send;
    return NULL;
}

static bool has_match(int process, const struct step *receive)
{
    for (int source = 0; source < world.rank_count; source++)
        if (first_match(source, process, receive))
            return true;
    return false;
}

static bool is_complete(const struct step *step)
{
    return step->finished || (step->request && step->request->complete);
}

static const char *check_receive(int process, struct step *receive)
{
    struct outcome got = receive->request ? receive->request->outcome : receive->outcome;
    if (!is_complete(receive) || got.cancelled)
        return NULL;
    struct step *send = first_match(got.source, process, receive);
    if (!send)
        return wrong(process, receive, "got a message that was not sent, or not for it");
    send->matched = receive->matched = true;
    if (got.tag != send->tag || got.bytes != MIN(send->bytes, receive->bytes) ||
        got.error != (send->bytes > receive->bytes ? ERR_TRUNCATE : OK))
        return wrong(process, receive, "got a message out of order, or a wrong status");
    for (size_t offset = 0; offset < receive->bytes; offset++)
        if (receive->data[offset] !=
            (offset < got.bytes ? payload_byte(got.source, send, offset) : 0))
            return wrong(process, receive, "got wrong data");
    return NULL;
}

const char *model_check_matching(void)
{
    for (int process = 0; process < world.rank_count; process++) {
        struct program *program = &programs[process];
        for (struct step *step = program->steps; step < program->steps + program->count; step++) {
            const char *fault = step->action == RECEIVE ? check_receive(process, step) : NULL;
            if (fault)
                return fault;
        }
    }
    for (int process = 0; process < world.rank_count; process++) {
        struct program *program = &programs[process];
        for (struct step *step = program->steps; step < program->steps + program->count; step++)
            if (step->action == SEND && (step->synchronous || world.settings.strict) &&
                step->manner != CANCELLED && is_complete(step) && !step->matched)
                return wrong(process, step, "a synchronous send ended without a receive");
    }
    return NULL;
}

static bool is_stuck(int process, const struct step *step)
{
    if (step->action == RECEIVE)
        return !step->matched && !has_match(process, step);
    return step->action == SEND && (step->synchronous || world.settings.strict) && !step->matched;
}

static bool waits_in_vain(int process, bool for_any)
{
    const struct program *program = &programs[process];
    bool any = false, all = true;
    for (const struct step *step = program->steps; step < program->steps + program->next; step++) {
        any |= step->request && is_stuck(process, step);
        all &= !step->request || is_stuck(process, step);
    }
    return for_any ? any && all : any;
}

const char *model_check_stuck(void)
{
    bool any_stuck = false;
    for (int process = 0; process < world.rank_count; process++) {
        const struct program *program = &programs[process];
        const struct step *step = &program->steps[program->next];
        if (program->next == program->count) {
            /* MPI_Finalize waits for the sends that were freed. */
            for (step = program->steps; step < program->steps + program->count; step++)
                any_stuck |= step->action == SEND && is_stuck(process, step);
            continue;
        }
        bool waits = step->action == WAIT_ALL || step->action == WAIT_ANY;
        if (waits ? !waits_in_vain(process, step->action == WAIT_ANY) : !is_stuck(process, step))
            return wrong(process, step, "hangs, but would go on with unlimited buffering");
        any_stuck = true;
    }
    return any_stuck ? NULL : "every rank hangs in MPI_Finalize";
}
