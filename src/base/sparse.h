/* Packing plain data that is mostly zeros. Each 64 words become a bitmap of those that are not
 * zero, followed by those. Neither form needs to be aligned. */
#ifndef BASE_SPARSE_H
#define BASE_SPARSE_H

#include "base/common.h"

/* The most that so many bytes can become. */
#define SPARSE_LIMIT_BYTES(bytes) ((bytes) + ((bytes) / 512 + 1) * 8)

/* `bytes` is a multiple of 8. Returns the packed length. */
size_t sparse_pack(const void *from, size_t bytes, void *packed);

/* Writes as much of `to` as was packed, and perhaps some zeros more. False if that is more than
 * `room_bytes`, or is cut short. */
bool sparse_unpack(const void *packed, size_t packed_bytes, void *to, size_t room_bytes);

#endif
