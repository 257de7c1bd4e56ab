/* The commonest point-to-point calls, a few predefined elements to or from a named rank, go round
 * the general path. A shortcut either does the whole call or changes nothing, and so has no errors:
 * all else, mistakes included, is left to the general path. */
#ifndef API_P2P_SHORTCUT_H
#define API_P2P_SHORTCUT_H

#include "api/args/request.h"
#include "api/args/type.h"
#include "comm/comm.h"
#include "link/link.h"

static ALWAYS_INLINE bool shortcut_envelope(int rank, int tag, MPI_Comm handle,
                                            struct envelope *envelope)
{
    const struct comm *comm = comm_at(comm_index(handle));
    if (UNLIKELY(!comm || (unsigned)rank >= (unsigned)comm->peer_count || tag < 0))
        return false;
    *envelope = (struct envelope){comm->context, rank, tag};
    return true;
}

static ALWAYS_INLINE bool shortcut_send(struct origin origin, const void *buf, int count,
                                        MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                                        void (*follow_up)(struct msg *msg))
{
    struct buffer data;
    struct envelope to;
    struct shortcut shortcut;
    if (!buffer_is_basic(buf, count, type, PACKET_INLINE_BYTES, &data) ||
        !shortcut_begin(&shortcut, origin))
        return false;
    bool is_sent = shortcut_envelope(dest, tag, comm, &to) && msg_send_short(&to, &data);
    if (LIKELY(is_sent))
        follow_up(process_msg);
    shortcut_end(shortcut);
    return is_sent;
}

static ALWAYS_INLINE bool shortcut_receive(struct origin origin, void *buf, int count,
                                           MPI_Datatype type, int source, int tag, MPI_Comm comm,
                                           MPI_Status *status)
{
    struct buffer data;
    struct envelope from;
    struct shortcut shortcut;
    if (!buffer_is_basic(buf, count, type, PACKET_INLINE_BYTES, &data) ||
        UNLIKELY(!status && status != MPI_STATUS_IGNORE) || !shortcut_begin(&shortcut, origin))
        return false;
    bool is_received =
        shortcut_envelope(source, tag, comm, &from) && msg_receive_short(&from, &data);
    shortcut_end(shortcut);
    if (LIKELY(is_received))
        status_from_outcome(status,
                            &(struct outcome){.source = source, .tag = tag, .bytes = data.bytes});
    return is_received;
}

static ALWAYS_INLINE bool shortcut_post(struct origin origin, void *buf, int count,
                                        MPI_Datatype type, int source, int tag, MPI_Comm comm,
                                        MPI_Request *handle)
{
    struct buffer data;
    struct envelope from;
    struct shortcut shortcut;
    if (UNLIKELY(!handle) ||
        !buffer_is_basic(buf, count, type, BACKGROUND_LEAST_BYTES - 1, &data) ||
        !shortcut_begin(&shortcut, origin))
        return false;
    const struct request *request =
        shortcut_envelope(source, tag, comm, &from) ? msg_post_receive(&from, &data) : NULL;
    if (LIKELY(request))
        *handle = request_hand_out(request);
    shortcut_end(shortcut);
    return request;
}

#endif
