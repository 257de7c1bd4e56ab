/* The link between the processes of one host, and from a process to itself.
 *
 * Every peer can write to a rank's inbox. A busy peer takes one of the rank's private rings,
 * and gives it back when it falls quiet, so that polling costs the same however many peers are
 * idle. It announces each move as its last packet in the queue that it leaves, which keeps its
 * packets in order. */
#ifndef LINK_SHM_SHM_H
#define LINK_SHM_SHM_H

#include "link/shm/writer.h"

struct link *shm_open_link(struct host *host);

/* Call every few milliseconds, with whether ranks share processors, and so caches. */
void shm_housekeep(struct link *link, bool oversubscribed);

#endif
