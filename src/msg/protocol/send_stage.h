/* The stages of a send that has a request. */
#ifndef MSG_PROTOCOL_SEND_STAGE_H
#define MSG_PROTOCOL_SEND_STAGE_H

#include "msg/core/request_state.h"

enum send_stage {
    SEND_OVER,
    SEND_QUEUED,    /* in the backlog */
    SEND_FOLLOWING, /* first in the backlog, with part of its payload written */
    SEND_RUN,       /* in the backlog, standing for sends that wait in the spill */
    SEND_WAITING,
    SEND_PULLED,
    SEND_OVERTAKEN, /* pulled, but the receiver has since copied the rest */
    SEND_TO_PUT,    /* pulled, with a region in `send.region` */
    SEND_PUTTING,   /* and with the link's token in `send.token` */
    SEND_UNFLUSHED, /* all written, but the link has yet to send it or to give the buffer back */
};

static inline void send_init(struct request *send, int process, int rank, int tag, unsigned flags)
{
    send->id = send->index;
    send->process = process;
    send->tag = tag;
    send->send.rank = rank;
    send->send.stage = SEND_QUEUED;
    send->send.flags = (uint8_t)flags;
    send->send.guard = 1;
    send->send.left = send->send.has_lent = send->send.cancelling = send->send.dropped = false;
}

#endif
