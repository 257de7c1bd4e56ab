/* What the entry points of collectives share: their form, their buffers, and their ending.
 *
 * Each collective has one static function that checks its arguments, and six entry points that call
 * it: blocking, nonblocking and persistent, with int counts and with large ones. */
#ifndef API_ARGS_COLLECTIVE_H
#define API_ARGS_COLLECTIVE_H

#include "api/args/comm.h"
#include "api/args/type.h"
#include "coll/collective.h"

/* NULL stands for the blocking form. */
struct collective_form {
    MPI_Request *request;
    bool is_persistent;
    MPI_Info info;
};

#define BLOCKING ((const struct collective_form *)NULL)
#define NONBLOCKING(request) (&(struct collective_form){(request), false, MPI_INFO_NULL})
#define PERSISTENT(info, request) (&(struct collective_form){(request), true, (info)})

/* Unless the call has failed, runs the collective or makes its request. Then finishes the call.
 * Under --check, its blocks must be those of a `struct collective_side`. */
int collective_finish(struct call *call, struct comm *comm, const struct collective *collective,
                      const struct collective_form *form);

/* An array of counts or displacements, of whichever integer type the entry point has. */
struct integer_array {
    const void *array;
    bool is_wide;
};

#define INTEGERS(array) ((struct integer_array){(array), sizeof *(array) == sizeof(int64_t)})

static inline MPI_Count integers_at(struct integer_array integers, int index)
{
    if (!integers.is_wide)
        return ((const int *)integers.array)[index];
    int64_t value;
    memcpy(&value, (const char *)integers.array + index * sizeof value, sizeof value);
    return value;
}

/* One side of a collective, as the program gave it. */
struct collective_side {
    enum { SIDE_ONE, SIDE_EVEN, SIDE_VARYING, SIDE_TYPED } shape;
    const void *buf;
    MPI_Count count;
    MPI_Datatype type;
    struct integer_array counts, displacements;
    const MPI_Datatype *types;

    /* Set by arg_side(). */
    struct datatype *datatype;
    struct blocks blocks;
};

/* One block, the same for every peer. */
#define ONE(buf_, count_, type_)                                                                   \
    (&(struct collective_side){                                                                    \
        .shape = SIDE_ONE, .buf = (buf_), .count = (count_), .type = (type_)})

/* A block for each peer, one after another. */
#define EVEN(buf_, count_, type_)                                                                  \
    (&(struct collective_side){                                                                    \
        .shape = SIDE_EVEN, .buf = (buf_), .count = (count_), .type = (type_)})

/* Displacements count elements. */
#define VARYING(buf_, counts_, displacements_, type_)                                              \
    (&(struct collective_side){.shape = SIDE_VARYING,                                              \
                               .buf = (buf_),                                                      \
                               .type = (type_),                                                    \
                               .counts = INTEGERS(counts_),                                        \
                               .displacements = INTEGERS(displacements_)})

/* Displacements count bytes. */
#define TYPED(buf_, counts_, displacements_, types_)                                               \
    (&(struct collective_side){.shape = SIDE_TYPED,                                                \
                               .buf = (buf_),                                                      \
                               .counts = INTEGERS(counts_),                                        \
                               .displacements = INTEGERS(displacements_),                          \
                               .types = (types_)})

/* Checks the side's blocks for `peer_count` peers. The result lives in `side`. */
const struct blocks *arg_side(struct call *call, struct collective_side *side, int peer_count);

/* The same, but gives NULL for MPI_IN_PLACE, which only an intracommunicator allows. */
static inline const struct blocks *arg_side_or_in_place(struct call *call, const struct comm *comm,
                                                        struct collective_side *side)
{
    if (side->buf == MPI_IN_PLACE && !comm->is_inter)
        return NULL;
    return arg_side(call, side, comm->peer_count);
}

/* Fails the call if a rank would receive into the block that it sends. Either may be NULL. */
void arg_sides_apart(struct call *call, const struct blocks *outgoing,
                     const struct blocks *incoming, int rank);

COLD void call_fail_aliased(struct call *call);

/* Whether this rank is the root, given what arg_root() made of the argument. */
static inline bool comm_is_root(const struct comm *comm, int root)
{
    return root == (comm->is_inter ? RANK_ROOT : comm->rank);
}

#endif
