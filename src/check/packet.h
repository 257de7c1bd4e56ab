/* What the checks of two ranks tell each other. These packets need no credit and no receive, and
 * keep their order among themselves. One may overtake a message, or be overtaken if the link is
 * full. Sending never waits: what does not fit is queued until the receiver makes an MPI call.
 * Deadlock detection counts them as in flight. */
#ifndef CHECK_PACKET_H
#define CHECK_PACKET_H

#include "base/rank_map.h"
#include "check/site.h"
#include "job/job.h"

/* A body of up to 32 bytes makes a packet of one cache line. */
enum { CHECK_BODY_LIMIT_BYTES = 4000 };

enum check_topic {
    TOPIC_SITE,
    TOPIC_SENT,
    TOPIC_MATCHED,
    TOPIC_CANCELLED,
    TOPIC_COLLECTIVE,
    TOPIC_BLOCK,
    TOPIC_ALL_ENTERED,
    TOPIC_STUCK,
    TOPIC_STUCK_AT,
    TOPIC_RELEASE,
    TOPIC_WINDOW,
    TOPIC_FILE,
    TOPIC_COUNT,
};

struct check_packet {
    int process; /* whom it is for, or from; it may be this one */
    enum check_topic topic;
    uint64_t context; /* these two mean what the topic likes */
    int tag;
    const struct check_site
        *site;        /* optional; the sender's own, of which the receiver has a copy */
    const void *body; /* on arrival, not aligned, and gone after the handler */
    size_t bytes;
};

/* Another job may not be checked, so its processes are told nothing. */
static inline bool check_covers(int process)
{
    return process >= 0 && process < job.size;
}

bool check_covers_all(const struct rank_map *processes);

void check_packet_send(const struct check_packet *packet);

/* A handler may send packets, complete requests and tell findings, but must not wait. False means
 * that the packet is malformed. Set it from check_start(). */
void check_packet_listen(enum check_topic topic, bool (*handler)(const struct check_packet *));

void check_packets_start(void);
void check_packets_stop(void);

#endif
