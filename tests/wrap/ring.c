/* Threads send numbered packets through a small ring, whose counters start just below 2^16, 2^31
 * and 2^32, to a reader that sleeps on its doorbell. Meant for ThreadSanitizer too. */
#include "below.h"
#include "os/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { SLOTS = 64, DATA_BYTES = 4 * KIB, PACKETS_EACH = 10000, WRITER_LIMIT = 3 };

static struct ring_control control;
static struct packet packets[SLOTS];
static char data[DATA_BYTES];
static const struct ring ring = {&control, packets, data, SLOTS, DATA_BYTES};
static struct doorbell bell;
static int writer_count;

/* Runs of short packets, between payloads of every length up to a quarter of the circle. */
static size_t length_of(uint32_t number)
{
    return number % 200 < 150 ? number % (PACKET_INLINE_BYTES + 1) : number * 37 % (DATA_BYTES / 4);
}

static unsigned char byte_of(int writer, uint32_t number, size_t offset)
{
    return (unsigned char)(85 * (size_t)writer + 7 * number + offset);
}

static void *write_all(void *state)
{
    struct ring_writer *writer = state;
    for (uint32_t number = 0; number < PACKETS_EACH; number++) {
        size_t bytes = length_of(number);
        struct packet_view view;
        while (!(view = (writer_count > 1 ? ring_claim_shared : ring_claim)(writer, bytes)).packet)
            sched_yield();
        view.packet->id = number;
        for (size_t at = 0; at < bytes; at++)
            ((unsigned char *)view.payload)[at] = byte_of(writer->from, number, at);
        ring_commit(writer);
        if (writer_count == 1 && number % 16 == 3)
            ring_prepare(writer, false);
    }
    return NULL;
}

static struct packet_view await_packet(const struct ring_reader *reader)
{
    while (!ring_next(reader)) {
        uint32_t armed_state = doorbell_arm(&bell, false);
        if (!ring_next(reader))
            doorbell_sleep(&bell, armed_state, 10 * MILLISECOND_NS);
        doorbell_disarm(&bell);
    }
    return ring_peek(reader);
}

static void run(uint64_t boundary, int count)
{
    struct ring_position start = ring_start_below(&ring, boundary);
    struct ring_writer writers[WRITER_LIMIT];
    pthread_t threads[WRITER_LIMIT];
    writer_count = count;
    for (int i = 0; i < count; i++) {
        writers[i] = (struct ring_writer){
            .ring = ring, .next = start, .consumed = start, .bell = &bell, .from = i};
        if (pthread_create(&threads[i], NULL, write_all, &writers[i]) != 0)
            abort();
    }
    struct ring_reader reader = {ring, start};
    uint32_t received[WRITER_LIMIT] = {0};
    for (int left = count * PACKETS_EACH; left > 0; left--) {
        struct packet_view view = await_packet(&reader);
        int from = view.packet->from;
        uint32_t number = received[from]++;
        assert(view.packet->id == number && view.packet->bytes == length_of(number));
        for (size_t at = 0; at < view.packet->bytes; at++)
            assert(((unsigned char *)view.payload)[at] == byte_of(from, number, at));
        ring_release(&reader);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    assert(!ring_next(&reader));
    assert(has_passed(reader.next.packets, boundary));
    assert(has_passed(reader.next.data_bytes, boundary));
}

int main(void)
{
    for (size_t i = 0; i < COUNT_OF(boundaries); i++) {
        for (int count = 1; count <= WRITER_LIMIT; count += WRITER_LIMIT - 1) {
            atomic_store(&bell.state, (uint32_t)boundaries[i] - 2 * DOORBELL_RING);
            run(boundaries[i], count);
        }
    }
    return 0;
}
