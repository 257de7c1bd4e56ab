/* Writing a packet to a peer, whatever its link. A private ring takes no call at all. */
#ifndef LINK_ROUTE_H
#define LINK_ROUTE_H

#include "link/ring.h"

static ALWAYS_INLINE struct parcel route_claim(struct route *route, size_t bytes)
{
    if (LIKELY(route->ring)) {
        struct parcel parcel = ring_claim(route->ring, bytes);
        if (LIKELY(parcel.packet))
            return parcel;
    }
    return route->link->ops->claim(route, bytes);
}

static ALWAYS_INLINE void route_commit(struct route *route)
{
    if (LIKELY(route->ring))
        ring_commit(route->ring);
    else
        route->link->ops->commit(route);
}

#endif
