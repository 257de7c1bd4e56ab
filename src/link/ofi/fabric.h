/* The link between hosts, over libfabric, which is loaded only by fabric_open().
 *
 * A life: fabric_open(), job_fence(), fabric_start(), use, fabric_finish(), job_fence(), close().
 * In between, a thread of the link's own sends whatever the program leaves behind when it goes off
 * to compute, and ends the job if a rank or a host is lost. It never calls into msg/. */
#ifndef LINK_OFI_FABRIC_H
#define LINK_OFI_FABRIC_H

#include "base/error.h"
#include "link/link.h"

/* Every process of the job calls these two, with a job_fence() between them. Addresses are fetched
 * with job_get() on first contact. */
enum error fabric_open(struct link **link);
void fabric_start(struct link *link);

/* Returns when the link may have work, `doorbell_fd` is readable (it is not read; -1 for none), or
 * the time is up (never, if negative). Needs no lock: other threads may be using the link. */
void fabric_sleep(struct link *link, int doorbell_fd, int64_t timeout_ns);

/* The same for a thread that only stands in for the program: it takes no news away from a sleeper,
 * and may sleep through some. */
void fabric_await_traffic(struct link *link, int wake_fd, int64_t timeout_ns);

/* Call this once every process has reached MPI_Finalize and this one needs no more packets. Returns
 * when all that was committed has left. From then on the link discards what arrives, by itself, so
 * that no peer is kept from the closing job_fence(). Only close() may follow. */
void fabric_finish(struct link *link);

#endif
