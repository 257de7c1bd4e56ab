/* Messages between two processes with no MPI: a copy into shared memory, and one out of it, in
 * pieces so that the two overlap. Without the kernel, no library can do with less. */
#ifndef BENCH_BARE_COPY_H
#define BENCH_BARE_COPY_H

#include <stdatomic.h>
#include <string.h>

enum { BARE_PIECE_BYTES = 24 << 10, BARE_PIECE_COUNT = 48, BARE_PARTS = 4, BARE_LINE_BYTES = 64 };

/* A message takes one of two lanes. Whoever has read a lane writes it next, and has it cached. */
struct bare_lane {
    struct {
        _Alignas(4096) atomic_long stamp;
    } pieces_written[BARE_PIECE_COUNT];
    _Alignas(BARE_LINE_BYTES) char pieces[BARE_PIECE_COUNT][BARE_PIECE_BYTES + 256];
};

typedef char bare_vector __attribute__((vector_size(32), aligned(1), may_alias));

/* Whole lines, from several places at once, which was the fastest way found on a Zen 3. */
#if defined(__x86_64__)
__attribute__((target_clones("avx2", "default")))
#endif
static void
bare_copy(char *to, const char *from, size_t bytes)
{
    size_t part = bytes / BARE_PARTS / BARE_LINE_BYTES * BARE_LINE_BYTES;
    if (part > 0 && part % 2048 == 0)
        part -= 5 * (size_t)BARE_LINE_BYTES; /* or the parts would share cache sets */
    for (size_t at = 0; at < part; at += BARE_LINE_BYTES) {
#pragma GCC unroll 4
        for (size_t i = 0; i < BARE_PARTS; i++) {
            bare_vector *out = (bare_vector *)(to + i * part + at);
            const bare_vector *in = (const bare_vector *)(from + i * part + at);
            out[0] = in[0];
            out[1] = in[1];
        }
    }
    memcpy(to + BARE_PARTS * part, from + BARE_PARTS * part, bytes - BARE_PARTS * part);
}

static inline size_t bare_piece_bytes(size_t left_bytes)
{
    return left_bytes < BARE_PIECE_BYTES ? left_bytes : BARE_PIECE_BYTES;
}

/* `stamp` differs for each message of the lane, which must fit in it. */
static inline void bare_send(struct bare_lane *lane, long stamp, const char *from, size_t bytes)
{
    for (size_t i = 0, at = 0; at < bytes; i++, at += BARE_PIECE_BYTES) {
        bare_copy(lane->pieces[i], from + at, bare_piece_bytes(bytes - at));
        atomic_store_explicit(&lane->pieces_written[i].stamp, stamp, memory_order_release);
    }
}

static inline void bare_receive(struct bare_lane *lane, long stamp, char *to, size_t bytes)
{
    for (size_t i = 0, at = 0; at < bytes; i++, at += BARE_PIECE_BYTES) {
        while (atomic_load_explicit(&lane->pieces_written[i].stamp, memory_order_acquire) !=
               stamp) {
        }
        bare_copy(to + at, lane->pieces[i], bare_piece_bytes(bytes - at));
    }
}

#endif
