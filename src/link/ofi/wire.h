/* What crosses the network, and the check that everything from the network must pass.
 *
 * A frame is one libfabric message: a header, then any number of records. A record is the first 32
 * bytes of a `struct packet`, then the payload, padded to 8 bytes. A frame with no records only
 * acknowledges, and takes no sequence number. All hosts of a job have the same byte order. */
#ifndef LINK_OFI_WIRE_H
#define LINK_OFI_WIRE_H

#include "link/link.h"

enum {
    WIRE_VERSION = 2,
    WIRE_FRAME_BYTES = 64 * 1024,
    WIRE_PAYLOAD_BYTES = 60 * 1024,
    WIRE_RECORD_HEADER_BYTES = offsetof(struct packet, inline_payload),
};

/* Random. A process publishes its own through the launcher, so only its job knows it. */
struct wire_key {
    uint64_t words[2];
};

struct wire_header {
    struct wire_key key;   /* the receiver's */
    uint64_t sequence;     /* frames that the sender has sent this receiver before this one */
    uint64_t acknowledged; /* frames from this receiver that the sender has consumed */
    int32_t from;
    uint32_t bytes; /* of the frame, this header included */
};

enum wire_verdict { WIRE_VALID, WIRE_STRANGER, WIRE_MALFORMED };

/* Checks the `bytes` at `frame`, which is aligned to 8. In a valid frame the sender is below
 * `process_count`, and the records fill the frame exactly. */
enum wire_verdict wire_check(const void *frame, size_t bytes, const struct wire_key *key,
                             int process_count);

static inline size_t wire_record_bytes(size_t payload_bytes)
{
    return WIRE_RECORD_HEADER_BYTES + round_up(payload_bytes, 8);
}

#endif
