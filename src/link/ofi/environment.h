/* What libfabric must find in the environment as it loads. The user's own values stand. */
#ifndef LINK_OFI_ENVIRONMENT_H
#define LINK_OFI_ENVIRONMENT_H

#include "job/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Opening the fabric calls this. A thread of the library's must not change the environment under
 * the program's feet, so whoever starts one to do that calls this first. */
static inline void fabric_prepare_environment(void)
{
    /* Without these, libraries behind the PSM providers take over SIGSEGV, SIGTERM and SIGINT. */
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    setenv("HFI_NO_BACKTRACE", "1", 0);

    /* PSM3 would look at its sockets in only one poll of 20, which is 20 naps for an idle rank. */
    setenv("PSM3_TCP_SKIPPOLL_COUNT", "0:0", 0);

    /* rxd's usual 128 packets overflow a UDP socket, which then drops over a quarter of them. */
    setenv("FI_OFI_RXD_MAX_UNACKED", "32", 0);

    /* rxm pins 2 MiB of receive buffers for each peer, unless all peers share them. Its pool grows
     * by 1,024 buffers, so 512 posted ones leave room for early messages in the first 16 MiB. */
    const char *sharing = getenv("FI_OFI_RXM_USE_SRX");
    bool is_shared = !sharing || strcmp(sharing, "1") == 0;
    setenv("FI_OFI_RXM_USE_SRX", "1", 0);
    if (is_shared)
        setenv("FI_OFI_RXM_MSG_RX_SIZE", "512", 0);

    /* rxm multiplies this by a connection's queues to size its completion queue, and fails if the
     * device has none so long. With shared buffers only sends add to it, and verbs holds those back
     * when it is full (fi_verbs(7)), so a large job needs no more than libfabric's default. */
    char peer_count[16];
    (void)snprintf(peer_count, sizeof peer_count, "%d", is_shared ? MIN(job.size, 1024) : job.size);
    setenv("FI_UNIVERSE_SIZE", peer_count, 0);
}

#endif
