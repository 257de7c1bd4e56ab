#include "check/p2p.h"

#include "base/map.h"
#include "check/finding.h"
#include "check/hold.h"
#include "check/in_use.h"
#include "check/leak.h"
#include "check/pairing.h"
#include "comm/info.h"
#include "os/clock.h"

struct p2p_operation {
    struct checked_exchange is;
    struct request *request;
    struct check_site *site;
    struct rank_map *peers; /* held; NULL for a probed message */
    bool is_blocking;

    /* Of the latest start. The two are kept for their results. */
    struct request *send, *receive;
    struct receipt *receipt;
    int pending_count; /* of those two and the hold */
    bool is_open;      /* the program has yet to learn that it is over */
    struct hold hold;
    struct buffer_use uses[2];
    struct stand_in stand_in;
};

/* By the index of their holders. */
static struct map probed_receipts;

static bool knows_tag_limit;

static struct lane_name lane_to(const struct rank_map *peers, const struct envelope *peer)
{
    return (struct lane_name){context_id(peer->context),
                              peer->rank < 0 ? peer->rank : rank_map_process(peers, peer->rank),
                              peer->tag};
}

static bool is_real(const struct exchange_half *half)
{
    return half->array.type && half->peer.rank != RANK_NONE;
}

static void end_part(struct p2p_operation *operation)
{
    if (--operation->pending_count == 0)
        request_complete(operation->request);
}

static void on_half_complete(struct request *half)
{
    struct p2p_operation *operation = half->state;
    half->on_complete = NULL;
    if (half == operation->receive)
        receipt_settle(operation->receipt);
    end_part(operation);
}

static void on_release(struct hold *hold)
{
    end_part(CONTAINER_OF(hold, struct p2p_operation, hold));
}

static void follow(struct p2p_operation *operation, struct request *half)
{
    if (half->complete)
        return;
    half->on_complete = on_half_complete;
    half->state = operation;
    operation->pending_count++;
}

/* Starting. */

static void start_receive(struct p2p_operation *operation, const struct check_site *site)
{
    const struct exchange_half *half = &operation->is.receive;
    struct request *holder = operation->is.holder;
    struct buffer data = typed_array_data(&half->array);
    if (is_real(half) && !operation->is_blocking)
        data = stand_in_begin(&operation->stand_in, site, &data);
    if (holder) {
        operation->receipt = map_get(&probed_receipts, holder->index);
        map_remove(&probed_receipts, holder->index);
        operation->receive = msg_start_receive_taken(holder->context, holder->state, &data);
        request_free(holder);
    } else {
        int64_t posted_ns = clock_now_ns();
        operation->receive = msg_start_receive(&half->peer, &data);
        struct lane_name from = lane_to(operation->peers, &half->peer);
        bool is_alone = operation->is_blocking && !operation->is.send.array.type;
        if (is_real(half))
            operation->receipt =
                receipt_post(&from, operation->peers, &operation->receive->outcome,
                             is_alone ? RECEIPT_BLOCKING : RECEIPT_PENDING, posted_ns);
    }
    if (operation->receipt)
        receipt_describe(operation->receipt, operation->site, &half->array);
    if (operation->receive->complete)
        receipt_settle(operation->receipt);
    follow(operation, operation->receive);
}

static void announce(struct p2p_operation *operation, struct check_site *site)
{
    const struct exchange_half *half = &operation->is.send;
    enum send_mode mode = operation->is.mode;
    struct lane_name to = lane_to(operation->peers, &half->peer);
    operation->hold =
        (struct hold){.site = site, .process = to.process, .tag = to.tag, .on_release = on_release};
    if (mode == SEND_STANDARD)
        hold_begin(&operation->hold);
    unsigned flags = (operation->is.is_ready ? SENT_READY : 0) |
                     (mode == SEND_SYNCHRONOUS ? SENT_SYNCHRONOUS : 0) |
                     (operation->is_blocking || mode == SEND_BUFFERED ? 0 : SENT_CANCELLABLE);
    pairing_announce(&to, operation->site, &half->array, flags, operation->hold.serial);
    operation->pending_count += operation->hold.serial != 0;
}

static enum error start_send(struct p2p_operation *operation, struct check_site *site)
{
    const struct checked_exchange *is = &operation->is;
    const struct envelope *to = &is->send.peer;
    struct buffer data = is->copy ? buffer_of_bytes(is->copy, typed_array_bytes(&is->send.array))
                                  : typed_array_data(&is->send.array);
    if (is_real(&is->send))
        announce(operation, site);
    if (is->mode == SEND_BUFFERED) {
        enum error error = buffered_send(is->find_buffer(to->context), to, &data);
        if (error)
            pairing_give_up(operation->hold.process);
        return error;
    }
    enum send_mode mode = is->mode == SEND_SYNCHRONOUS ? SEND_SYNCHRONOUS
                          : !operation->is_blocking    ? SEND_STANDARD
                          : operation->receive         ? SEND_OVERLAPPED
                                                       : SEND_ATTENDED;
    operation->send = msg_start_send(to, &data, mode);
    follow(operation, operation->send);
    return OK;
}

static void forget_halves(struct p2p_operation *operation)
{
    if (operation->receipt)
        receipt_release(operation->receipt);
    if (operation->send)
        request_free(operation->send);
    if (operation->receive)
        request_free(operation->receive);
    operation->receipt = NULL;
    operation->send = operation->receive = NULL;
}

static void begin_use(struct buffer_use *use, const struct check_site *site,
                      const struct exchange_half *half, unsigned flags)
{
    if (!is_real(half))
        return;
    struct buffer data = typed_array_data(&half->array);
    use_begin(use, site, &data, flags);
}

static void abandon_uses(struct p2p_operation *operation)
{
    for (size_t i = 0; i < COUNT_OF(operation->uses); i++)
        use_abandon(&operation->uses[i]);
}

static enum error start(struct p2p_operation *operation, struct check_site *site)
{
    const struct checked_exchange *is = &operation->is;
    unsigned flags = operation->is_blocking ? 0 : USE_PENDING;
    forget_halves(operation);
    if (!is->copy)
        begin_use(&operation->uses[0], site, &is->send, flags);
    if (!operation->site->overstates_room)
        begin_use(&operation->uses[1], site, &is->receive, flags | USE_WRITES);
    operation->pending_count = 1;
    if (is->receive.array.type)
        start_receive(operation, site);
    enum error error = is->send.array.type ? start_send(operation, site) : OK;
    if (error)
        abandon_uses(operation);
    operation->is_open = !error;
    end_part(operation);
    return error;
}

/* The kind of request. */

static enum error operation_start(struct request *request)
{
    return start(request->state, check_site());
}

static void operation_describe(const struct request *request, struct wait_for *wait_for)
{
    struct p2p_operation *operation = request->state;
    if (operation->receive)
        request_describe(operation->receive, wait_for);
    if (operation->send && !operation->send->complete)
        request_describe(operation->send, wait_for);
    else
        hold_describe(&operation->hold, wait_for);
}

/* As in p2p/sendrecv.c, a send that goes with a receive is not withdrawn. */
static enum error operation_cancel(struct request *request)
{
    struct p2p_operation *operation = request->state;
    struct request *half = operation->receive ? operation->receive : operation->send;
    if (half == operation->send && !half->complete)
        pairing_give_up(operation->hold.process);
    hold_release(&operation->hold);
    return request_cancel(half);
}

/* A lone send goes on by itself, and so is bounded like any freed send. */
static void operation_abandon(struct request *request)
{
    struct p2p_operation *operation = request->state;
    abandon_uses(operation);
    if (operation->receive) {
        hold_release(&operation->hold);
        return;
    }
    hold_drop(&operation->hold);
    if (!operation->send->complete || operation->send->callback_due)
        operation->send->on_complete = NULL;
    forget_halves(operation);
    request_complete(request);
}

static enum error operation_result(struct request *request)
{
    struct p2p_operation *operation = request->state;
    struct request *half = operation->receive ? operation->receive : operation->send;
    enum error error = half ? request_result(half) : OK;
    if (half)
        request->outcome = half->outcome;
    struct typed_array received = operation->is.receive.array;
    if (operation->site->overstates_room && received.type && received.type->size > 0) {
        received.count = request->outcome.bytes / received.type->size;
        check_array(operation->site, &received);
    }
    operation->is_open = false;
    stand_in_end(&operation->stand_in, request->outcome.bytes);
    for (size_t i = 0; i < COUNT_OF(operation->uses); i++)
        use_end(&operation->uses[i]);
    return error;
}

static enum error operation_destroy(struct request *request)
{
    static const struct check_rule rule = {
        FINDING_NOTE, "freed-receive",
        "Nothing says when its data has come, or whether it fitted. Complete it with a wait."};
    struct p2p_operation *operation = request->state;
    const struct request *receive = operation->receive;
    if (operation->is_open && is_real(&operation->is.receive) && !receive->outcome.cancelled)
        finding_tell(&rule, operation->site, "an active receive was freed with MPI_Request_free");
    stand_in_end(&operation->stand_in, receive ? receive->outcome.bytes : 0);
    abandon_uses(operation);
    forget_halves(operation);
    if (operation->is.send.array.type)
        datatype_release(operation->is.send.array.type);
    if (operation->is.receive.array.type)
        datatype_release(operation->is.receive.array.type);
    if (operation->peers)
        rank_map_release(operation->peers);
    free(operation->is.copy);
    free(operation);
    return OK;
}

#define OPERATION_KIND(starter)                                                                    \
    {                                                                                              \
        .start = (starter), .describe = operation_describe, .cancel = operation_cancel,            \
        .abandon = operation_abandon, .result = operation_result, .destroy = operation_destroy,    \
        .is_point_to_point = true,                                                                 \
    }

static const struct request_kind single_kind = OPERATION_KIND(NULL);
static const struct request_kind persistent_kind = OPERATION_KIND(operation_start);

void check_tag_limit_is_known(void)
{
    knows_tag_limit = true;
}

static void check_envelopes(const struct check_site *site, const struct checked_exchange *exchange)
{
    enum { PORTABLE_TAG_LIMIT = 32767 };
    static const struct check_rule large_tag = {
        FINDING_NOTE, "unportable-tag", "Use smaller tags, or ask for the attribute MPI_TAG_UB."};
    static const struct check_rule false_hint = {FINDING_ERROR, "false-assertion",
                                                 "Leave out the hint, or keep to it."};
    const struct envelope *to = &exchange->send.peer, *from = &exchange->receive.peer;
    if (is_real(&exchange->send) && to->tag > PORTABLE_TAG_LIMIT && !knows_tag_limit)
        finding_tell(&large_tag, site, "the tag is %d, but MPI promises only those up to %d",
                     to->tag, PORTABLE_TAG_LIMIT);
    if (exchange->holder || !exchange->comm->hints || !is_real(&exchange->receive))
        return;
    const char *hints[] = {from->rank == RANK_ANY ? "mpi_assert_no_any_source" : NULL,
                           from->tag == TAG_ANY ? "mpi_assert_no_any_tag" : NULL};
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (hints[i] && info_get_bool(exchange->comm->hints, hints[i], false))
            finding_tell(&false_hint, site, "a wildcard is used in spite of %s", hints[i]);
}

static struct p2p_operation *create(const struct checked_exchange *exchange,
                                    const struct request_kind *kind)
{
    struct p2p_operation *operation = memory_allocate(sizeof *operation);
    *operation = (struct p2p_operation){.is = *exchange, .site = check_site()};
    struct context *context =
        exchange->holder ? exchange->holder->context : exchange->comm->context;
    operation->request = request_create(process_msg, kind, context, operation);
    if (!exchange->holder)
        operation->peers = rank_map_hold(exchange->comm->peers);
    if (exchange->send.array.type)
        datatype_hold(exchange->send.array.type);
    if (exchange->receive.array.type)
        datatype_hold(exchange->receive.array.type);
    check_envelopes(operation->site, exchange);
    if (is_real(&exchange->send))
        check_array(operation->site, &exchange->send.array);
    if (is_real(&exchange->receive))
        check_room(operation->site, &exchange->receive.array);
    return operation;
}

enum error check_exchange_run(const struct checked_exchange *exchange, struct outcome *outcome)
{
    struct p2p_operation *operation = create(exchange, &single_kind);
    operation->is_blocking = true;
    enum error error = start(operation, operation->site);
    if (operation->request->complete)
        msg_progress_if_due(process_msg);
    enum error result = request_finish(operation->request, outcome);
    return error ? error : result;
}

enum error check_exchange_start(const struct checked_exchange *exchange, struct request **request)
{
    struct p2p_operation *operation = create(exchange, &single_kind);
    enum error error = start(operation, operation->site);
    *request = error ? NULL : operation->request;
    if (error)
        request_free(operation->request);
    else
        leak_watch_request(*request, operation->site);
    return error;
}

struct request *check_exchange_prepare(const struct checked_exchange *exchange)
{
    struct p2p_operation *operation = create(exchange, &persistent_kind);
    leak_watch_request(operation->request, operation->site);
    return operation->request;
}

void check_message_taken(const struct comm *comm, const struct envelope *from,
                         const struct outcome *outcome, const struct request *holder)
{
    struct lane_name name = lane_to(comm->peers, from);
    struct receipt *receipt = receipt_post(&name, comm->peers, outcome, RECEIPT_PROBED, 0);
    receipt_settle(receipt);
    map_set(&probed_receipts, holder->index, receipt);
    leak_watch(LEAK_MESSAGE, holder->index);
}
