/* A coordinator's queries and their answers, passed along a tree, so that no rank of a large job
 * contacts many others. Only the way is new: a rank answers as it would if it were asked directly.
 *
 * The tree is made anew for each query, since a rank that computes passes nothing on. Ranks stand
 * in a circle that starts at the root. Whoever is given an arc of it cuts that into parts, and asks
 * the first rank of each. If that one is silent, it asks a few more, from both ends. The first to
 * answer is given the rest of the part. If none does, the rest is never asked, and silence counts
 * as running. Each answer names its query, and goes back the way that the query came. */
#ifndef MSG_DETECT_RELAY_H
#define MSG_DETECT_RELAY_H

#include "msg/query/query.h"

enum {
    RELAY_FAN = 16,         /* parts of an arc */
    RELAY_ATTEMPTS = 8,     /* ranks that may be asked for each part */
    RELAY_BRANCH_LIMIT = 8, /* roots that a rank works for at once; others get only its answer */
    RELAY_OWED_LIMIT = 8,   /* answers that a peer may owe; then it is passed over */
};

/* Only relay.c writes it. */
struct relay {
    struct queries *queries;
    int fan;
    uint32_t serial;      /* of this rank's latest query */
    enum query_kind kind; /* of the same */
    int branch_count;
    struct list branches; /* arcs that have parts yet to be given away */
    struct list sets;     /* that are arriving in pieces, at most one from each peer */
};

/* What a packet means for this rank's coordinator. */
struct relay_news {
    int rival;   /* has begun a detection; NO_RANK if none has */
    int process; /* has answered the latest query; NO_RANK if none has */
    union {
        const struct wait_record *record; /* in the packet */
        struct wait_description description;
    };
};

void relay_init(struct relay *relay, struct queries *queries);
void relay_destroy(struct relay *relay);

/* Asks the `members` of the own job, or with NULL, all of it. Answers to earlier queries are
 * dropped from now on. QUERY_PROOF counts the packets between the members. */
void relay_ask(struct relay *relay, enum query_kind kind, uint8_t flags, const bool *members);

/* Gives away no more of the latest query. */
void relay_abandon(struct relay *relay);

/* False for a packet that makes no sense. */
bool relay_on_packet(struct relay *relay, struct query_peer *peer, struct packet_view view,
                     struct relay_news *news);

/* Looks for a way round silent ranks. Returns how long until it has more to do. */
int64_t relay_advance(struct relay *relay, int64_t now_ns);

#endif
