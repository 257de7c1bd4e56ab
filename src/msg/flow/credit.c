#include "msg/flow/credit.h"

enum {
    LEAST_RESERVE_BYTES = 2 * MESSAGE_COST_BYTES,
    GREATEST_RESERVE_BYTES = 128 * KIB,
    JOINED_RESERVE_BYTES = 8 * KIB, /* another job has its own size, and perhaps its own budget */
    FIRST_ENVELOPE_BATCH = 16,
    SHORT_MESSAGE_COST_BYTES = MESSAGE_COST_BYTES + MESSAGE_COST_BYTES / 4,
};

void credit_pool_init(struct credit_pool *pool, size_t budget_bytes, int peer_count,
                      struct spill *spill, const struct total_usage *usage)
{
    int64_t budget = (int64_t)MIN(budget_bytes, INT64_MAX / 4);
    int64_t peers = peer_count;
    *pool = (struct credit_pool){.budget_bytes = budget, .spill = spill, .usage = usage};
    pool->reserve_bytes = MAX(MIN(budget / 4 / peers, GREATEST_RESERVE_BYTES), LEAST_RESERVE_BYTES);
    pool->overdraft_bytes = pool->reserve_bytes / 8;
    /* What the reserves and the spill's cache need beyond these shares is the fixed cost. */
    pool->pool_bytes = budget - MIN(pool->reserve_bytes * peers, budget / 4) * 9 / 8 -
                       MIN((int64_t)spill_cache_bytes(spill), budget / 16);
    list_init(&pool->borrowers);
    list_init(&pool->stuck);
}

static int64_t batch_bytes(const struct credit_account *account)
{
    return account->window_bytes / 4;
}

void credit_account_init(struct credit_account *account, struct credit_pool *pool,
                         struct channel *channel, struct peer_usage *usage, bool is_joined)
{
    /* Both sides work out the first grant for themselves, so first contact needs no handshake. */
    int64_t reserve_bytes = is_joined ? JOINED_RESERVE_BYTES : pool->reserve_bytes;
    *account = (struct credit_account){.review_at_charged = (uint64_t)reserve_bytes / 2,
                                       pool,
                                       channel,
                                       usage,
                                       .limits.bytes = (uint64_t)reserve_bytes,
                                       .reserve_bytes = reserve_bytes,
                                       .window_bytes = reserve_bytes};
    usage->release_before_notice_bytes = batch_bytes(account);
    list_init(&account->borrower);
    list_init(&account->stuck);
}

/* Accounts. */

static int64_t use_of(const struct credit_account *account)
{
    return account->usage->held_bytes + MAX(credit_outstanding(account), 0);
}

void credit_settle(struct credit_account *account)
{
    struct credit_pool *pool = account->pool;
    int64_t booked = MAX(use_of(account) - account->reserve_bytes, 0);
    int64_t lent = MAX(credit_outstanding(account) - account->reserve_bytes, 0);
    if (booked && !account->booked_bytes) {
        list_append(&pool->borrowers, &account->borrower);
        pool->borrower_count++;
    } else if (!booked && account->booked_bytes) {
        list_detach(&account->borrower);
        pool->borrower_count--;
    }
    pool->booked_bytes += booked - account->booked_bytes;
    pool->lent_bytes += lent - account->lent_bytes;
    account->booked_bytes = booked;
    account->lent_bytes = lent;
}

/* What is left of the peer's reserve, and of the pool after keeping `kept_bytes` free. */
static int64_t room_keeping(struct credit_account *account, int64_t kept_bytes)
{
    const struct credit_pool *pool = account->pool;
    credit_settle(account);
    return MAX(account->reserve_bytes - use_of(account), 0) +
           MAX(pool->pool_bytes - pool->booked_bytes - kept_bytes, 0);
}

int64_t credit_any_room(struct credit_account *account)
{
    return room_keeping(account, 0);
}

bool credit_memory_has_room(struct credit_account *account, size_t bytes)
{
    return bytes <= (size_t)room_keeping(account, account->pool->pool_bytes / 8);
}

int64_t credit_fair_room(struct credit_account *account)
{
    const struct credit_pool *pool = account->pool;
    credit_settle(account);
    return room_keeping(account,
                        (pool->pool_bytes - pool->booked_bytes + account->booked_bytes) / 2);
}

void credit_note_if_stuck(struct credit_account *account)
{
    bool stuck = account->starved_for_bytes || account->usage->absent_count;
    if (stuck && list_is_empty(&account->stuck))
        list_append(&account->pool->stuck, &account->stuck);
    else if (!stuck)
        list_detach(&account->stuck);
}

static void set_starved(struct credit_account *account, int64_t bytes)
{
    account->pool->starved_count += (bytes != 0) - (account->starved_for_bytes != 0);
    account->starved_for_bytes = bytes;
    account->usage->notice_when_empty = bytes != 0;
    credit_note_if_stuck(account);
}

void credit_account_close(struct credit_account *account)
{
    account->charged_bytes = account->limits.bytes;
    credit_settle(account);
    set_starved(account, 0);
}

/* Giving. A peer that is still stuck after any CREDIT packet says so again. */

static void send_limits(struct credit_account *account)
{
    set_starved(account, 0);
    account->limits.serial++;
    control_send(account->channel,
                 &(struct control_packet){PACKET_CREDIT, .payload = &account->limits,
                                          sizeof account->limits});
}

void credit_grant(struct credit_account *account, int64_t bytes)
{
    account->limits.bytes += (uint64_t)bytes;
    account->limits.unpaid_envelopes = account->unpaid_envelopes;
    account->review_at_charged =
        account->limits.bytes - (uint64_t)(credit_outstanding(account) / 2);
    account->envelope_batch = 0;
    account->recalled = false;
    credit_settle(account);
    send_limits(account);
}

bool credit_allow_envelopes(struct credit_account *account)
{
    /* Batches double, so that a receiver that wants the third message does not get a million. */

    uint64_t greatest = MAX((uint64_t)account->pool->pool_bytes / 64 / MESSAGE_COST_BYTES, 1);
    uint64_t batch = MIN(MAX(2 * account->envelope_batch, FIRST_ENVELOPE_BATCH), greatest);

    /* A short message takes little more room than its envelope, and a round trip to fetch later. */
    int64_t whole_bytes = (int64_t)batch * account->starved_for_bytes;
    if (account->starved_for_bytes <= SHORT_MESSAGE_COST_BYTES &&
        account->usage->absent_count == 0 && credit_memory_has_room(account, (size_t)whole_bytes)) {
        credit_grant(account, whole_bytes);
        account->envelope_batch = batch;
        return true;
    }
    while (!credit_memory_has_room(account, batch * MESSAGE_COST_BYTES) &&
           !spill_has_room(account->pool->spill, batch * MESSAGE_COST_BYTES)) {
        /* With no disk, the last of the pool may still hold the envelope that is wanted. */
        if (batch == 1 && credit_any_room(account) >= MESSAGE_COST_BYTES)
            break;
        if (batch == 1)
            return false;
        batch = 1;
    }
    account->envelope_batch = batch;
    account->limits.unpaid_envelopes = account->unpaid_envelopes + batch;
    send_limits(account);
    return true;
}

int64_t credit_wanted_bytes(struct credit_account *account)
{
    struct credit_pool *pool = account->pool;
    int64_t lendable = pool->pool_bytes / 2 - pool->lent_bytes + account->lent_bytes;
    int64_t window = MIN(account->window_bytes, account->reserve_bytes + MAX(lendable, 0));
    pool->short_of_room |= window < account->window_bytes;
    return MAX(window, account->starved_for_bytes) - credit_outstanding(account);
}

int64_t credit_begin_review(struct credit_account *account, bool urgent)
{
    account->usage->release_before_notice_bytes = batch_bytes(account);
    account->review_at_charged = UINT64_MAX;
    /* With nothing left to be received, nothing would ever make up a batch. */
    return urgent || account->usage->held_bytes == 0 ? 1 : batch_bytes(account);
}

static void widen_window(struct credit_account *account, int64_t least_bytes)
{
    const struct credit_pool *pool = account->pool;
    int64_t share = pool->pool_bytes / 2 / MAX(pool->borrower_count, 8);
    account->window_bytes =
        MIN(MAX(2 * account->window_bytes, least_bytes), account->reserve_bytes + share);
}

/* A grant to another host costs as much as a message does. So while memory is plentiful, a peer
 * whose messages are received as they come gets larger grants, and so fewer. */
static bool grants_are_too_frequent(const struct credit_account *account)
{
    const struct credit_pool *pool = account->pool;
    return account->channel->route->packs && account->usage->held_bytes == 0 &&
           pool->booked_bytes < pool->pool_bytes / 4;
}

bool credit_top_up(struct credit_account *account, int64_t least_bytes)
{
    int64_t room = credit_fair_room(account), wanted = credit_wanted_bytes(account);
    int64_t needed = account->starved_for_bytes - credit_outstanding(account);
    account->pool->short_of_room |= room < wanted;
    if (room < MAX(least_bytes, needed))
        return false;
    if (wanted < batch_bytes(account) && !account->starved_for_bytes) {
        account->review_at_charged = account->charged_bytes + (uint64_t)batch_bytes(account);
        return false;
    }
    if (grants_are_too_frequent(account))
        widen_window(account, 0);
    credit_grant(account, MAX(MIN(wanted, room), 0));
    return true;
}

struct credit_account *credit_rotate_stuck(struct credit_pool *pool)
{
    struct list *first = pool->stuck.next;
    list_remove(first);
    list_append(&pool->stuck, first);
    return CONTAINER_OF(first, struct credit_account, stuck);
}

enum credit_news credit_on_backlog(struct credit_account *account, struct packet_view view)
{
    struct backlog_notice notice = {0};
    memcpy(&notice, view.payload, MIN(view.packet->bytes, sizeof notice));
    const struct credit_pool *pool = account->pool;
    if (notice.cost_bytes == 0 || notice.cost_bytes > MESSAGE_COST_BYTES + EAGER_CEILING_BYTES)
        return CREDIT_MALFORMED;
    widen_window(account, 2 * (int64_t)notice.cost_bytes);

    if (notice.seen_serial != account->limits.serial)
        return CREDIT_UNCHANGED; /* it crossed a grant */
    /* These differ only at the start, if the two ranks were given different budgets. */
    account->limits.bytes = notice.seen_bytes;
    set_starved(account, (int64_t)notice.cost_bytes);
    memcpy(account->backlogged_contexts, notice.contexts, sizeof notice.contexts);
    account->starved_order = pool->usage->arrivals;
    return CREDIT_TO_REVIEW;
}

/* Taking back. */

static void recall(struct credit_account *account)
{
    if (account->lent_bytes > 0 && !account->recalled) {
        account->recalled = true;
        control_send(account->channel, &(struct control_packet){.kind = PACKET_RECALL});
    }
}

void credit_recall_all(struct credit_pool *pool)
{
    LIST_FOR_EACH_SAFE (at, &pool->borrowers) {
        struct credit_account *account = CONTAINER_OF(at, struct credit_account, borrower);
        credit_settle(account);
        recall(account);
    }
}

void credit_sweep(struct credit_pool *pool)
{
    if (pool->short_of_room) {
        LIST_FOR_EACH_SAFE (at, &pool->borrowers) {
            struct credit_account *account = CONTAINER_OF(at, struct credit_account, borrower);
            credit_settle(account);
            bool idle = account->charged_at_sweep == account->charged_bytes;
            account->charged_at_sweep = account->charged_bytes;
            if (idle)
                recall(account);
        }
    }
    pool->short_of_room = false;
}

enum credit_news credit_on_return(struct credit_account *account, struct packet_view view)
{
    uint64_t bytes;
    memcpy(&bytes, view.payload, sizeof bytes);
    if (bytes > account->limits.bytes)
        return CREDIT_MALFORMED;
    if (bytes == 0)
        return CREDIT_UNCHANGED;
    account->charged_bytes += bytes;
    account->window_bytes = account->reserve_bytes;
    return CREDIT_TO_REVIEW;
}
