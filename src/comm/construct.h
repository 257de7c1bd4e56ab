/* Making communicators out of others. Every call here is collective over its parent.
 *
 * One round of communication settles a new communicator: its first member offers fresh context ids,
 * and each member says whether it has room for one more. So concurrent calls never compete, and all
 * members succeed or fail together. A result is NULL in a process that is no member, and otherwise
 * has its parent's error handler and session. */
#ifndef COMM_CONSTRUCT_H
#define COMM_CONSTRUCT_H

#include "comm/comm.h"

/* What a member brings to that round. Taking the greatest of each field combines two of them. */
struct context_offer {
    int64_t first_id;
    int64_t is_full;
};

struct context_offer offer_make(bool is_first_member);
void offer_combine(struct context_offer *offer, const struct context_offer *other);

/* The error for an offer that is full. */
enum error offer_refuse(void);

/* Opens `*comm` on the combined offer; if some member is full, frees it and leaves NULL instead. */
enum error offer_accept(const struct context_offer *offer, struct comm **comm);

/* The first step of making a child: comm_create(), with an index and with what it inherits. */
struct comm *comm_create_child(const struct comm *parent, struct rank_map *local, int rank,
                               struct rank_map *remote);

/* Both copy the topology and the attributes. The nonblocking one gives the duplicate at once, and
 * opens it as the request completes. */
enum error comm_duplicate(struct comm *parent, struct comm **duplicate);
enum error comm_start_duplicate(struct comm *parent, struct comm **duplicate,
                                struct request **request);

/* A duplicate for the library's own use, such as a window's or a file's: it has no
 * handle, attributes, hints or topology, and strict mode leaves its messages alone. */
enum error comm_duplicate_private(struct comm *parent, struct comm **duplicate);

/* A colour is UNDEFINED, or not negative. */
enum error comm_split(struct comm *parent, int64_t colour, int key, struct comm **child);

/* The first `count` ranks of an intracommunicator, with `topology`, which is NULL in the other
 * ranks. The caller's reference to it passes to the child. */
enum error comm_create_with_topology(struct comm *parent, int count, struct topology *topology,
                                     struct comm **child);

/* The part of a Cartesian communicator that this rank reaches along the dimensions in `kept`. */
enum error comm_cartesian_sub(struct comm *parent, const int *kept, struct comm **child);

enum error comm_merge(struct comm *inter, bool is_high, struct comm **merged);

#endif
