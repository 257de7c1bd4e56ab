/* What a process publishes through the launcher, so that its peers can reach it and watch it. */
#ifndef LINK_OFI_PEER_INFO_H
#define LINK_OFI_PEER_INFO_H

#include "link/ofi/endpoint.h"
#include "link/ofi/keepalive.h"
#include "link/ofi/wire.h"

struct peer_info {
    uint32_t wire_version, protocol;
    char provider[24];
    unsigned char address[FI_NAME_MAX]; /* its start, if it is longer */
    uint32_t address_bytes, has_rma;
    struct wire_key key;
    struct keepalive_name keepalive;
};

/* Also opens `keepalive`, whose name is part of it. */
enum error peer_info_put(const struct endpoint *endpoint, struct wire_key key,
                         struct keepalive *keepalive);

/* Ends the job if this endpoint could not talk to that process. */
void peer_info_get(const struct endpoint *endpoint, int process, struct peer_info *peer);

/* The whole address, which the caller frees. A long one takes more lookups. */
void *peer_info_address(int process, const struct peer_info *peer);

#endif
