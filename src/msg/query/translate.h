/* Queries and answers between processes that number the others differently.
 *
 * A process that is connected to other jobs puts a list of its blocks of indices before each bitmap
 * and wait record, and the receiver turns those into its own numbers. A wait for a process that the
 * receiver cannot ask is one that may end at any time. */
#ifndef MSG_QUERY_TRANSLATE_H
#define MSG_QUERY_TRANSLATE_H

#include "msg/core/channel.h"
#include "msg/core/platform.h"
#include "stall/record.h"

/* The most that a bitmap of processes may have. */
enum { BITMAP_LIMIT_BYTES = 4096 };

/* In place of control_send(), for a packet whose payload, if any, is one of those two. */
void translate_send(const struct platform *platform, struct channel *channel,
                    struct control_packet *control);

struct translation {
    struct packet packet;
    union {
        struct wait_record record;
        unsigned char bitmap[BITMAP_LIMIT_BYTES];
    };
};

/* Points `view` at `room`, if the packet has to be translated. False if it is malformed. */
bool translate_receive(const struct platform *platform, struct packet_view *view,
                       struct translation *room);

/* Whether the sender of that packet can ask whomever this process can. */
bool translate_has_same_reach(const struct platform *platform, const struct packet *packet);

#endif
