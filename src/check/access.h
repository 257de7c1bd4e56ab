/* Accesses to the bytes of a window or a file, and the search for those that overlap. */
#ifndef CHECK_ACCESS_H
#define CHECK_ACCESS_H

#include "check/order.h"
#include "check/packet.h"

enum access_trait {
    ACCESS_WRITES = 1 << 0,
    ACCESS_FETCHES = 1 << 1,
    ACCESS_IS_COMPLETE = 1 << 2,

    /* Of windows only. */
    ACCESS_IS_PASSIVE = 1 << 3,
    ACCESS_IS_LOCAL = 1 << 4, /* the buffer of an operation, in its own rank's window */
    ACCESS_IS_LOCKED = 1 << 5,
    ACCESS_IS_EXCLUSIVE = 1 << 6,
    ACCESS_HAS_FOUND = 1 << 7,
    ACCESS_HAS_LEFT = 1 << 8,
};

/* Plain data, but for the site. */
struct byte_access {
    int64_t first, end;
    const struct check_site *site;
    int32_t process;
    uint16_t traits;
    uint8_t before, after; /* enum order_deeds: of its process, since a barrier and until one */
    struct order_counts completed; /* only its own process reads this */

    uint8_t op, element; /* of an atomic operation; 0 in any other */

    /* Checksums of its first bytes in the window, as it found them and as it will leave them. */
    uint16_t sampled_bytes;
    uint32_t phase, found, left;
};

/* All zeros is an empty list. */
struct access_list {
    struct byte_access *items;
    size_t count, capacity;
};

/* Lengthens the last one instead, if this carries it on. */
void access_list_add(struct access_list *list, const struct byte_access *access);
void access_list_destroy(struct access_list *list);

/* Sorts the list, and visits pairs that overlap, of which at least one writes. Where many overlap,
 * it leaves out pairs that are like others, so the time is that of the sort. */
void access_list_visit_overlaps(struct access_list *list,
                                void (*visit)(void *state, const struct byte_access *one,
                                              const struct byte_access *other),
                                void *state);

/* Sends the list in packets like `model`, and returns how many. It reorders the list. */
int access_list_send(struct access_list *list, struct check_packet model);

/* Adds those of such a packet. False if it is malformed. */
bool access_list_receive(struct access_list *list, const struct check_packet *packet);

uint32_t access_checksum(const void *data, size_t bytes);

#endif
