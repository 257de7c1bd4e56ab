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

/* In place of control_send(), for an answer that has a record, and for any query. A query's payload
 * is a piece of a bitmap, or nothing, and its tag is where that piece begins, in bytes. */
void translate_send(const struct platform *platform, struct channel *channel,
                    struct control_packet *control);

struct translation {
    struct packet packet;
    struct wait_record record;
};

/* Points `view` at `room`, if the answer has to be translated. False if it is malformed. */
bool translate_answer(const struct platform *platform, struct packet_view *view,
                      struct translation *room);

/* The length of a query's piece of a bitmap; negative if the query is malformed. */
int translate_piece_bytes(struct packet_view query);

/* Adds the members of that piece to a bitmap in this process's numbers. */
void translate_add_piece(const struct platform *platform, struct packet_view query,
                         unsigned char *bitmap, size_t bitmap_bytes);

/* Whether the sender of that packet can ask whomever this process can. */
bool translate_has_same_reach(const struct platform *platform, const struct packet *packet);

#endif
