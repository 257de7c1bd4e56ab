#include "link/ofi/peer_info.h"

#include "base/memory.h"
#include "base/text.h"
#include "job/job.h"
#include "link/ofi/provider.h"

#include <stdio.h>
#include <string.h>

#define PEER_INFO_KEY "weir-fabric"
#define LONG_ADDRESS_KEY "fabric_address"

enum error peer_info_put(const struct endpoint *endpoint, struct wire_key key,
                         struct keepalive *keepalive)
{
    const struct fi_info *info = endpoint->info;
    struct peer_info peer;
    memset(&peer, 0, sizeof peer);
    peer.wire_version = WIRE_VERSION;
    peer.protocol = info->ep_attr->protocol;
    peer.key = key;
    (void)snprintf(peer.provider, sizeof peer.provider, "%s", info->fabric_attr->prov_name);
    memcpy(peer.address, endpoint->address, sizeof peer.address);
    peer.address_bytes = (uint32_t)endpoint->address_bytes;
    peer.has_rma = offer_uses_rma(info);
    if (peer.address_bytes > sizeof peer.address)
        job_put(LONG_ADDRESS_KEY, endpoint->address, endpoint->address_bytes);

    union socket_address near;
    memcpy(&near, peer.address, sizeof near);
    bool is_ip = info->addr_format == FI_SOCKADDR_IN || info->addr_format == FI_SOCKADDR_IN6;
    enum error error = keepalive_open(keepalive, is_ip ? &near.any : NULL, &peer.keepalive);
    if (!error)
        job_put(PEER_INFO_KEY, &peer, sizeof peer);
    return error;
}

void peer_info_get(const struct endpoint *endpoint, int process, struct peer_info *peer)
{
    job_get(process, PEER_INFO_KEY, peer, sizeof *peer);
    peer->provider[sizeof peer->provider - 1] = '\0';
    peer->keepalive.host[sizeof peer->keepalive.host - 1] = '\0';
    text_make_printable(peer->keepalive.host);

    const struct fi_info *info = endpoint->info;
    if (peer->wire_version != WIRE_VERSION)
        fatal("rank %d on %s runs another version of Weir", process, peer->keepalive.host);
    if (peer->protocol != info->ep_attr->protocol ||
        strncmp(peer->provider, info->fabric_attr->prov_name, sizeof peer->provider - 1) != 0)
        fatal("rank %d on %s uses libfabric's provider %s, and this rank %s; give every host the "
              "same libfabric (check LD_LIBRARY_PATH), or choose one with WEIR_FABRIC_PROVIDER",
              process, peer->keepalive.host, peer->provider, info->fabric_attr->prov_name);
}

void *peer_info_address(int process, const struct peer_info *peer)
{
    if (peer->address_bytes <= sizeof peer->address)
        return memory_duplicate(peer->address, sizeof peer->address);
    void *address = memory_allocate(peer->address_bytes);
    job_get(process, LONG_ADDRESS_KEY, address, peer->address_bytes);
    return address;
}
