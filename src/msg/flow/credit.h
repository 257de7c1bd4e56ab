/* The receiver's accounts, which keep its memory for unreceived messages within the budget.
 *
 * A peer's use is the memory that its messages hold, plus the credit that it has not spent. Every
 * peer may use a small reserve, which it starts with as credit. The rest of the budget is one pool,
 * of which a peer may book no more than it leaves free, as in a network switch: one flooder gets
 * half, two get a third each, and a newcomer always finds room. Unspent credit is held to half the
 * pool, and is recalled from idle peers when others want it.
 *
 * The accounts are settled lazily, mostly at a review (review.h). Only credit.c writes them. */
#ifndef MSG_FLOW_CREDIT_H
#define MSG_FLOW_CREDIT_H

#include "msg/core/channel.h"
#include "msg/core/usage.h"
#include "spill/heap.h"

/* No payload above this is sent unasked, whatever the settings. */
#define EAGER_CEILING_BYTES (64 * MIB)

struct credit_pool {
    int64_t reserve_bytes;   /* for each peer of the own job */
    int64_t overdraft_bytes; /* beside that, for the envelopes of sends that are left to fetch */
    int64_t budget_bytes, pool_bytes, booked_bytes, lent_bytes;
    struct list borrowers; /* accounts that have booked some of the pool */
    struct list stuck; /* accounts whose peer waits for credit, or for a payload to be fetched */
    int borrower_count, starved_count;
    bool short_of_room;
    struct spill *spill;
    const struct total_usage *usage;
};

struct credit_account {
    uint64_t charged_bytes, review_at_charged;
    struct credit_pool *pool;
    struct channel *channel;
    struct peer_usage *usage;
    struct credit_limits limits;
    uint64_t unpaid_envelopes, envelope_batch;
    int64_t reserve_bytes, window_bytes, booked_bytes, lent_bytes;
    uint64_t charged_at_sweep;
    bool recalled;               /* since its last grant */
    struct list borrower, stuck; /* in the pool's lists */

    /* While the peer is known to wait for credit. */
    int64_t starved_for_bytes;                           /* otherwise 0 */
    uint64_t starved_order;                              /* its place among the arrivals */
    uint64_t backlogged_contexts[BACKLOG_CONTEXT_LIMIT]; /* as in its notice; 0 ends them */
};

void credit_pool_init(struct credit_pool *pool, size_t budget_bytes, int peer_count,
                      struct spill *spill, const struct total_usage *usage);
void credit_account_init(struct credit_account *account, struct credit_pool *pool,
                         struct channel *channel, struct peer_usage *usage, bool is_joined);

/* The peer must hold no memory. */
void credit_account_close(struct credit_account *account);

/* A message that a receiver could seldom afford is better announced at once. */
static inline size_t credit_eager_limit(const struct credit_pool *pool, const struct route *route)
{
    return MIN(route->eager_limit_bytes, MIN((size_t)pool->pool_bytes / 8, EAGER_CEILING_BYTES));
}

static inline int64_t credit_outstanding(const struct credit_account *account)
{
    return (int64_t)(account->limits.bytes - account->charged_bytes);
}

/* For each arrival, once it has been matched or kept. Returns whether a review is due. */
static ALWAYS_INLINE bool credit_charge(struct credit_account *account, unsigned flags,
                                        size_t payload_bytes)
{
    bool unpaid = flags & FLAG_UNPAID;
    if (UNLIKELY(unpaid))
        account->unpaid_envelopes++;
    else
        account->charged_bytes += MESSAGE_COST_BYTES + payload_bytes;
    return UNLIKELY(unpaid || account->charged_bytes >= account->review_at_charged);
}

static inline void credit_review_at_next_charge(struct credit_account *account)
{
    account->review_at_charged = 0;
}

/* Books the peer's present use against the pool. */
void credit_settle(struct credit_account *account);

/* How much more the peer may use: by its fair share; without taking the last eighth of the pool,
 * which is kept for moving messages through; and at all. */
int64_t credit_fair_room(struct credit_account *account);
bool credit_memory_has_room(struct credit_account *account, size_t bytes);
int64_t credit_any_room(struct credit_account *account);

void credit_grant(struct credit_account *account, int64_t bytes);

/* Lets a peer that is out of credit send a batch of envelopes. False if they could not be kept. */
bool credit_allow_envelopes(struct credit_account *account);

/* Starts a review. Returns the least that is worth granting: a batch, unless it is `urgent`. */
int64_t credit_begin_review(struct credit_account *account, bool urgent);

/* The credit rule: tops up the peer's window from its fair share. Returns whether it granted. */
bool credit_top_up(struct credit_account *account, int64_t least_bytes);

/* What would fill the peer's window, as far as the limit on unspent credit allows. */
int64_t credit_wanted_bytes(struct credit_account *account);

/* Call when the peer's count of absent payloads has changed. */
void credit_note_if_stuck(struct credit_account *account);

/* Recalls idle credit, if some peer has lately been short of it. */
void credit_sweep(struct credit_pool *pool);

/* The same at once, for all that is lent. */
void credit_recall_all(struct credit_pool *pool);

/* Moves the first stuck account to the end, and returns it. There must be one. */
struct credit_account *credit_rotate_stuck(struct credit_pool *pool);

enum credit_news { CREDIT_MALFORMED, CREDIT_UNCHANGED, CREDIT_TO_REVIEW };

enum credit_news credit_on_backlog(struct credit_account *account, struct packet_view view);
enum credit_news credit_on_return(struct credit_account *account, struct packet_view view);

#endif
