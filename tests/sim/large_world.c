#include "large_world.h"

#include "base/memory.h"
#include "heap_account.h"
#include "msg/detect/coordinator.h"
#include "os/clock.h"

/* The first is as measured over TCP; see docs/clusters.md. */
#define CONNECTING_NS (2400 * MICROSECOND_NS)
#define WIRE_NS (50 * MICROSECOND_NS)
#define READING_NS (2 * MICROSECOND_NS)

enum { WINDOW_PACKETS = 64, PAYLOAD_BYTES = 4 * KIB };

struct connection {
    struct route route;
    struct channel channel;
    struct query_peer peer;
    struct rank *owner;
    int64_t ready_ns;
    int unread_count;
};

static struct rank {
    struct activity activity;
    struct queries queries;
    struct coordinator coordinator;
    struct waiter waiter;
    char idle[offsetof(struct idle, known)]; /* the rest is large, and only for ranks that poll */
    struct map connections;
    struct list busy;
    int64_t wake_ns, read_until_ns;
    struct heap_account heap;
    bool has_coordinated;
} * ranks, *running;

/* A packet's arrival, or with no connection, the end of a sleep. */
static struct event {
    int64_t at_ns;
    struct rank *rank;
    struct connection *from;
    struct packet *packet;
} * events;

static size_t event_count, event_capacity;
static const struct large_job *job;
static struct large_outcome outcome;
static int64_t clock_ns;
static struct platform platform; /* both are the running rank's */
static struct idle idle;
static struct packet *claimed;
static struct process_table parents_table, childs_table;

/* Events, in a binary heap. */

static void event_add(struct event event)
{
    if (event_count == event_capacity) {
        event_capacity = 2 * event_capacity + 64;
        events = __real_reallocarray(events, event_capacity, sizeof event);
        assert(events);
    }
    size_t at = event_count++;
    for (; at > 0 && events[(at - 1) / 2].at_ns > event.at_ns; at = (at - 1) / 2)
        events[at] = events[(at - 1) / 2];
    events[at] = event;
}

static struct event event_take(void)
{
    struct event first = events[0], last = events[--event_count];
    size_t at = 0;
    for (size_t child = 1; child < event_count; at = child, child = 2 * at + 1) {
        child += child + 1 < event_count && events[child + 1].at_ns < events[child].at_ns;
        if (events[child].at_ns >= last.at_ns)
            break;
        events[at] = events[child];
    }
    events[at] = last;
    return first;
}

/* The network. */

static bool is_child(const struct rank *rank)
{
    return job->has_child && rank == &ranks[job->size - 1];
}

static struct rank *rank_known_as(const struct rank *knower, int process)
{
    return &ranks[is_child(knower) ? (process + job->size - 1) % job->size : process];
}

static int process_of(const struct rank *knower, const struct rank *rank)
{
    return (int)(rank - ranks + is_child(knower)) % job->size;
}

static bool computes(const struct rank *rank)
{
    return job->computes && job->computes((int)(rank - ranks));
}

static struct packet_view claim(struct route *route, size_t bytes)
{
    assert(bytes <= PAYLOAD_BYTES);
    if (CONTAINER_OF(route, struct connection, route)->unread_count == WINDOW_PACKETS)
        return (struct packet_view){0};
    claimed = __real_malloc(sizeof *claimed + bytes);
    assert(claimed);
    claimed->bytes = (uint16_t)bytes;
    return (struct packet_view){claimed, claimed + 1};
}

static void commit(struct route *route)
{
    struct connection *connection = CONTAINER_OF(route, struct connection, route);
    struct rank *to = rank_known_as(connection->owner, route->process);
    connection->unread_count++;
    to->read_until_ns =
        MAX(MAX(clock_ns, connection->ready_ns) + WIRE_NS, to->read_until_ns) + READING_NS;
    event_add((struct event){to->read_until_ns, to, connection, claimed});
}

static struct connection *connection_to(int process, int64_t ready_ns)
{
    static const struct link_ops ops = {.claim = claim, .commit = commit};
    static struct link link = {.ops = &ops};
    struct connection *connection = map_get(&running->connections, (uint64_t)process);
    if (connection)
        return connection;
    connection = memory_allocate(sizeof *connection);
    *connection = (struct connection){
        .route = {.link = &link, .process = process}, .owner = running, .ready_ns = ready_ns};
    channel_init(&connection->channel, &connection->route, process, &running->busy);
    queries_add_peer(&running->queries, &connection->peer, &connection->channel);
    map_set(&running->connections, (uint64_t)process, connection);
    return connection;
}

/* What the library needs of the world. */

static struct query_peer *peer_of(struct queries *queries, int process)
{
    (void)queries;
    return &connection_to(process, clock_ns + CONNECTING_NS)->peer;
}

static bool is_unsettled(struct queries *queries, const struct query_peer *peer)
{
    (void)queries;
    return peer && !list_is_empty(&peer->channel->busy);
}

static bool spill_is_full(struct queries *queries)
{
    (void)queries;
    return false;
}

static int64_t now_ns(struct platform *own)
{
    (void)own;
    return clock_ns;
}

static void take_stack(const void *site, const char *callee, struct stack *stack)
{
    (void)site;
    *stack = (struct stack){0};
    for (uint64_t frame = 1; frame <= 8; frame++)
        stack_add_frame(stack, FRAME_PROGRAM, frame * strlen(callee),
                        "/home/somebody/projects/ocean/build/model", "");
}

static void name_stack(const struct stack *stack, struct named_stack *named)
{
    (void)stack;
    *named = (struct named_stack){0};
}

static void print(struct platform *own, const char *text)
{
    (void)own;
    outcome.report_ns = clock_ns - SECOND_NS;
    text_add(&outcome.printed, "%s\n", text);
}

static void end_job(struct platform *own, int status)
{
    (void)own, (void)status;
    outcome.was_ended = true;
}

static bool claim_notice(struct platform *own, enum notice notice)
{
    (void)own, (void)notice;
    return true;
}

static bool is_over(void *unused)
{
    (void)unused;
    return false;
}

static void describe(void *unused, struct wait_for *wait_for)
{
    (void)unused;
    running->waiter.origin.name = job->describe((int)(running - ranks), wait_for);
}

/* Ranks. */

static void switch_to(struct rank *rank)
{
    if (running)
        memcpy(running->idle, &idle, sizeof running->idle);
    running = rank;
    heap_payer = rank ? &rank->heap : NULL;
    if (!rank)
        return;
    memcpy(&idle, rank->idle, sizeof rank->idle);
    platform.process = process_of(rank, rank);
    platform.processes = is_child(rank)                                  ? &childs_table
                         : job->has_child && rank == &ranks[job->parent] ? &parents_table
                                                                         : NULL;
    platform.process_count = job->size - (job->has_child && !platform.processes);
}

static void attend(void)
{
    struct idle_state state = idle_update(&idle, &running->waiter, clock_ns);
    int64_t until_answer_ns = queries_answer(&running->queries, &state);
    int64_t until_detection_ns = coordinator_attend(&running->coordinator, &state);
    int64_t until_ns = MAX(MIN(until_answer_ns, until_detection_ns), 1);
    running->has_coordinated |= running->coordinator.stage != STAGE_NONE;
    if (until_ns < running->wake_ns - clock_ns) {
        running->wake_ns = clock_ns + until_ns;
        event_add((struct event){.at_ns = running->wake_ns, running});
    }
}

static void dispatch(struct query_peer *peer, struct packet_view view)
{
    struct coordinator *coordinator = &running->coordinator;
    struct translation room;
    bool is_sound =
        view.packet->kind == PACKET_RELAY   ? coordinator_on_relay(coordinator, peer, view)
        : view.packet->kind == PACKET_QUERY ? queries_on_query(&running->queries, peer, view)
                                            : translate_answer(&platform, &view, &room) &&
                                                  queries_on_answer(&running->queries, peer, view);
    assert(is_sound);
    if (view.packet->kind == PACKET_ANSWER)
        coordinator_on_answer(coordinator, peer->channel->process, view);
    if (view.packet->kind == PACKET_QUERY && view.packet->id == QUERY_WAIT &&
        translate_has_same_reach(&platform, view.packet))
        coordinator_on_rival(coordinator, peer->channel->process);
}

static void deliver(const struct event *event)
{
    struct connection *sender = event->from;
    struct connection *own = connection_to(process_of(running, sender->owner), clock_ns);
    if (computes(running))
        return;
    dispatch(&own->peer, (struct packet_view){event->packet, event->packet + 1});
    attend();
    sender->unread_count--;
    if (list_is_empty(&sender->channel.busy))
        return;
    switch_to(sender->owner);
    if (control_flush_queries(&sender->channel))
        list_detach(&sender->channel.busy);
}

static void rank_start(struct rank *rank)
{
    static const struct query_hooks hooks = {peer_of, is_unsettled, spill_is_full, NULL};
    static const struct settings chosen = {.suspect_after_ns = 3600 * SECOND_NS};
    static const struct wait wait = {is_over, describe, NULL};
    switch_to(rank);
    list_init(&rank->activity.waiters);
    list_init(&rank->activity.hooks);
    list_init(&rank->busy);
    idle_init(&idle, &rank->activity, &platform);
    queries_init(&rank->queries, &idle, &hooks);
    coordinator_init(&rank->coordinator, &rank->queries, &chosen);
    if (job->asks_directly)
        rank->coordinator.direct_rank_limit = INT32_MAX;
    rank->waiter.wait = &wait;
    idle_add_waiter(&idle, &rank->waiter);
    rank->wake_ns = INT64_MAX;
    if (!computes(rank))
        attend();
}

static void rank_end(struct rank *rank)
{
    outcome.most_contacts = MAX(outcome.most_contacts, (int)rank->connections.count);
    int64_t *most =
        rank->has_coordinated ? &outcome.most_coordinator_bytes : &outcome.most_other_bytes;
    *most = MAX(*most, rank->heap.peak_bytes);
    coordinator_destroy(&rank->coordinator);
    queries_destroy(&rank->queries);
    LIST_FOR_EACH_SAFE (at, &rank->queries.peers) {
        struct connection *connection = CONTAINER_OF(at, struct connection, peer.link);
        channel_destroy(&connection->channel);
        free(connection);
    }
    map_destroy(&rank->connections);
}

static struct process_table table_with(struct process_name own, struct process_name other,
                                       enum kinship kinship)
{
    struct process_table table = process_table_of_job(own.job_size, NULL, 0);
    process_table_open(&table, own.job_id, NULL);
    process_table_connect(&table, other, 0, "other", kinship);
    return table;
}

/* A proof must count it at both ends. */
static void send_one_packet(struct rank *from, struct rank *to)
{
    switch_to(from);
    connection_to(process_of(from, to), clock_ns)->channel.packets_out++;
    switch_to(to);
    connection_to(process_of(to, from), clock_ns)->channel.packets_in += !job->loses_packet;
}

struct large_outcome large_world_run(const struct large_job *chosen, int64_t duration_ns)
{
    static struct link between_hosts;
    job = chosen;
    outcome = (struct large_outcome){0};
    text_add(&outcome.printed, "%s", "");
    clock_ns = SECOND_NS;
    platform = (struct platform){.remote = &between_hosts,
                                 .now_ns = now_ns,
                                 .take_stack = take_stack,
                                 .name_stack = name_stack,
                                 .print = print,
                                 .claim_notice = claim_notice,
                                 .end_job = end_job};
    ranks = memory_zeroed((size_t)job->size, sizeof *ranks);
    const struct process_name parent = {1, job->parent, job->size - 1}, child = {2, 0, 1};
    parents_table = table_with(parent, child, KINSHIP_CHILD);
    childs_table = table_with(child, parent, KINSHIP_PARENT);
    for (int rank = 0; rank < job->size; rank++)
        rank_start(&ranks[rank]);
    send_one_packet(&ranks[job->size - 1], &ranks[job->parent]);

    while (event_count > 0 && events[0].at_ns < SECOND_NS + duration_ns && !outcome.was_ended) {
        struct event event = event_take();
        clock_ns = event.at_ns;
        switch_to(event.rank);
        if (event.from) {
            deliver(&event);
        } else if (event.at_ns == running->wake_ns) {
            running->wake_ns = INT64_MAX;
            attend();
        }
        __real_free(event.packet);
    }

    switch_to(NULL);
    while (event_count > 0)
        __real_free(events[--event_count].packet);
    for (int rank = 0; rank < job->size; rank++)
        rank_end(&ranks[rank]);
    free(ranks);
    process_table_destroy(&parents_table);
    process_table_destroy(&childs_table);
    return outcome;
}
