/* One query, put to some processes, and their answers. */
#ifndef MSG_QUERY_ROUND_H
#define MSG_QUERY_ROUND_H

#include "base/map.h"
#include "msg/query/query.h"

/* All zeros outside a round. */
struct query_round {
    struct queries *queries;
    enum query_kind kind;
    int process_count, asked_count, awaited_count;
    bool *asked;    /* by process */
    void **answers; /* by process */
    int *answered;  /* processes, in the order of their answers */
    int followed_count;
    struct map followed_ranges;
    const unsigned char *bitmap; /* for those that are asked by following answers */
    size_t bitmap_bytes;
};

/* Ends the earlier one, if there is any. */
void round_begin(struct query_round *round, struct queries *queries, enum query_kind kind);
void round_end(struct query_round *round);

void round_ask(struct query_round *round, int process, uint8_t flags, const void *payload,
               size_t bytes);
void round_add_own(struct query_round *round, const struct wait_record *record);

/* For a query that travels some other way. Only the first answer of an awaited process counts. The
 * last forgets that it was asked, in place of keeping an answer, and says whether it was. */
void round_await(struct query_round *round, int process);
void round_add(struct query_round *round, int process, const struct wait_record *record);
bool round_strike(struct query_round *round, int process);

/* Keeps an answer that has been checked, if the round is waiting for it. */
bool round_accept(struct query_round *round, int process, struct packet_view answer);

/* Asks those that an answer says its rank waits for, until `limit` have been asked in all. Returns
 * whether that was all of them. */
bool round_follow(struct query_round *round, int process, int limit);

/* The same for the answers not yet followed, those of running ranks only if `of_running`. A wave at
 * most doubles the number asked, so a caller that stops early has touched few. Returns whether
 * anybody was asked. */
bool round_ask_wave(struct query_round *round, bool of_running);

static inline struct wait_record *const *round_records(const struct query_round *round)
{
    return (struct wait_record *const *)round->answers;
}

#endif
