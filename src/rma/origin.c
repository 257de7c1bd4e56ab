#include "rma/origin.h"

#include "job/job.h"
#include "os/settings.h"
#include "rma/spin.h"
#include "rma/target.h"

/* A reply that has yet to come. */
struct am_reply {
    struct list of_rank, of_window, of_target;
    struct window *window;
    struct target *target;
    struct request *request; /* the program's, if it has one */
    uint64_t serial;
    size_t bytes, cost_bytes;
    struct buffer room; /* where it lands */

    /* If `result` has bytes, the reply lands in `staging` and goes from there to `offset`. */
    struct buffer result;
    size_t offset;
    char staging[];
};

/* The replies that this rank awaits, on all its windows. */
static struct {
    struct list replies; /* oldest first */
    size_t bytes;
    uint32_t *bytes_from; /* each process */
    int process_count;
} awaited = {.replies = {&awaited.replies, &awaited.replies}};

void origin_stop(void)
{
    list_init(&awaited.replies);
    awaited.bytes = 0;
    free(awaited.bytes_from);
    awaited.bytes_from = NULL;
    awaited.process_count = 0;
}

/* What a reply costs in requests and bookkeeping, at either end. */
enum { REPLY_OVERHEAD_BYTES = 384 };

/* A target answers even while it is blocked, so waiting for it proves no deadlock. */
static void wait_for_target(struct wait_for *wait_for, const struct window *window, int rank)
{
    wait_for_any(wait_for);
    wait_for_reply(wait_for, window_process(window, rank));
    wait_for_set_arguments(wait_for, "target %d", rank);
    wait_for_set_remark(wait_for,
                        "rank %d answers one-sided operations whenever it is in an MPI call",
                        window_process(window, rank));
}

/* The program's requests. */

struct rma_request {
    size_t unfinished; /* replies, and one more while active messages are being sent */
    int process;
};

static void operation_describe(const struct request *request, struct wait_for *wait_for)
{
    const struct rma_request *operation = request->state;
    wait_for_reply(wait_for, operation->process);
}

static enum error refusal(int process)
{
    return error_set(ERR_RMA_RANGE,
                     "an operation reached outside the memory that rank %d has in the window; a "
                     "dynamic window takes addresses from MPI_Get_address, in attached memory",
                     process);
}

static enum error operation_result(struct request *request)
{
    const struct rma_request *operation = request->state;
    return request->outcome.error ? refusal(operation->process) : OK;
}

static enum error operation_destroy(struct request *request)
{
    free(request->state);
    return OK;
}

static const struct request_kind operation_kind = {
    .describe = operation_describe,
    .result = operation_result,
    .destroy = operation_destroy,
};

/* The access's request, if it wants one, which then waits for one thing more. */
static struct request *operation_extend(struct rma_operation *access)
{
    if (!access->wants_request)
        return NULL;
    if (!access->request) {
        struct rma_request *operation = memory_allocate(sizeof *operation);
        *operation = (struct rma_request){1, window_process(access->window, access->target->rank)};
        access->request =
            request_create(process_msg, &operation_kind, access->window->comm->context, operation);
    }
    ((struct rma_request *)access->request->state)->unfinished++;
    return access->request;
}

static void operation_advance(struct request *request)
{
    if (request && --((struct rma_request *)request->state)->unfinished == 0)
        request_complete(request);
}

/* Replies. */

struct reply_wait {
    const struct window *window;
    const struct target *target; /* NULL for all */
    uint64_t last_serial;
};

static const struct am_reply *oldest_reply(const struct window *window, const struct target *target)
{
    const struct list *replies = target ? &target->replies : &window->replies;
    if (list_is_empty(replies))
        return NULL;
    return target ? CONTAINER_OF(replies->next, struct am_reply, of_target)
                  : CONTAINER_OF(replies->next, struct am_reply, of_window);
}

static bool replies_have_come(void *state)
{
    const struct reply_wait *wait = state;
    const struct am_reply *oldest = oldest_reply(wait->window, wait->target);
    return !oldest || oldest->serial > wait->last_serial;
}

static void replies_describe(void *state, struct wait_for *wait_for)
{
    const struct reply_wait *wait = state;
    const struct am_reply *oldest = oldest_reply(wait->window, wait->target);
    if (oldest)
        wait_for_target(wait_for, wait->window, oldest->target->rank);
    else
        wait_for_unknown(wait_for);
}

/* Later replies, which other threads may keep asking for, do not prolong the wait. */
static void await_replies(const struct window *window, const struct target *target,
                          uint64_t last_serial)
{
    struct reply_wait state = {window, target, last_serial};
    if (!replies_have_come(&state))
        msg_wait(process_msg, &(struct wait){replies_have_come, replies_describe, &state});
}

struct room_wait {
    const struct window *window;
    const struct target *target;
    int process;
};

static size_t awaited_limit_bytes(void)
{
    return MIN(settings.budget_bytes / 4, GIB);
}

static bool target_has_room(const struct room_wait *wait)
{
    size_t bytes = awaited.bytes_from[wait->process];
    return bytes <= FRAGMENT_DATA_BYTES ||
           bytes <= awaited_limit_bytes() / (size_t)wait->window->size;
}

static bool has_room(void *state)
{
    return target_has_room(state) && awaited.bytes <= awaited_limit_bytes();
}

static void room_describe(void *state, struct wait_for *wait_for)
{
    const struct room_wait *wait = state;
    if (!target_has_room(wait)) {
        wait_for_target(wait_for, wait->window, wait->target->rank);
    } else if (!list_is_empty(&awaited.replies)) {
        const struct am_reply *oldest =
            CONTAINER_OF(awaited.replies.next, struct am_reply, of_rank);
        wait_for_target(wait_for, oldest->window, oldest->target->rank);
    } else {
        wait_for_unknown(wait_for);
    }
}

static void await_room(const struct window *window, const struct target *target)
{
    struct room_wait state = {window, target, window_process(window, target->rank)};
    if (UNLIKELY(state.process >= awaited.process_count)) {
        int count = MAX(job.size, state.process + 1);
        awaited.bytes_from = memory_extend(awaited.bytes_from, (size_t)awaited.process_count,
                                           (size_t)count, sizeof *awaited.bytes_from);
        awaited.process_count = count;
    }
    while (!has_room(&state))
        msg_wait(process_msg, &(struct wait){has_room, room_describe, &state});
}

static void take_reply(struct request *receive)
{
    struct am_reply *reply = receive->state;
    bool is_refusal = receive->outcome.bytes != reply->bytes;
    if (is_refusal && reply->request)
        reply->request->outcome.error = ERR_RMA_RANGE;
    else if (is_refusal)
        reply->window->refuser = reply->target->rank;
    else if (reply->result.bytes)
        buffer_write(&reply->result, reply->offset, reply->staging, reply->bytes);
    attend_to_window_message(process_msg);
    spin_note_value(reply->window, &reply->room);
    if (reply->result.type)
        datatype_release(reply->result.type);
    operation_advance(reply->request);

    awaited.bytes -= reply->cost_bytes;
    awaited.bytes_from[window_process(reply->window, reply->target->rank)] -=
        (uint32_t)reply->cost_bytes;
    list_remove(&reply->of_rank);
    list_remove(&reply->of_window);
    list_remove(&reply->of_target);
    free(reply);
    (void)request_free(receive);
}

/* Whether a reply from an earlier round of the tags, which `target` still owes, has this one. */
static bool tag_is_awaited(const struct target *target, uint64_t serial)
{
    LIST_FOR_EACH (at, &target->replies) {
        uint64_t age = serial - CONTAINER_OF(at, struct am_reply, of_target)->serial;
        if (age < WINDOW_REPLY_TAG_COUNT)
            break;
        if (age % WINDOW_REPLY_TAG_COUNT == 0)
            return true;
    }
    return false;
}

/* Even, so that the odd tags are left for bulk data, which flows the other way. Replies may
 * overtake that to a bulk put, so no two that are awaited from one target may share a tag. */
static int fresh_reply_tag(struct window *window, const struct target *target)
{
    do
        window->reply_serial++;
    while (tag_is_awaited(target, window->reply_serial));
    return WINDOW_TAG_FIRST_REPLY + 2 * (int)(window->reply_serial % WINDOW_REPLY_TAG_COUNT);
}

/* With the window's latest serial. The target is done with bulk data only when its reply has come.
 */
static struct am_reply *reply_create(struct window *window, struct target *target, size_t bytes,
                                     size_t staging_bytes, bool is_bulk)
{
    if (is_bulk)
        target->bulk_serial = window->reply_serial;
    struct am_reply *reply = memory_allocate(sizeof *reply + staging_bytes);
    *reply = (struct am_reply){
        .window = window,
        .target = target,
        .serial = window->reply_serial,
        .bytes = bytes,
        .cost_bytes = REPLY_OVERHEAD_BYTES + (is_bulk ? 0 : bytes),
    };
    list_append(&window->replies, &reply->of_window);
    list_append(&target->replies, &reply->of_target);
    list_append(&awaited.replies, &reply->of_rank);
    awaited.bytes += reply->cost_bytes;
    awaited.bytes_from[window_process(window, target->rank)] += (uint32_t)reply->cost_bytes;
    return reply;
}

/* Posts the receive for the reply to `header`: its bytes, for `result` at `offset`, or if that is
 * NULL an acknowledgement. Call await_room() first. */
static struct am_reply *expect_reply(struct window *window, struct target *target,
                                     struct am_header *header, const struct buffer *result,
                                     size_t offset)
{
    bool is_bulk = header->kind == AM_BULK_GET || header->kind == AM_BULK_PUT;
    bool is_staged = !result || (result->type && !is_bulk);
    size_t bytes = result ? header->bytes : 1;
    header->reply_tag = fresh_reply_tag(window, target);
    struct am_reply *reply = reply_create(window, target, bytes, is_staged ? bytes : 0, is_bulk);
    reply->offset = offset;

    struct buffer room = buffer_of_bytes(reply->staging, bytes);
    if (!is_staged) {
        room = (struct buffer){address_add(result->base, (ptrdiff_t)offset), bytes, result->type};
    } else if (result) {
        reply->result = *result;
        datatype_hold(result->type);
    }
    struct envelope from = window_envelope(window, target->rank, header->reply_tag);
    struct request *receive = msg_start_receive(&from, &room);
    reply->room = room;
    receive->state = reply;
    receive->on_complete = take_reply;
    return reply;
}

/* Sending. */

static void send_am(struct window *window, struct target *target, struct am_header *header,
                    size_t message_bytes)
{
    struct envelope to = target_envelope(window, target);
    struct buffer message = buffer_of_bytes(header, message_bytes);
    header->origin = window->rank;
    msg_send_in_batch(&to, &message);
    attend_to_window_message(process_msg);
    if (!header->reply_tag && list_is_empty(&target->unconfirmed))
        list_append(&window->unconfirmed, &target->unconfirmed);
}

/* The data moves between the program's buffer and the window as a message of its own would. */
static void send_bulk(struct rma_operation *access)
{
    struct window *window = access->window;
    struct target *target = access->target;
    bool is_put = access->op == OP_REPLACE;
    struct am_header header = {
        .kind = is_put ? AM_BULK_PUT : AM_BULK_GET,
        .offset = (intptr_t)access->layout.base,
        .bytes = access->layout.bytes,
    };
    await_room(window, target);
    expect_reply(window, target, &header, is_put ? NULL : &access->result, 0)->request =
        operation_extend(access);
    send_am(window, target, &header, sizeof header);
    if (is_put) {
        struct envelope to = window_envelope(window, target->rank, header.reply_tag + 1);
        target_send(&to, &access->source, NULL);
    }
}

static void send_fragments(struct rma_operation *access)
{
    struct window *window = access->window;
    struct target *target = access->target;
    struct am_fragment fragment;
    fragment.header = (struct am_header){
        .kind = AM_FRAGMENT,
        .op = access->op,
        .element = access->element ? access->element->element : 0,
    };
    for (size_t done = 0; done < access->layout.bytes; done += fragment.header.bytes) {
        fragment_cut(&fragment, &access->layout, done, access->element ? access->element->size : 1);
        if (access->op != OP_NO_OP)
            buffer_read(&access->source, done, fragment_data(&fragment), fragment.header.bytes);
        if (access->result.bytes) {
            await_room(window, target);
            expect_reply(window, target, &fragment.header, &access->result, done)->request =
                operation_extend(access);
        }
        send_am(window, target, &fragment.header, fragment_message_bytes(&fragment));
    }
}

void origin_access(struct rma_operation *access)
{
    /* A fragment costs a get one more copy, but an unlock can follow it without waiting. */
    enum { SMALL_GET_BYTES = 1024 };
    size_t fragment_limit = access->op == OP_NO_OP ? SMALL_GET_BYTES : FRAGMENT_DATA_BYTES;
    if (!access->element && !access->layout.type && access->layout.bytes > fragment_limit)
        send_bulk(access);
    else
        send_fragments(access);
    operation_advance(access->request);
}

bool origin_access_by_rma(struct rma_operation *access)
{
    struct window *window = access->window;
    struct target *target = access->target;
    bool is_put = access->op == OP_REPLACE;
    struct envelope peer = window_envelope(window, target->rank, 0);
    await_room(window, target);
    struct request *transfer =
        msg_start_remote_access(&peer, &target->key, (uintptr_t)access->layout.base,
                                is_put ? &access->source : &access->result, is_put);
    if (!transfer)
        return false;
    window->reply_serial++;
    struct am_reply *reply = reply_create(window, target, access->layout.bytes, 0, true);
    reply->room = access->result;
    reply->request = operation_extend(access);
    transfer->state = reply;
    transfer->on_complete = take_reply;
    operation_advance(access->request);
    return true;
}

void origin_swap(struct window *window, struct target *target, int64_t offset, const void *value,
                 const void *expected, void *old, size_t bytes)
{
    struct buffer result = buffer_of_bytes(old, bytes);
    struct am_fragment fragment;
    fragment.header = (struct am_header){.kind = AM_COMPARE_SWAP, .offset = offset, .bytes = bytes};
    memory_copy(fragment.body, value, bytes);
    memory_copy(fragment.body + bytes, expected, bytes);
    await_room(window, target);
    expect_reply(window, target, &fragment.header, &result, 0);
    send_am(window, target, &fragment.header, fragment_message_bytes(&fragment));
}

/* Completion. */

/* A thread that finds the target confirmed must find the reply to wait for, so nothing may wait
 * between the two changes. */
static void ask_to_confirm(struct window *window, struct target *target, enum am_kind kind)
{
    struct am_header header = {.kind = (uint8_t)kind};
    await_room(window, target);
    list_detach(&target->unconfirmed);
    expect_reply(window, target, &header, NULL, 0);
    send_am(window, target, &header, sizeof header);
}

enum error origin_flush_local(struct window *window, struct target *target)
{
    await_replies(window, target, window->reply_serial);
    int refuser = window->refuser;
    window->refuser = UNDEFINED;
    return refuser == UNDEFINED ? OK : refusal(window_process(window, refuser));
}

enum error origin_flush(struct window *window, struct target *target)
{
    struct list *all = &window->unconfirmed;
    if (target && !list_is_empty(&target->unconfirmed))
        ask_to_confirm(window, target, AM_FLUSH);

    /* Other threads add targets at the end, and at most so many were there to begin with. */
    for (int i = 0; !target && i < window->size && !list_is_empty(all); i++)
        ask_to_confirm(window, CONTAINER_OF(all->next, struct target, unconfirmed), AM_FLUSH);
    return origin_flush_local(window, target);
}

/* Locks. */

struct lock_wait {
    const struct window *window;
    int rank;
    struct request *receive;
    struct lock_answer answer;

    /* While it is queued. */
    uint64_t word;     /* as the target last told it */
    bool knows_holder; /* the target will say when that word is out of date */
    struct hook hook;
};

static bool lock_is_answered(void *state)
{
    return ((const struct lock_wait *)state)->receive->complete;
}

static void queued_describe(void *state, struct wait_for *wait_for)
{
    const struct lock_wait *wait = state;
    const struct window *window = wait->window;
    int holders = lock_holder_count(wait->word), holder = lock_sole_holder(wait->word);
    bool is_sole = holders == 1 && holder >= 0 && holder < window->size;
    wait_for_set_arguments(wait_for, "target %d", wait->rank);
    if (is_sole)
        wait_for_set_remark(wait_for, "rank %d held the lock when this rank last heard",
                            window_process(window, holder));
    else if (holders > 1)
        wait_for_set_remark(wait_for, "%d ranks shared the lock when this rank asked for it",
                            holders);
    if (is_sole && wait->knows_holder)
        wait_for_process(wait_for, window_process(window, holder));
    else
        wait_for_member(wait_for, window->comm->local);
}

/* The holder may have let go, with the target yet to say so. Naming the target here keeps this rank
 * out of any proof that the target is not in, and one that it is in counts the target's packets. */
static void queued_describe_background(struct hook *hook, struct wait_for *wait_for)
{
    const struct lock_wait *wait = CONTAINER_OF(hook, struct lock_wait, hook);
    if (wait->knows_holder)
        wait_for_process(wait_for, window_process(wait->window, wait->rank));
}

static void try_describe(void *state, struct wait_for *wait_for)
{
    const struct lock_wait *wait = state;
    wait_for_target(wait_for, wait->window, wait->rank);
}

/* Sends `header` first, unless it is NULL. A rank asks a target for one lock at a time, so one tag
 * serves. */
static void await_lock_answer(struct window *window, struct am_header *header,
                              const struct wait *wait)
{
    struct lock_wait *state = wait->state;
    struct buffer room = buffer_of_bytes(&state->answer, sizeof state->answer);
    struct envelope from = window_envelope(window, state->rank, WINDOW_TAG_LOCK);
    state->answer.status = LOCK_REFUSED; /* as an empty reply says */
    state->receive = msg_start_receive(&from, &room);
    if (header)
        send_am(window, &window->targets[state->rank], header, sizeof *header);
    msg_wait(process_msg, wait);
    attend_to_window_message(process_msg);
    (void)request_free(state->receive);
}

struct lock_answer origin_try_lock(struct window *window, struct target *target,
                                   enum lock_mode mode)
{
    struct am_header header = {AM_TRY_LOCK, .mode = (uint8_t)mode, .reply_tag = WINDOW_TAG_LOCK};
    struct lock_wait state = {window, .rank = target->rank};
    await_lock_answer(window, &header, &(struct wait){lock_is_answered, try_describe, &state});
    return state.answer;
}

void origin_lock(struct window *window, struct target *target, enum lock_mode mode, uint64_t word)
{
    bool knows_holder = lock_holder_count(word) == 1;
    struct am_header header = {AM_LOCK, .mode = (uint8_t)mode, .reply_tag = WINDOW_TAG_LOCK,
                               .known_word = knows_holder ? word : 0};
    struct lock_wait state = {window, target->rank, .word = word, .knows_holder = knows_holder,
                              .hook.describe = queued_describe_background};
    struct wait wait = {lock_is_answered, queued_describe, &state};
    msg_add_hook(process_msg, &state.hook);
    await_lock_answer(window, &header, &wait);
    while (state.answer.status == LOCK_HELD || state.answer.status == LOCK_RELEASED) {
        state.knows_holder = state.answer.status == LOCK_HELD;
        if (state.knows_holder)
            state.word = state.answer.word;
        await_lock_answer(window, NULL, &wait);
    }
    msg_remove_hook(process_msg, &state.hook);
    if (state.answer.status != LOCK_GRANTED)
        fatal("rank %d refused a request for its window lock",
              window_process(window, target->rank));
}

void origin_start_unlock(struct window *window, struct target *target)
{
    /* The target is done with a fragment before it takes the next, but not with bulk data. */
    await_replies(window, target, target->bulk_serial);
    ask_to_confirm(window, target, AM_UNLOCK);
}
