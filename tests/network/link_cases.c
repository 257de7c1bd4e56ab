/* The fabric link by itself, between the first rank of one host and the last of the other.
 * job_fence() stands for computation: a rank that is in it makes no call on the link. */
#include "base/memory.h"
#include "job/job.h"
#include "link/ofi/fabric.h"
#include "link/ofi/state.h"
#include "os/settings.h"

#include <unistd.h>

#define EXPECT(condition) expect(condition, __LINE__, #condition)

static struct link *fabric;
static struct route **routes;
static uint32_t *sent_counts, *received_counts; /* by process */
static bool is_first, is_last;
static int partner;

static void expect(bool holds, int line, const char *condition)
{
    if (!holds)
        fatal("link_cases.c:%d: %s is false", line, condition);
}

static struct route *route_to(int process)
{
    if (!routes[process])
        routes[process] = fabric->ops->connect(fabric, process);
    return routes[process];
}

static unsigned char pattern(uint32_t id, size_t offset)
{
    return (unsigned char)(id * 31 + offset + offset / 251);
}

static bool try_send(int process, size_t bytes, uint8_t flags)
{
    struct route *route = route_to(process);
    bytes = MIN(bytes, route->payload_limit_bytes);
    struct packet_view view = fabric->ops->claim(route, bytes);
    if (!view.packet)
        return false;
    view.packet->id = sent_counts[process]++;
    view.packet->flags = flags;
    view.packet->header.context = bytes;
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)view.payload)[i] = pattern(view.packet->id, i);
    fabric->ops->commit(route);
    return true;
}

/* Checks that each packet is whole, and is the next from its sender. */
static void progress(void)
{
    for (struct packet_view view; (view = fabric->ops->peek(fabric)).packet;) {
        const struct packet *packet = view.packet;
        EXPECT(packet->id == received_counts[packet->from]);
        EXPECT(packet->bytes == packet->header.context && (uintptr_t)view.payload % 8 == 0);
        for (size_t i = 0; i < packet->bytes; i++)
            EXPECT(((unsigned char *)view.payload)[i] == pattern(packet->id, i));
        received_counts[packet->from]++;
        fabric->ops->release(fabric);
    }
    fabric->ops->flush(fabric);
}

/* With no time limit, so that a missed wake-up hangs the test. */
static void await_change(void)
{
    fabric->ops->flush(fabric);
    fabric_sleep(fabric, -1, -1);
    progress();
}

static void send_packet(int process, size_t bytes, uint8_t flags)
{
    while (!try_send(process, bytes, flags))
        await_change();
}

/* Until `count` more have come than the previous calls waited for. */
static void receive_packets(int process, uint32_t count)
{
    static uint32_t awaited;
    EXPECT(process == partner);
    for (awaited += count; received_counts[process] < awaited;)
        await_change();
    EXPECT(received_counts[process] == awaited);
}

static void a_first_burst_arrives_while_its_sender_is_away(void)
{
    for (int i = 0; is_first && i < 1000; i++)
        EXPECT(try_send(partner, 8, i % 2 ? PACKET_MAY_WAIT : 0));
    if (is_last)
        receive_packets(partner, 1000);
}

static void packets_held_for_packing_arrive_while_their_sender_is_away(void)
{
    a_first_burst_arrives_while_its_sender_is_away();
}

/* The acknowledgement that the first rank needs comes behind frames that it has no buffer for. */
static void packets_past_the_window_arrive_while_their_sender_is_away(void)
{
    for (int i = 0; (is_first || is_last) && i < 100; i++) {
        EXPECT(try_send(partner, 8, 0));
        usleep(200);
    }
    job_fence();
    if (is_last)
        receive_packets(partner, 100);
    job_fence();
    if (is_first)
        receive_packets(partner, 100);
}

static void packets_of_every_size_keep_their_order_both_ways(void)
{
    if (!is_first && !is_last)
        return;
    for (size_t i = 0; i < 3000; i++)
        send_packet(partner, i % 7 ? i % 100 : i * 7919 % (WIRE_PAYLOAD_BYTES + 1),
                    i % 50 < 40 ? PACKET_MAY_WAIT : 0);
    receive_packets(partner, 3000);
}

static void a_continued_packet_shares_its_frame_with_the_next(void)
{
    if (is_last)
        receive_packets(partner, 200);
    if (!is_first)
        return;
    const struct fabric_route *route = fabric_route_of(route_to(partner));
    uint64_t frames_before = route->sent_count;
    for (int i = 0; i < 100; i++) {
        send_packet(partner, 24, PACKET_CONTINUED);
        send_packet(partner, 40000, 0);
        usleep(100);
        progress();
    }
    /* The progress thread may come between two of them. */
    EXPECT(route->sent_count - frames_before < 150);
}

static void fill_route(int process)
{
    for (int refusals = 0; refusals < 20; progress()) {
        refusals = try_send(process, WIRE_PAYLOAD_BYTES, 0) ? 0 : refusals + 1;
        EXPECT(sent_counts[process] <= 64 + 8);
        usleep(refusals ? 500 : 0);
    }
}

/* With 16 ranks the slow peers take the whole pool. */
static void slow_peers_get_a_bounded_amount_and_block_nobody_else(void)
{
    for (int slow = job.host_size; is_first && slow < partner; slow++)
        fill_route(slow);
    for (int i = 0; is_first && i < 200; i++)
        send_packet(partner, WIRE_PAYLOAD_BYTES, 0);
    if (is_last)
        receive_packets(partner, 200);

    if (is_first)
        job_put("sent", sent_counts, (size_t)job.size * sizeof *sent_counts);
    job_fence();
    if (job.host == 0 || is_last)
        return;
    job_get(0, "sent", sent_counts, (size_t)job.size * sizeof *sent_counts);
    EXPECT(sent_counts[job.rank] > 0);
    while (received_counts[0] < sent_counts[job.rank])
        await_change();
}

static void a_put_fills_exposed_memory_while_its_sender_is_away(void)
{
    size_t bytes = 6 * MIB + 3;
    unsigned char *data = memory_zeroed(bytes, 1);
    struct region region = {0};
    if (is_last) {
        EXPECT(fabric->ops->expose(route_to(partner), data, bytes, &region));
        job_put("region", &region, sizeof region);
    }
    job_fence();

    void *token = NULL;
    if (is_first) {
        job_get(partner, "region", &region, sizeof region);
        for (size_t i = 0; i < bytes; i++)
            data[i] = pattern(1, i);
        EXPECT(fabric->ops->put(route_to(partner), data, bytes, &region, &token) ==
               TRANSFER_STARTED);
    }
    /* Of a remote write, only its sender can tell. */
    if ((is_first || is_last) && !route_to(partner)->sees_fill) {
        while (is_first && !fabric->ops->put_is_done(route_to(partner), token))
            await_change();
        token = NULL;
        if (is_first)
            send_packet(partner, 8, 0);
        else
            receive_packets(partner, 1);
    }
    while (is_last && !fabric->ops->unexpose(route_to(partner), &region, true))
        await_change();
    for (size_t i = 0; is_last && i < bytes; i++)
        EXPECT(data[i] == pattern(1, i));
    job_fence();
    while (token && !fabric->ops->put_is_done(route_to(partner), token))
        await_change();
    free(data);
}

static void exposures_are_limited_and_can_be_withdrawn(void)
{
    if (!is_first)
        return;
    static char data[64];
    struct region regions[EXPOSURE_COUNT + 1];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i <= EXPOSURE_COUNT; i++)
            EXPECT(fabric->ops->expose(route_to(partner), data, sizeof data, &regions[i]) ==
                   (i < EXPOSURE_COUNT));
        for (int i = 0; i < EXPOSURE_COUNT; i++)
            while (!fabric->ops->unexpose(route_to(partner), &regions[i], false))
                await_change();
    }
}

static void forgery_sent(struct fabric *state, struct fabric_operation *operation, size_t bytes,
                         int error)
{
    (void)state, (void)bytes;
    EXPECT(!error);
    frame_destroy(frame_of(&operation->node));
}

/* Had any of these been delivered, progress() would find its id wrong. */
static void frames_without_the_key_or_malformed_are_dropped(void)
{
    if (is_last)
        receive_packets(partner, 1);
    if (!is_first)
        return;

    struct fabric *state = fabric_of(fabric);
    const struct fabric_route *route = fabric_route_of(route_to(partner));
    const uint32_t bytes = sizeof(struct wire_header) + WIRE_RECORD_HEADER_BYTES;
    struct frame *forged[5];
    pthread_mutex_lock(&state->mutex);
    for (size_t i = 0; i < COUNT_OF(forged); i++) {
        forged[i] = frame_create(state, bytes, FI_SEND);
        forged[i]->operation.complete = forgery_sent;
        forged[i]->header =
            (struct wire_header){.key = route->key, .sequence = route->sent_count, .bytes = bytes};
        *frame_view(forged[i], sizeof(struct wire_header)).packet = (struct packet){0};
    }
    forged[0]->header.key.words[1] ^= 1;
    forged[1]->header.from = job.size;
    forged[2]->header.from = partner;
    forged[3]->header.sequence--;
    frame_view(forged[4], sizeof(struct wire_header)).packet->bytes = 8;
    for (size_t i = 0; i < COUNT_OF(forged); i++)
        EXPECT(fi_send(state->endpoint.ep, &forged[i]->header, bytes,
                       forged[i]->operation.registration.descriptor, route->address,
                       &forged[i]->operation) == 0);
    pthread_mutex_unlock(&state->mutex);
    send_packet(partner, 8, 0);
}

static void an_idle_link_sleeps_until_its_doorbell_rings(void)
{
    int wake_count = 0, bell[2];
    for (int64_t end_ns = clock_now_ns() + SECOND_NS / 10; clock_now_ns() < end_ns; wake_count++) {
        progress();
        fabric_sleep(fabric, -1, SECOND_NS / 10);
    }
    EXPECT(wake_count < 100);
    EXPECT(pipe(bell) == 0 && write(bell[1], "", 1) == 1);
    fabric_sleep(fabric, bell[0], -1);
}

static void finishing_needs_no_reader(void)
{
    for (int i = 0; (is_first || is_last) && i < 5; i++)
        send_packet(partner, WIRE_PAYLOAD_BYTES, 0);
    fabric_finish(fabric);
}

int main(void)
{
    static void (*const cases[])(void) = {
        a_first_burst_arrives_while_its_sender_is_away,
        packets_held_for_packing_arrive_while_their_sender_is_away,
        packets_past_the_window_arrive_while_their_sender_is_away,
        packets_of_every_size_keep_their_order_both_ways,
        a_continued_packet_shares_its_frame_with_the_next,
        slow_peers_get_a_bounded_amount_and_block_nobody_else,
        a_put_fills_exposed_memory_while_its_sender_is_away,
        exposures_are_limited_and_can_be_withdrawn,
        frames_without_the_key_or_malformed_are_dropped,
        an_idle_link_sleeps_until_its_doorbell_rings,
        finishing_needs_no_reader,
    };
    if (settings_load() || job_start() || fabric_open(&fabric))
        fatal("%s", error_text());
    job_fence();
    fabric_start(fabric);
    EXPECT(job.host_count == 2);

    is_first = job.rank == 0;
    is_last = job.rank == job.size - 1;
    partner = is_first ? job.size - 1 : 0;
    routes = memory_zeroed((size_t)job.size, sizeof(struct route *));
    sent_counts = memory_zeroed((size_t)job.size, sizeof *sent_counts);
    received_counts = memory_zeroed((size_t)job.size, sizeof *received_counts);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (is_first)
            notice("case %zu", i + 1);
        cases[i]();
        job_fence();
    }
    fabric->ops->close(fabric);
    job_finish();
    return 0;
}
