/* Proving a deadlock.
 *
 * A rank that has waited for a while, and has not lately been asked by another, becomes the
 * coordinator. It asks every rank for its record, and finds the set that seems stuck. It then asks
 * that set twice more. If nobody's signature moved between those two answers, and the members had
 * received as many packets from each other as they had sent, then there was a moment at which all
 * of them were blocked with nothing in flight, and each has rechecked its wait since. Only ranks
 * outside the set could free them, and the analysis shows that those cannot.
 *
 * Between hosts, asking a rank costs a connection. So there the coordinator first follows its own
 * waits: it asks only those that it waits for, and those that they do, and stops if running ranks
 * could free them all.
 *
 * In a large job, the same queries travel along a tree (relay.h). That may not reach past ranks
 * that compute, so meanwhile the coordinator follows the nearest of its own waits. A rank that no
 * tree reaches becomes a coordinator in its turn. A tree keeps to one job and its numbers, so the
 * processes of other jobs are asked directly, and so are the ranks that are connected to any. */
#ifndef MSG_DETECT_COORDINATOR_H
#define MSG_DETECT_COORDINATOR_H

#include "msg/detect/relay.h"
#include "msg/query/round.h"
#include "stall/likeness.h"

/* The largest job in which a coordinator asks every rank directly. */
enum { DIRECT_RANK_LIMIT = 4096 };

/* Only coordinator.c writes it. */
struct coordinator {
    struct queries *queries;
    struct platform *platform;
    const struct settings *settings;
    enum {
        STAGE_NONE,
        STAGE_OWN_WAITS,
        STAGE_ALL_WAITS,
        STAGE_ALL_WAITS_AGAIN,
        STAGE_FIRST_PROOF,
        STAGE_SECOND_PROOF,
        STAGE_DESCRIPTIONS
    } stage;
    struct query_round round, earlier;
    struct analysis analysis;
    enum verdict verdict;
    unsigned char *bitmap;                 /* of the stuck ranks, for a proof */
    int64_t deadline_ns, last_deadline_ns; /* answers put off the first, as far as the second */
    int awaited_count;                     /* when they last did */
    int64_t last_ns; /* when this rank last began a detection, or was asked in one */
    bool led_last;

    int direct_rank_limit; /* tests lower it */
    struct relay relay;
    struct query_round direct; /* what is asked beside a tree */
    struct likenesses likenesses;
};

void coordinator_init(struct coordinator *coordinator, struct queries *queries,
                      const struct settings *chosen);

void coordinator_destroy(struct coordinator *coordinator);

/* Gives up the detection that is under way, if any, and frees all that it holds. */
void coordinator_end(struct coordinator *coordinator);

/* For an idle rank. Returns how long until it has more to do. */
int64_t coordinator_attend(struct coordinator *coordinator, const struct idle_state *state);

/* Takes a detection as far as its answers allow, whether or not this rank is still waiting. */
void coordinator_advance(struct coordinator *coordinator, int64_t now_ns);

void coordinator_on_answer(struct coordinator *coordinator, int process, struct packet_view answer);

/* False for a packet that makes no sense. */
bool coordinator_on_relay(struct coordinator *coordinator, struct query_peer *peer,
                          struct packet_view view);

/* The `rival` has begun a detection. Of two, the lower rank's goes on. */
void coordinator_on_rival(struct coordinator *coordinator, int rival);

#endif
