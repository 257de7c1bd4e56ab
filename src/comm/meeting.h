/* Making communicators among processes that have none in common for the purpose.
 *
 * They meet on one job-wide context, along a binomial tree. A key, which is a hash of everything
 * that MPI uses to tell concurrent calls apart, gives the tag. Messages carry the whole key, so the
 * one pair of concurrent calls in 2^31 whose tags collide is caught, and ends the job. */
#ifndef COMM_MEETING_H
#define COMM_MEETING_H

#include "comm/comm.h"

/* Called once, when the engine has started. */
void meetings_start(uint64_t context_id, struct rank_map *everybody);

uint64_t meeting_key_of_tag(const struct comm *parent, int tag);
uint64_t meeting_key_of_text(const char *text);

/* Collective over the members of `*comm`, which has been created. Opens it, as offer_accept(). */
enum error meeting_open_comm(uint64_t key, struct comm **comm);

/* One group's part in making an intercommunicator. */
struct junction {
    struct rank_map *group;
    int rank, leader;
    uint64_t group_key;

    /* Only the leader needs these. */
    int remote_leader; /* a process */
    uint64_t leaders_key;
};

/* Collective over both groups. The result has MPI_ERRORS_ARE_FATAL and no session. */
enum error meeting_join_groups(const struct junction *junction, struct comm **inter);

#endif
