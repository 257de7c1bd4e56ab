/* Ranks asking each other what they wait for, on behalf of relief and of deadlock detection.
 *
 * A rank answers from inside a wait or a failed poll, just after it has made progress and found
 * that it still cannot go on. One that is computing, descheduled or stopped says nothing. A rank
 * has at most one query of each kind out to a peer, which bounds what piles up there. */
#ifndef MSG_QUERY_QUERY_H
#define MSG_QUERY_QUERY_H

#include "msg/query/idle.h"
#include "msg/query/translate.h"
#include "stall/analysis.h"

enum query_kind {
    QUERY_RELIEF,   /* the first four are answered with a wait_record */
    QUERY_ACTIVITY, /* the one that a rank answers from any call, idle or not */
    QUERY_WAIT,
    QUERY_PROOF,
    QUERY_DESCRIPTION, /* has an enum verdict as its flags; answered with a wait_description */
    QUERY_KIND_COUNT,
};

/* QUERY_PROOF and QUERY_RELIEF may carry a bitmap of the ranks whose packets to count. Without one,
 * the first counts all and the second none. It travels in pieces, so it may have any length. */

struct query_peer {
    struct channel *channel;
    struct list link;                      /* in queries->peers */
    uint16_t asked_of_us, asked_by_us;     /* a bit for each kind not yet answered */
    uint16_t relayed_to_us, relayed_by_us; /* counts of the same, which detect/relay.c writes */
    uint64_t packets_at_answer;
    int64_t heard_ns;
};

struct queries;

/* What an answer needs from the parts above. */
struct query_hooks {
    struct query_peer *(*peer_of)(struct queries *queries, int process);

    /* Whether a wait may end with no further packet from the peer; with NULL, from anybody. */
    bool (*is_unsettled)(struct queries *queries, const struct query_peer *peer);

    /* Whether senders stay stuck because the spill is full; and why, and what would make room. */
    bool (*spill_is_full)(struct queries *queries);
    void (*describe_full_spill)(struct queries *queries, struct wait_for *wait_for);
};

/* Only query.c writes it. */
struct queries {
    struct idle *idle;
    const struct query_hooks *hooks;
    struct list peers;
    struct list pending;  /* queries that peers await answers to */
    struct list arriving; /* the same, while their bitmaps come in; at most one from each peer */
    bool has_news;        /* a query or an answer has come since queries_answer() */
    uint32_t reported;    /* RECORD_PROVEN and its like */
};

void queries_init(struct queries *queries, struct idle *idle, const struct query_hooks *hooks);
void queries_destroy(struct queries *queries);
void queries_add_peer(struct queries *queries, struct query_peer *peer, struct channel *channel);
void queries_remove_peer(struct queries *queries, struct query_peer *peer);

/* Both return false for a packet that makes no sense. An answer then goes to its round. */
bool queries_on_query(struct queries *queries, struct query_peer *peer, struct packet_view view);
bool queries_on_answer(struct queries *queries, struct query_peer *peer, struct packet_view view);

/* A query that has come by way of other ranks. Its answer is given to `reply`, which may change it.
 */
struct relayed_answer {
    struct query_peer *peer;
    const void *label;
    void *body;
};

struct relayed_query {
    struct query_peer *peer;
    enum query_kind kind;
    uint8_t flags;
    const void *bitmap;
    size_t bitmap_bytes;
    const void *label; /* copied, as the bitmap is */
    size_t label_bytes;
    void (*reply)(const struct platform *platform, const struct relayed_answer *answer);
};

void queries_add_relayed(struct queries *queries, const struct relayed_query *relayed);

/* Keeps the rank from sleeping before it has attended to its queries again. */
static inline void queries_note_news(struct queries *queries)
{
    queries->has_news = true;
}

/* Answers as an idle rank should. Returns how long until there is more to answer. */
int64_t queries_answer(struct queries *queries, const struct idle_state *state);

/* Answers as a rank should that is in MPI, and not waiting. */
void queries_answer_running(struct queries *queries, int64_t now_ns);

/* Unless the peer still owes the answer to one of that kind, which will do. */
void queries_ask(struct queries *queries, int process, enum query_kind kind, uint8_t flags,
                 const unsigned char *bitmap, size_t bytes);

/* Fills in the record's packets, with the ranks in the bitmap, or with all if it has no bytes. */
void queries_count_packets(struct queries *queries, const unsigned char *bitmap, size_t bytes,
                           struct wait_record *record);

#endif
