/* Messages that wait for a receive, in memory and in the spill.
 *
 * Those in memory are listed by context and by lane (a context and a source), oldest first, which
 * answers receives with TAG_ANY, and any receive that takes messages in order. The two hash indexes
 * by tag are brought up to date only when a receive looks further. A lane may also have a log in
 * the spill; arrival numbers settle the order between the two. Flow control bounds the memory. */
#ifndef MSG_MATCH_UNEXPECTED_H
#define MSG_MATCH_UNEXPECTED_H

#include "msg/match/message.h"

struct message_lane {
    struct match_queues *queues;
    struct match_source *sender;
    int source;
    struct list messages;
    struct spill_log log;
    struct list in_context, in_source; /* while the log has entries */
    uint64_t absent_count;             /* of entries that absorbing may fetch */
    spill_address absent_from;         /* none of those is before this */
    uint64_t absent_order;             /* nor arrived before this */
    bool tags_rise; /* along `messages`, as those of a program that numbers its messages do */
};

/* Where a message is: in memory (as a stand-in is), or else at an entry of a lane's log. */
struct match_position {
    struct message *message;
    struct message_lane *lane;
    spill_address entry;
};

void unexpected_add(struct match_queues *queues, struct message *message);
void unexpected_remove(struct message *message);

/* Adds a message to its lane's log, with `payload` if there is one. False if there is no room. */
bool unexpected_spill(struct match_queues *queues, const struct arrival *arrival,
                      const void *payload);

/* The same for a message whose payload is coming, which stands in for its entry until it has. */
bool unexpected_spill_stand_in(struct match_queues *queues, struct message *message);
void unexpected_drop_stand_in(struct message *message);

/* The oldest message that matches. `sender` is NULL for any, and `tag` may be TAG_ANY. */
bool unexpected_find(struct match_queues *queues, struct match_source *sender, int tag,
                     struct match_position *position);

struct arrival unexpected_read(const struct match_position *position);

/* Takes it out of matching. */
struct message *unexpected_take(const struct match_position *position);

/* The arrival number of the peer's oldest message, in any context; UINT64_MAX if it has none. */
uint64_t unexpected_oldest_order(const struct match_source *sender);

/* The peer's oldest standard send whose payload has not been asked for. */
bool unexpected_find_absent(struct match_source *sender, struct match_position *position);

/* Gives a message for that spot, no longer counted as absent, for the caller to fetch. */
struct message *unexpected_claim_absent(const struct match_position *position);

/* The message of a send that awaits this process, if it is still unmatched. One that is in the
 * spill gets a stand-in, which may be used like any message in memory. Walks the lane. */
struct message *unexpected_find_send(struct match_queues *queues, struct match_source *sender,
                                     uint32_t id);

/* For absorbing: if `urgent`, the one that the sender is blocked in comes first. */
bool unexpected_choose_absent(struct match_source *sender, bool urgent,
                              struct match_position *position);

/* A peer's latest lane is kept while it is empty. Call this before freeing the peer. */
void unexpected_forget_recent_lane(struct match_source *sender);

/* Takes out every message that has none of the `kept_flags`, and gives it to `discard`. */
void unexpected_discard(struct match_queues *queues, unsigned kept_flags,
                        void (*discard)(struct message *message, void *state), void *state);

#endif
