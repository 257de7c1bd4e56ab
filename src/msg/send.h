/* Starting a send. A short one goes straight into the link, and any other to protocol/send_queue.h.
 */
#ifndef MSG_SEND_H
#define MSG_SEND_H

#include "msg/core/request_state.h"
#include "msg/engine/context.h"

enum send_mode {
    SEND_STANDARD,
    SEND_SYNCHRONOUS,
    SEND_ATTENDED,   /* standard, and the caller stays in MPI until it is over */
    SEND_OVERLAPPED, /* the same, but it sends, receives or copies something else meanwhile */
    SEND_BUFFERED,   /* standard, but the program asked for buffering: strict mode allows it */
};

void msg_send(const struct envelope *to, const struct buffer *data, enum send_mode mode);

/* A standard send to a rank, of plain data that fits in the packet, with no progress and no entry
 * in the profile. If it cannot go at once on a private ring, this does nothing and gives false. */
bool msg_send_short(const struct envelope *to, const struct buffer *data);

/* The library's own standard send, for a caller that will make progress before it relies on the
 * message having left. Many can then share a transmission, even while receives are posted. */
void msg_send_in_batch(const struct envelope *to, const struct buffer *data);

/* Never waits. The request may be complete already, and may be the shared REQUEST_SENT_INDEX. */
struct request *msg_start_send(const struct envelope *to, const struct buffer *data,
                               enum send_mode mode);

/* For msg/. */
extern const struct request_kind send_kind;

/* To the other's on_note(). It never fails or waits, and does not count as the job's activity. */
void msg_send_note(struct msg *msg, int process, const void *note, size_t bytes);

#endif
