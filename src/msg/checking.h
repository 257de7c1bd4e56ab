/* What the engine does for the checks of --check, which are far above it. */
#ifndef MSG_CHECKING_H
#define MSG_CHECKING_H

#include "base/common.h"

struct analysis;
struct msg;

/* The engine reads only the first field. */
struct side_packet {
    int process; /* whom it is for, or from */
    uint32_t topic, id;
    uint64_t context;
    int tag;
    const void *body;
    size_t bytes;
};

/* To the other's listener. It never fails or waits, and needs no credit. */
void msg_send_check(struct msg *msg, const struct side_packet *packet);

/* The listener returns false for a packet that is malformed. */
void msg_listen_to_checks(struct msg *msg, bool (*listener)(const struct side_packet *packet));

/* The listener gets each verdict in which a stuck rank waits for a hold, in place of a report. */
void msg_listen_to_holds(struct msg *msg,
                         void (*listener)(const struct analysis *analysis, bool is_proven));

/* How many messages this rank has discarded unreceived. */
uint64_t msg_unreceived_count(const struct msg *msg);

#endif
