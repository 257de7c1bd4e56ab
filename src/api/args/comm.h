/* Arguments that are communicators, ranks and tags. */
#ifndef API_ARGS_COMM_H
#define API_ARGS_COMM_H

#include "api/call/call.h"
#include "check/collective.h"
#include "comm/comm.h"

COLD struct comm *arg_comm_refuse(struct call *call, MPI_Comm handle);
COLD struct envelope arg_envelope_unusual(struct call *call, const struct comm *comm, int rank,
                                          int tag, bool is_source);

/* Holds the communicator, and makes its error handler the call's, unless the call has one. */
void call_hold_comm(struct call *call, struct comm *comm);

/* Holds the communicator whose error handler is the call's, if that is a communicator's. */
void call_hold_scope(struct call *call);

/* For the first object that a call names: makes its error handler the call's. Never NULL: a bad
 * handle gives a communicator with no members or contexts.
 *
 * An ungated call is the only one running, so it does without the hold, and stays short. If it
 * runs a callback, it must call call_hold_scope() first. */
static ALWAYS_INLINE struct comm *arg_comm(struct call *call, MPI_Comm handle)
{
    struct comm *comm = comm_at(comm_index(handle));
    if (UNLIKELY(!comm))
        return arg_comm_refuse(call, handle);
    if (call->gated && comm->scope.index > COMM_SELF_INDEX)
        call_hold_comm(call, comm);
    else
        call->scope = &comm->scope;
    return comm;
}

/* The same for a call that may have its error handler already. So are all that follow. */
struct comm *arg_further_comm(struct call *call, MPI_Comm handle);

/* For calls that only touch local state: also accepts one that MPI_Comm_idup() is still making. */
struct comm *arg_comm_at_any_stage(struct call *call, MPI_Comm handle);

struct comm *arg_intracomm(struct call *call, MPI_Comm handle);
struct comm *arg_intercomm(struct call *call, MPI_Comm handle);

/* Accepts MPI_PROC_NULL. */
static ALWAYS_INLINE struct envelope arg_destination(struct call *call, const struct comm *comm,
                                                     int dest, int tag)
{
    if (LIKELY((unsigned)dest < (unsigned)comm->peer_count && tag >= 0))
        return (struct envelope){comm->context, dest, tag};
    if (dest == MPI_PROC_NULL && tag >= 0)
        return (struct envelope){comm->context, RANK_NONE, tag};
    return arg_envelope_unusual(call, comm, dest, tag, false);
}

/* Accepts MPI_PROC_NULL, MPI_ANY_SOURCE and MPI_ANY_TAG. */
static ALWAYS_INLINE struct envelope arg_source(struct call *call, const struct comm *comm,
                                                int source, int tag)
{
    struct envelope from = {comm->context, rank_from_abi(source), tag_from_abi(tag)};
    bool is_rank = (unsigned)source < (unsigned)comm->peer_count;
    if (LIKELY((is_rank || source == MPI_ANY_SOURCE || source == MPI_PROC_NULL) &&
               from.tag != UNDEFINED))
        return from;
    return arg_envelope_unusual(call, comm, source, tag, true);
}

COLD int arg_root_refuse(struct call *call, const struct comm *comm, int root);

/* On an intercommunicator, MPI_ROOT gives RANK_ROOT and MPI_PROC_NULL gives RANK_NONE. */
static inline int arg_root(struct call *call, const struct comm *comm, int root)
{
    if (LIKELY((unsigned)root < (unsigned)comm->peer_count))
        return root;
    if (comm->is_inter && (root == MPI_ROOT || root == MPI_PROC_NULL))
        return rank_from_abi(root);
    return arg_root_refuse(call, comm, root);
}

/* A rank from 0 to `size` - 1, and no special one. */
void arg_rank(struct call *call, int rank, int size, const char *name);

/* A tag that is no wildcard. */
void arg_tag(struct call *call, int tag);

/* Where a new communicator's handle goes. It is MPI_COMM_NULL until comm_hand_out(). */
void arg_new_comm(struct call *call, MPI_Comm *handle);

/* Tells --check of a collective call that makes an object, unless the call has failed. */
static inline void check_constructor(const struct call *call, struct comm *parent,
                                     const struct collective_call *collective)
{
    if (call_is_checked(call) && call_ok(call))
        check_collective_call(parent, collective);
}

/* Accepts NULL, and finishes the call. */
int comm_hand_out(struct call *call, const struct comm *comm, MPI_Comm *handle);

#endif
