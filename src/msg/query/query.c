#include "msg/query/query.h"

#include "base/memory.h"
#include "os/clock.h"

/* Ordinary waits are shorter than these, and go unmentioned. */
#define QUIET_FOR_RELIEF_NS (50 * MICROSECOND_NS)
#define WAITED_FOR_DETECTION_NS (100 * MILLISECOND_NS)

#define HEARD_LATELY_NS SECOND_NS

/* The rest of a packet is for the blocks of translate_send(). */
enum { PIECE_BYTES = KIB };

/* On a query: more of its bitmap follows. */
enum { FLAG_CONTINUES = 1 << 7 };

static_assert(sizeof(struct wait_description) <= 4 * KIB, "it must fit a packet of any link");

struct pending_query {
    struct list link;
    struct query_peer *peer;
    enum query_kind kind;
    uint8_t flags;
    size_t bytes;
    void (*relay)(const struct platform *platform, const struct relayed_answer *answer);
    unsigned char payload[]; /* and after it, the label of a relayed query */
};

void queries_init(struct queries *queries, struct idle *idle, const struct query_hooks *hooks)
{
    *queries = (struct queries){.idle = idle, .hooks = hooks};
    list_init(&queries->peers);
    list_init(&queries->pending);
    list_init(&queries->arriving);
}

/* Those of the peer; with NULL, all. */
static void drop_queries(struct queries *queries, const struct query_peer *peer)
{
    struct list *lists[] = {&queries->pending, &queries->arriving};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        LIST_FOR_EACH_SAFE (at, lists[i]) {
            struct pending_query *query = CONTAINER_OF(at, struct pending_query, link);
            if (!peer || query->peer == peer) {
                list_remove(at);
                free(query);
            }
        }
    }
}

void queries_destroy(struct queries *queries)
{
    drop_queries(queries, NULL);
}

void queries_add_peer(struct queries *queries, struct query_peer *peer, struct channel *channel)
{
    *peer = (struct query_peer){.channel = channel};
    list_append(&queries->peers, &peer->link);
}

void queries_remove_peer(struct queries *queries, struct query_peer *peer)
{
    drop_queries(queries, peer);
    list_remove(&peer->link);
}

/* Asking. */

static bool is_empty(const unsigned char *piece)
{
    return piece[0] == 0 && memcmp(piece, piece + 1, PIECE_BYTES - 1) == 0;
}

void queries_ask(struct queries *queries, int process, enum query_kind kind, uint8_t flags,
                 const unsigned char *bitmap, size_t bytes)
{
    struct query_peer *peer = queries->hooks->peer_of(queries, process);
    if (peer->asked_by_us & 1U << kind)
        return;
    peer->asked_by_us |= 1U << kind;
    int32_t offset = 0;
    for (; bytes > PIECE_BYTES; bitmap += PIECE_BYTES, offset += PIECE_BYTES, bytes -= PIECE_BYTES)
        if (!is_empty(bitmap))
            translate_send(
                queries->idle->platform, peer->channel,
                &(struct control_packet){
                    PACKET_QUERY, FLAG_CONTINUES, kind, {.tag = offset}, bitmap, PIECE_BYTES});
    translate_send(
        queries->idle->platform, peer->channel,
        &(struct control_packet){PACKET_QUERY, flags, kind, {.tag = offset}, bitmap, bytes});
}

bool queries_on_answer(struct queries *queries, struct query_peer *peer, struct packet_view view)
{
    uint32_t kind = view.packet->id;
    size_t bytes = view.packet->bytes;
    if (kind >= QUERY_KIND_COUNT ||
        (kind == QUERY_DESCRIPTION
             ? bytes != sizeof(struct wait_description)
             : !wait_record_check(view.payload, bytes, queries->idle->platform->process_count)))
        return false;
    peer->asked_by_us &= ~(1U << kind);
    queries->has_news = true;
    return true;
}

/* Answering. */

static struct pending_query *arriving_query(const struct queries *queries,
                                            const struct query_peer *peer)
{
    LIST_FOR_EACH (at, &queries->arriving)
        if (CONTAINER_OF(at, struct pending_query, link)->peer == peer)
            return CONTAINER_OF(at, struct pending_query, link);
    return NULL;
}

bool queries_on_query(struct queries *queries, struct query_peer *peer, struct packet_view view)
{
    const struct platform *platform = queries->idle->platform;
    uint32_t kind = view.packet->id;
    int piece_bytes = translate_piece_bytes(view);
    struct pending_query *query = arriving_query(queries, peer);
    if (kind >= QUERY_KIND_COUNT || (peer->asked_of_us & 1U << kind) || piece_bytes < 0 ||
        (query && query->kind != kind))
        return false;
    if (query) {
        list_remove(&query->link);
    } else {
        size_t bytes = piece_bytes ? ((size_t)platform->process_count + 7) / 8 : 0;
        query = memory_zeroed(1, sizeof *query + bytes);
        *query = (struct pending_query){.peer = peer, kind, .bytes = bytes};
    }
    if (piece_bytes)
        translate_add_piece(platform, view, query->payload, query->bytes);
    if (view.packet->flags & FLAG_CONTINUES) {
        list_append(&queries->arriving, &query->link);
        return true;
    }
    query->flags = view.packet->flags;
    peer->asked_of_us |= 1U << kind;
    list_append(&queries->pending, &query->link);
    queries->has_news = true;
    return true;
}

void queries_add_relayed(struct queries *queries, const struct relayed_query *relayed)
{
    struct pending_query *query =
        memory_allocate(sizeof *query + relayed->bitmap_bytes + relayed->label_bytes);
    *query = (struct pending_query){.peer = relayed->peer,
                                    relayed->kind,
                                    relayed->flags,
                                    relayed->bitmap_bytes,
                                    relayed->reply};
    memory_copy(query->payload, relayed->bitmap, query->bytes);
    memory_copy(query->payload + query->bytes, relayed->label, relayed->label_bytes);
    list_append(&queries->pending, &query->link);
    queries->has_news = true;
}

static void reply(const struct queries *queries, struct pending_query *query, void *answer,
                  size_t bytes)
{
    struct control_packet control = {PACKET_ANSWER, .id = query->kind, .payload = answer, bytes};
    if (query->relay)
        query->relay(queries->idle->platform,
                     &(struct relayed_answer){query->peer, query->payload + query->bytes, answer});
    else if (query->kind == QUERY_DESCRIPTION)
        control_send(query->peer->channel, &control);
    else
        translate_send(queries->idle->platform, query->peer->channel, &control);
    if (!query->relay)
        query->peer->asked_of_us &= ~(1U << query->kind);
    list_remove(&query->link);
    free(query);
}

static bool is_counted(const struct query_peer *peer, const unsigned char *bitmap, size_t bytes)
{
    size_t byte = (size_t)peer->channel->process / 8;
    return !bytes || (byte < bytes && bitmap[byte] & 1 << peer->channel->process % 8);
}

void queries_count_packets(struct queries *queries, const unsigned char *bitmap, size_t bytes,
                           struct wait_record *record)
{
    bool is_unsettled = queries->hooks->is_unsettled(queries, NULL);
    LIST_FOR_EACH (at, &queries->peers) {
        const struct query_peer *peer = CONTAINER_OF(at, struct query_peer, link);
        if (!is_counted(peer, bitmap, bytes))
            continue;
        record->packets_out += peer->channel->packets_out;
        record->packets_in += peer->channel->packets_in;
        is_unsettled |= queries->hooks->is_unsettled(queries, peer);
    }
    record->flags |= is_unsettled ? RECORD_UNSETTLED : 0;
}

static uint32_t reported_flags(enum verdict verdict)
{
    return verdict == VERDICT_PROVEN      ? RECORD_PROVEN
           : verdict == VERDICT_SUSPECTED ? RECORD_SUSPECTED
                                          : RECORD_PROVEN | RECORD_ENDED;
}

/* False if the wait of some thread is over. */
static bool answer(struct queries *queries, const struct idle_state *state,
                   struct pending_query *query)
{
    bool for_relief = query->kind == QUERY_RELIEF || query->kind == QUERY_ACTIVITY;
    bool spill_full = !for_relief && queries->hooks->spill_is_full(queries);
    struct wait_for wait_for;
    struct wait_record *record = &wait_for.record;
    if (!idle_describe(queries->idle, state, query->kind == QUERY_DESCRIPTION, &wait_for))
        return false;
    if (spill_full)
        queries->hooks->describe_full_spill(queries, &wait_for);
    if (query->kind == QUERY_DESCRIPTION) {
        uint32_t reported = reported_flags(query->flags);
        wait_for.description.first_told = (queries->reported & reported) != reported;
        queries->reported |= reported;
        reply(queries, query, &wait_for.description, sizeof wait_for.description);
        return true;
    }
    record->flags |= queries->reported | (spill_full ? RECORD_SPILL_FULL : 0);
    if (for_relief)
        idle_add_activity(queries->idle, state->now_ns, record);
    if (query->kind == QUERY_WAIT) {
        /* A rank that keeps serving a window would fail any proof. */
        record->flags |= state->waited_ns < WAITED_FOR_DETECTION_NS ? RECORD_UNKNOWN : 0;
        idle_deduct_work(queries->idle, state->now_ns, record);
    }
    if (query->kind == QUERY_PROOF || (query->kind == QUERY_RELIEF && query->bytes))
        queries_count_packets(queries, query->payload, query->bytes, record);
    reply(queries, query, record, wait_record_bytes(record));
    return true;
}

/* Queued packets make a rank unsettled, so a proof's own traffic would spoil it. */
static bool has_queued_queries(const struct queries *queries, const struct pending_query *proof)
{
    LIST_FOR_EACH (at, &queries->peers) {
        const struct query_peer *peer = CONTAINER_OF(at, struct query_peer, link);
        if (!list_is_empty(&peer->channel->queries) &&
            is_counted(peer, proof->payload, proof->bytes))
            return true;
    }
    return false;
}

static int64_t until_ripe_ns(const struct queries *queries, const struct idle_state *state,
                             const struct pending_query *query)
{
    bool suspects = query->kind == QUERY_WAIT ||
                    (query->kind == QUERY_DESCRIPTION && query->flags == VERDICT_SUSPECTED);
    /* To relief, a rank that reads a window is running. */
    if (suspects ? idle_is_within_spin(queries->idle, state) : state->spin != NULL)
        return WAITED_FOR_DETECTION_NS;
    if (query->kind == QUERY_PROOF && has_queued_queries(queries, query))
        return MILLISECOND_NS;
    if (query->kind == QUERY_RELIEF)
        return QUIET_FOR_RELIEF_NS - state->quiet_ns;
    return query->kind == QUERY_WAIT ? WAITED_FOR_DETECTION_NS - idle_stood_still_ns(state) : 0;
}

int64_t queries_answer(struct queries *queries, const struct idle_state *state)
{
    queries->has_news = false;
    int64_t until_ns = INT64_MAX;
    LIST_FOR_EACH_SAFE (at, &queries->pending) {
        struct pending_query *query = CONTAINER_OF(at, struct pending_query, link);
        int64_t ripe_ns = until_ripe_ns(queries, state, query);
        if (ripe_ns > 0 || !answer(queries, state, query))
            until_ns = MIN(until_ns, MAX(ripe_ns, 1));
    }
    return until_ns;
}

/* A running rank waits for nobody, and names those that it has lately heard from. */
static void describe_running(struct queries *queries, int64_t now_ns, struct wait_for *wait_for)
{
    struct idle *idle = queries->idle;
    wait_for_init(wait_for, false);
    wait_for->record.flags = RECORD_RUNNING | (idle->platform->threaded ? RECORD_THREADS : 0);
    idle_add_activity(idle, now_ns, &wait_for->record);
    wait_for_begin_background(wait_for);
    LIST_FOR_EACH (at, &queries->peers) {
        struct query_peer *peer = CONTAINER_OF(at, struct query_peer, link);
        if (peer->packets_at_answer != peer->channel->packets_in)
            peer->heard_ns = now_ns;
        peer->packets_at_answer = peer->channel->packets_in;
        if (now_ns - peer->heard_ns < HEARD_LATELY_NS)
            wait_for_process(wait_for, peer->channel->process);
    }
    if (idle->activity->recent_members)
        wait_for_member(wait_for, idle->activity->recent_members);
    idle->activity->recent_members = NULL;
}

void queries_answer_running(struct queries *queries, int64_t now_ns)
{
    LIST_FOR_EACH_SAFE (at, &queries->pending) {
        struct pending_query *query = CONTAINER_OF(at, struct pending_query, link);
        if (query->kind != QUERY_ACTIVITY)
            continue;
        struct wait_for wait_for;
        describe_running(queries, now_ns, &wait_for);
        reply(queries, query, &wait_for.record, wait_record_bytes(&wait_for.record));
    }
}
