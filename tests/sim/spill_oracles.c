#include "spill_oracles.h"

#include "model.h"
#include "msg/engine/engine.h"
#include "os/clock.h"
#include "process.h"
#include "waits.h"

/* The rule of relief, restated. */
#define GRACE_NS (3 * SECOND_NS) /* for what was granted earlier to be spent, or lapse */
#define TAKING_NS (2 * SECOND_NS)
#define GUESS_AFTER_CHOICE_NS (2 * SECOND_NS)
#define GUESS_AFTER_NS (60 * SECOND_NS)
#define LONGEST_SILENCE_NS SECOND_NS
enum { SECONDS_TO_GUESS_A_BUDGET = 4, IDLE_SPEED_UP = 512 };

/* A file grows in strides, ahead of what it holds, and its blocks are not all full. */
enum { FILE_OVERHEAD_FACTOR = 4 };

/* What a receiver has of one sender. Times are by world_calm_ns(), unless they say so. */
struct stream {
    uint64_t spilled_bytes;
    int64_t taking_since_ns, took_ns; /* its oldest messages; the second is real time */

    /* A payload is on its way since then, and lands only while its sender is in MPI. */
    int64_t asked_ns;
    bool was_asked_fairly, was_asked_on_proof;

    /* Credit that was given on a proof passes to the spill however late its holder spends it. */
    int64_t proven_credit_bytes;
};

static struct receiver {
    struct stream streams[RANK_LIMIT];
    int64_t deadlocked_until_ns;
    int64_t first_sent_ns, accounted_ns; /* real time */
    double allowed_bytes;
    uint64_t guessed_bytes, kept_guessed_bytes, landed_bytes, message_count;
    size_t largest_bytes; /* room for a message is taken before it is known to be allowed */
} receivers[RANK_LIMIT];

static bool any_choice, saw_flood_wait, saw_guess;

void oracles_start(void)
{
    memset(receivers, 0, sizeof receivers);
    for (int process = 0; process < world.rank_count; process++)
        receivers[process].deadlocked_until_ns = -GRACE_NS;
    any_choice = saw_flood_wait = saw_guess = false;
}

bool oracles_saw_flood_wait(void)
{
    return saw_flood_wait;
}

bool oracles_saw_guess(void)
{
    return saw_guess;
}

static void fail(int process, const char *what)
{
    program_fail(process, &programs[process].steps[programs[process].next], what);
}

/* Whether waiting helps. */

/* What was sent under a grant may lie in the link for as long as the receiver computes. */
static bool has_proof(int process)
{
    return receivers[process].deadlocked_until_ns > world.ranks[process].read_calm_ns - GRACE_NS;
}

/* A receiver that took the oldest message a moment ago may have run into a deadlock since. */
static bool waiting_has_helped(int process, int sender)
{
    const struct stream *stream = &receivers[process].streams[sender];
    int64_t before_ns = world_calm_ns() - GRACE_NS;
    bool is_taking = stream->took_ns && world.now_ns - stream->took_ns <= TAKING_NS;
    return (is_taking && stream->taking_since_ns < before_ns && !has_proof(process)) ||
           waits_held_since_ns(process) < before_ns;
}

static void note_receipt(int process, const struct step *receive)
{
    int sender = receive->outcome.source;
    const struct step *oldest = model_oldest_unreceived(sender, process);
    if (!oldest || oldest->context != receive->context || oldest->tag != receive->outcome.tag)
        return;
    struct stream *stream = &receivers[process].streams[sender];
    if (!stream->took_ns || world.now_ns - stream->took_ns > TAKING_NS)
        stream->taking_since_ns = world_calm_ns();
    stream->took_ns = world.now_ns;
}

/* How much may have been guessed. */

static bool makes_choice(const struct step *step)
{
    if (step->action == HEARTBEAT && step->until <= UNTIL_TESTED)
        return true;
    return step->action == WAIT_ANY || step->action >= WINDOW_CREATE || step->manner >= POLLED ||
           step->manner == CANCELLED || (step->action == RECEIVE && step->peer == RANK_ANY);
}

/* Brings the allowance up to now; the rank has been in one step meanwhile. Ranks that poll with no
 * work in between have nothing to wait for, so their guesses need no patience. */
static void accrue(int process)
{
    struct receiver *receiver = &receivers[process];
    const struct step *step = current_step(process);
    if (!step)
        return;
    bool works = step->action == COMPUTE || (step->works && model_is_looping(process));
    int64_t patience_ns = !any_choice ? GUESS_AFTER_NS : works ? GUESS_AFTER_CHOICE_NS : 0;
    int64_t elapsed_ns =
        world.now_ns - MAX(receiver->accounted_ns, receiver->first_sent_ns + patience_ns);
    receiver->accounted_ns = world.now_ns;
    if (!receiver->first_sent_ns || elapsed_ns <= 0)
        return;
    if (step->action == COMPUTE)
        elapsed_ns = MIN(elapsed_ns, LONGEST_SILENCE_NS);
    double seconds = (double)elapsed_ns / SECOND_NS * (works ? 1 : IDLE_SPEED_UP);
    receiver->allowed_bytes +=
        seconds * (double)world.settings.budget_bytes / SECONDS_TO_GUESS_A_BUDGET;
}

static void check_guess(int process, uint64_t bytes)
{
    struct receiver *receiver = &receivers[process];
    saw_guess = true;
    accrue(process);
    receiver->guessed_bytes += bytes;
    receiver->kept_guessed_bytes += bytes;

    /* A grant may come at the start of the time that it is for. */
    double advance_bytes = (double)world.settings.budget_bytes;
    if (receiver->allowed_bytes == 0)
        fail(process, "guessed too soon");
    else if ((double)receiver->guessed_bytes > receiver->allowed_bytes + advance_bytes)
        fail(process, "guesses grew too fast");

    uint64_t host_bytes = 0;
    for (int rank = 0; rank < world.rank_count; rank++)
        if (process_host_of(rank) == process_host_of(process))
            host_bytes += receivers[rank].kept_guessed_bytes;
    if (host_bytes > world.settings.spill_guess_limit_bytes)
        fail(process, "guesses went over their cap");
}

/* The steps. */

void oracles_begin_step(int process)
{
    const struct step *step = current_step(process);
    any_choice |= step && makes_choice(step);
    for (int rank = 0; step && rank < world.rank_count; rank++) {
        struct receiver *receiver = &receivers[rank];
        bool may_send = step->action == SEND ? rank == step->peer : step->action > COMPUTE;
        if (step->action > COMPUTE)
            receiver->message_count += (uint64_t)MAX(step->repeat_count, 1);
        else if (may_send || (rank == process && step->manner == FREED))
            receiver->message_count++;
        if (may_send)
            receiver->largest_bytes = MAX(receiver->largest_bytes, step->bytes);
        if (may_send && !receiver->first_sent_ns)
            receiver->first_sent_ns = world.now_ns;
    }

    /* A deadlock forms only as a step begins. */
    unsigned deadlocked = waits_maybe_deadlocked();
    for (int rank = 0; rank < world.rank_count; rank++) {
        int64_t *until_ns = &receivers[rank].deadlocked_until_ns;
        *until_ns = is_among(deadlocked, rank) ? NEVER : MIN(*until_ns, world_calm_ns());
    }
}

void oracles_end_step(int process)
{
    const struct program *program = &programs[process];
    const struct step *step = current_step(process);
    oracles_look(process);
    accrue(process);
    if (step->action == RECEIVE && step->finished && !step->outcome.cancelled &&
        program->matched_count == program->next)
        note_receipt(process, step);
}

/* The engines. */

static void check_landing(int process, int sender, uint64_t bytes)
{
    struct stream *stream = &receivers[process].streams[sender];
    const struct rank *rank = &world.ranks[sender];
    receivers[process].landed_bytes += bytes;
    bool is_paid_for = (int64_t)bytes <= stream->proven_credit_bytes;
    stream->proven_credit_bytes = is_paid_for ? stream->proven_credit_bytes - (int64_t)bytes : 0;
    bool is_late = stream->asked_ns && (rank->outside || rank->returned_calm_ns > stream->asked_ns);
    if (!(is_late && stream->was_asked_fairly) && waiting_has_helped(process, sender))
        fail(process, "spilled payload while waiting helped");
    else if (!is_paid_for && !has_proof(process) &&
             !(stream->asked_ns && stream->was_asked_on_proof))
        check_guess(process, bytes);
}

static void look_at_stream(int process, int sender, const struct peer *peer)
{
    struct stream *stream = &receivers[process].streams[sender];
    if (peer->match.usage.spilled_bytes > stream->spilled_bytes)
        check_landing(process, sender, peer->match.usage.spilled_bytes - stream->spilled_bytes);
    stream->spilled_bytes = peer->match.usage.spilled_bytes;
    if (!peer->flow.relief.diverting)
        stream->proven_credit_bytes = 0;
    else if (has_proof(process))
        stream->proven_credit_bytes = credit_outstanding(&peer->flow.credit);

    if (!peer->match.usage.absorbing_count && !peer->rendezvous.following) {
        stream->asked_ns = 0;
    } else if (!stream->asked_ns) {
        stream->asked_ns = world_calm_ns();
        stream->was_asked_fairly = !waiting_has_helped(process, sender);
        stream->was_asked_on_proof = has_proof(process);
    }
    if (!saw_flood_wait && !list_is_empty(&peer->flow.credit.stuck) &&
        world.now_ns - scenario.moved_ns > SECOND_NS / 2)
        saw_flood_wait = waiting_has_helped(process, sender);
}

static void check_file(int process)
{
    const struct receiver *receiver = &receivers[process];
    for (int sender = 0; sender < world.rank_count; sender++)
        if (receiver->streams[sender].asked_ns)
            return; /* room is taken before the payload lands */
    uint64_t held_bytes = receiver->landed_bytes + receiver->message_count * MESSAGE_COST_BYTES;
    if (world.ranks[process].file_bytes >
        FILE_OVERHEAD_FACTOR * (held_bytes + receiver->largest_bytes + world.settings.budget_bytes))
        fail(process, "a spill file is far larger than all that it was given");
}

void oracles_look(int process)
{
    const struct msg *msg = world.ranks[process].msg;
    struct receiver *receiver = &receivers[process];
    for (int sender = 0; sender < world.rank_count; sender++) {
        if (msg->peers[sender]) {
            /* What has been received may have been a guess. */
            uint64_t before = receiver->streams[sender].spilled_bytes;
            uint64_t taken = before - MIN(before, msg->peers[sender]->match.usage.spilled_bytes);
            receiver->kept_guessed_bytes -= MIN(receiver->kept_guessed_bytes, taken);
            look_at_stream(process, sender, msg->peers[sender]);
        }
    }
    if (world.ranks[process].file_bytes)
        check_file(process);
}
