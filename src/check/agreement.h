/* Whether the ranks of a communicator agree on each collective call.
 *
 * The calls on a communicator are numbered. For each, a rank sends its claim to its parent in a
 * tree once its children have sent theirs, and the parent compares it with its own. The word that
 * all have entered then comes back down, and ends the holds. Where the data differs from pair to
 * pair, the sender of a block also tells its receiver. Nothing here waits. */
#ifndef CHECK_AGREEMENT_H
#define CHECK_AGREEMENT_H

#include "check/fingerprint.h"
#include "check/hold.h"
#include "comm/comm.h"

enum claim_flag {
    CLAIM_HAS_DATA = 1 << 0,
    CLAIM_IN_PLACE = 1 << 1,     /* in a call where all must be, or none */
    CLAIM_SUMS = 1 << 2,         /* the digests need not be equal, but must add up to 0 */
    CLAIM_SECOND_GROUP = 1 << 3, /* agreement.c sets it; digests are compared within a group */
};

enum { CLAIM_COMMUTATIVE_OP = 254, CLAIM_ORDERED_OP };

/* What one rank says of a call. Whatever is 0 or UNDEFINED there is not compared. */
struct collective_claim {
    struct fingerprint print; /* that all must have */
    uint32_t operation;       /* equal for calls that match */
    int32_t root;             /* as a process */
    uint32_t digest;          /* of other arguments that must be equal */
    uint8_t op, flags;
};

/* A block that this rank sends or receives. Both sides give the same `edge`, which tells those of
 * one pair apart. */
struct block_claim {
    struct fingerprint print;
    int32_t process, edge;
};

struct agreement;

/* NULL if the communicator has no other member, or reaches another job. `digested` says what the
 * digest is of, and is static. The blocks are those that this rank receives, and are freed. */
struct agreement *agreement_enter(struct comm *comm, struct check_site *site,
                                  const struct collective_claim *claim, const char *digested,
                                  struct block_claim *blocks, int block_count);

void agreement_send_block(const struct agreement *agreement, const struct block_claim *block);

/* Puts the hold in force until all have entered, if they have not and it is due. Returns whether.
 * Only its on_release() is needed. */
bool agreement_hold(struct agreement *agreement, struct hold *hold);

/* Ends the caller's part. Accepts NULL. */
void agreement_leave(struct agreement *agreement);

/* Tells of data whose sender and receiver disagree, if they do. */
void agreement_compare_data(int sender, const struct check_site *sent_at,
                            const struct fingerprint *sent, const struct check_site *site,
                            const struct fingerprint *received);

void agreements_start(void);
void agreements_stop(void);

#endif
