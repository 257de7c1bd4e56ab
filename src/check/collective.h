/* Collectives under --check: what each rank claims of one, the buffers that it uses, and its hold.
 */
#ifndef CHECK_COLLECTIVE_H
#define CHECK_COLLECTIVE_H

#include "check/array.h"
#include "coll/collective.h"
#include "comm/comm.h"

/* What the program gave for a block of either side, unless the collective is a reduction. */
typedef struct typed_array block_reader(const struct blocks *blocks, int index);

/* In place of collective_run(), and of collective_start() or collective_prepare(). */
enum error check_collective_run(struct comm *comm, const struct collective *collective,
                                block_reader *read_block);
struct request *check_collective_request(struct comm *comm, const struct collective *collective,
                                         block_reader *read_block, enum schedule_form form);

/* Any other call that is collective over a communicator, such as one that makes another. */
struct collective_call {
    const char *name;     /* equal for calls that match */
    bool is_local;        /* it must not wait for the others */
    const int *leader;    /* if set, a rank that all must give */
    const char *digested; /* if set, the arguments that all of a group must give, in words */
    uint32_t digest;
    bool digests_cancel; /* they add up to 0 instead */
};

/* Call it first. It does nothing unless the job is checked. */
void check_collective_call(struct comm *comm, const struct collective_call *call);

/* Adds numbers to a digest, or with `as_flags`, only whether each is 0. */
uint32_t digest_add(uint32_t digest, const int *numbers, int count, bool as_flags);

/* Those of all ranks cancel if each edge has both its ends. */
uint32_t digest_of_edges(int rank, const struct neighbours *neighbours);

/* These cancel if all members of a group give that group. `rank` is this one's in it, if any. */
uint32_t digest_of_group(const struct rank_map *group, int rank);

#endif
