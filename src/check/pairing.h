/* Pairs each message with its receive, to compare the two.
 *
 * Ahead of a message goes a notice, with its type and site. Messages with one source, context and
 * tag are matched in order, and by receives in the order of their posting, so the nth notice of
 * such a lane belongs to the nth of the receives that got one. A send that is cancelled would upset
 * the count, so it ends the pairing between its two ranks. So does a flood. */
#ifndef CHECK_PAIRING_H
#define CHECK_PAIRING_H

#include "check/array.h"
#include "msg/msg.h"

enum notice_flag {
    SENT_READY = 1 << 0,
    SENT_SYNCHRONOUS = 1 << 1,
    SENT_CANCELLABLE = 1 << 2,
    SENT_PARTITIONED = 1 << 3,
};

struct lane_name {
    uint64_t context;
    int process, tag; /* the other side; a receive may have RANK_ANY and TAG_ANY */
};

/* Call before the message is sent. The hold with that serial, unless 0, is released at the match.
 */
void pairing_announce(const struct lane_name *to, const struct check_site *site,
                      const struct typed_array *array, unsigned flags, uint32_t hold_serial);

/* Call before trying to cancel a send. */
void pairing_give_up(int process);

/* This rank has done something that another may learn of, so what that sends next may be a reply.
 */
void pairing_note_influence(void);

/* A receive, from its posting until it has been compared. */
struct receipt;

enum receipt_form { RECEIPT_BLOCKING, RECEIPT_PENDING, RECEIPT_PROBED };

/* Call when it has been posted, with the time before that. `outcome` gets a source at the match,
 * and must last until receipt_settle(). `peers` is held. */
struct receipt *receipt_post(const struct lane_name *from, struct rank_map *peers,
                             const struct outcome *outcome, enum receipt_form form,
                             int64_t posted_ns);

/* Says what it receives, which for a matched probe is known only later. */
void receipt_describe(struct receipt *receipt, const struct check_site *site,
                      const struct typed_array *array);

/* Call once it has been matched or cancelled. */
void receipt_settle(struct receipt *receipt);
void receipt_release(struct receipt *receipt);

void pairing_start(void);
void pairing_finalize(void);

/* Tells of the messages that nobody received. */
void pairing_stop(void);

#endif
