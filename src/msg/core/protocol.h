/* The packets that two engines exchange.
 *
 * A message takes its place in order exactly once, with an EAGER or RTS packet. The sender
 * pays for that out of its credit, unless the receiver has asked for envelopes. No other packet
 * needs credit, and the receiver never leaves one in the link, so none waits behind a flood. */
#ifndef MSG_CORE_PROTOCOL_H
#define MSG_CORE_PROTOCOL_H

#include "link/link.h"

/* `id` names a send. */
enum packet_kind {
    PACKET_EAGER = PACKET_KIND_LINK + 1, /* a whole message */
    PACKET_RTS,                          /* ready to send, an envelope: struct rts */
    PACKET_CTS,                          /* clear to send part of a payload: struct cts */
    PACKET_DATA,                         /* the next bytes of the oldest unanswered CTS */
    PACKET_FOLLOWING_DATA,               /* the next bytes after an RTS with FLAG_FOLLOWS */
    PACKET_CUT,                          /* the rest of that must be asked for: struct rts */
    PACKET_COPIED,                       /* put() or get() has met the oldest unanswered CTS */
    PACKET_FIN,                          /* the send is matched, or needed no longer */

    PACKET_CREDIT,  /* struct credit_limits */
    PACKET_BACKLOG, /* the sender is out of credit: struct backlog_notice */
    PACKET_RECALL,  /* asks for idle credit back */
    PACKET_RETURN,  /* gives it back: a uint64_t of bytes */
    PACKET_RELIEF, /* yours go to disk, with FLAG_YES of proven need: a uint64_t of bytes unreceived
                    */

    PACKET_CANCEL,        /* drop this synchronous send, unless it is matched */
    PACKET_DROPPED,       /* it is gone, unmatched */
    PACKET_CANCEL_ASK,    /* may this announced standard send be cancelled? */
    PACKET_CANCEL_ANSWER, /* with FLAG_YES, the message is held for a decision */
    PACKET_CANCEL_DECISION,

    PACKET_CHECK, /* between the checks of --check */

    /* These come last. They are not counted among the packets in flight. */
    PACKET_QUERY, /* `id` is an enum query_kind */
    PACKET_ANSWER,
    PACKET_NOTE,    /* between platforms */
    PACKET_PARTING, /* between jobs: see msg/joined.c */
    PACKET_RELAY,   /* a query or an answer along a tree: see msg/detect/relay.c */
    PACKET_KIND_END,
};

enum {
    FLAG_SYNCHRONOUS = 1 << 0, /* the send is over only when it is matched */
    FLAG_FOLLOWS = 1 << 1,     /* the payload follows unasked */
    FLAG_UNPAID = 1 << 2,      /* sent without credit, because envelopes were asked for */
    FLAG_BLOCKING = 1 << 3,    /* the sender is waiting, and can help with the copy */
    FLAG_OCCUPIED = 1 << 4,    /* with that: but it has other data to copy meanwhile */
    FLAG_LAST = 1 << 4,        /* on CTS: nothing more will be asked of this send */
    FLAG_PUT = 1 << 5,         /* on CTS: the region is valid */
    FLAG_OVERTAKEN = 1 << 4,   /* on FIN: get() has met the CTS, so write no more for it */
    FLAG_YES = 1 << 6,
};

/* What a message costs beside its payload: its record, the allocator's overhead, and its entries in
 * the matching indexes. */
enum { MESSAGE_COST_BYTES = 256 };

struct rts {
    uint64_t bytes;
    uint64_t address;       /* of the payload; 0 unless it lies in one piece */
    uint64_t guard_address; /* of a word that is not 0 for as long as `address` is good */
};

struct cts {
    uint64_t first_byte, end_byte;
    struct region region;
};

/* All count from the start of the job. */
struct credit_limits {
    uint64_t serial;
    uint64_t bytes;
    uint64_t unpaid_envelopes;
};

/* Contexts in a backlog have names that are not 0. The last stands for all others, if it has to. */
enum { BACKLOG_CONTEXT_LIMIT = 4 };
#define BACKLOG_ANY_CONTEXT UINT64_MAX

static inline uint64_t backlog_context_name(uint64_t context_id)
{
    return context_id + 1;
}

static inline uint64_t backlog_context_id(uint64_t name)
{
    return name - 1;
}

struct backlog_notice {
    uint64_t seen_serial, seen_bytes;         /* of the sender's struct credit_limits */
    uint64_t cost_bytes;                      /* of the message that waits first */
    uint64_t contexts[BACKLOG_CONTEXT_LIMIT]; /* of all that wait; the packet may end early */
};

#endif
