/* The processes of other jobs that this one is connected to.
 *
 * Two processes are connected from the making of their first common communicator until neither has
 * a context that includes the other, or has reached MPI_Finalize. While this process still needs a
 * connection, losing it ends the job. Once it is over, nothing is left of it. */
#ifndef MSG_JOINED_H
#define MSG_JOINED_H

#include "base/rank_map.h"
#include "link/socket/listener.h"

/* What a process tells those that it is about to be connected to. Plain data. */
struct contact {
    struct process_name name;
    uint64_t host_key;
    char job_name[JOB_NAME_BYTES];
    int32_t processor_count; /* that its job may use on its host */
    struct listener_address address;
};

/* Call before watching a socket, or offering ids for a context that may span jobs. */
void joined_prepare(void);

/* A join has three steps, in each member of two groups. The first gives this process's contact,
 * which is good until the last. The second is given the other group's contacts, and returns one
 * reference to its map once all are connected. The last must come after a barrier of both groups,
 * and after opening the contexts that are to keep the connections. A failure ends the job. */
struct contact joined_begin(bool needs_network);
struct rank_map *joined_connect(const struct contact *contacts, int count, enum kinship kinship);
void joined_end(const struct rank_map *remote);

/* Whether the group has a process of another job, and whether it has one on another host. */
bool joined_is_in(const struct rank_map *group);
bool joined_spans_hosts(const struct rank_map *group);

/* Collective over both groups, once each member has closed its contexts for them. On return, those
 * that have no other context in common are independent. */
void joined_part(const struct rank_map *local, const struct rank_map *peers);

/* The rest is for msg/. */

/* Once this process owes nobody a message: waits until every other has let go of it. */
void joined_finalize(void);

/* Just before the engine is destroyed. */
void joined_stop(void);

#endif
