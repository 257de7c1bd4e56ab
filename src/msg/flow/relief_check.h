/* Parks' rule for process networks: grow a buffer only when nothing else can run.
 *
 * An idle rank on which a standard send is stuck asks the ranks that it waits for what they wait
 * for, and so on. Only idle ranks answer, so one that runs stops the check, and leaves the matter
 * to guess.c. If all answer, twice over and the same, the need for relief is proven, unless some of
 * them poll or have threads that might go on by themselves. Those get a fast guess. */
#ifndef MSG_FLOW_RELIEF_CHECK_H
#define MSG_FLOW_RELIEF_CHECK_H

#include "msg/flow/guess.h"

/* Only relief_check.c writes it. It starts as zeros, but for the first three. */
struct relief_check {
    struct flow *flow;
    struct queries *queries;
    struct guess *guess;
    struct query_round round;
    uint64_t signature, digest, previous_digest;
    uint32_t flags; /* of all the records */
    bool all_blocked;
    uint64_t packets_in_flight;
    unsigned char *reached; /* a bitmap, or NULL */
    int64_t next_ns, stale_ns;
};

/* Gives up the check that is under way, if any, and frees all that it holds. */
void relief_check_reset(struct relief_check *check);

/* For an idle rank. Returns how long until it has more to do. */
int64_t relief_check_attend(struct relief_check *check, const struct idle_state *state);

void relief_check_on_answer(struct relief_check *check, int process, struct packet_view answer);

#endif
