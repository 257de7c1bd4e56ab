#include "base/sparse.h"

#include <string.h>

enum { WORD_BYTES = sizeof(uint64_t), GROUP_BYTES = 64 * WORD_BYTES };

size_t sparse_pack(const void *from, size_t bytes, void *packed)
{
    char *out = packed;
    for (size_t group = 0; group < bytes; group += GROUP_BYTES) {
        char *bitmap_place = out;
        uint64_t bitmap = 0, word;
        out += WORD_BYTES;
        for (size_t at = 0; at < MIN(bytes - group, GROUP_BYTES); at += WORD_BYTES) {
            memcpy(&word, (const char *)from + group + at, WORD_BYTES);
            if (word == 0)
                continue;
            bitmap |= UINT64_C(1) << at / WORD_BYTES;
            memcpy(out, &word, WORD_BYTES);
            out += WORD_BYTES;
        }
        memcpy(bitmap_place, &bitmap, WORD_BYTES);
    }
    return (size_t)(out - (char *)packed);
}

bool sparse_unpack(const void *packed, size_t packed_bytes, void *to, size_t room_bytes)
{
    const char *in = packed, *end = in + packed_bytes;
    for (size_t group = 0; end - in >= WORD_BYTES && group < room_bytes; group += GROUP_BYTES) {
        uint64_t bitmap;
        memcpy(&bitmap, in, WORD_BYTES);
        in += WORD_BYTES;
        memset((char *)to + group, 0, MIN(room_bytes - group, GROUP_BYTES));
        for (; bitmap; bitmap &= bitmap - 1, in += WORD_BYTES) {
            size_t at = group + (size_t)__builtin_ctzll(bitmap) * WORD_BYTES;
            if (end - in < WORD_BYTES || at + WORD_BYTES > room_bytes)
                return false;
            memcpy((char *)to + at, in, WORD_BYTES);
        }
    }
    return in == end;
}
