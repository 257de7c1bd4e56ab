#include "link/shm/bulk.h"

#include "job/job.h"
#include "os/cross_memory.h"
#include "os/settings.h"

enum { GET_MINIMUM_BYTES = 16 * KIB };

void shm_set_bulk_sizes(struct shm_route *to)
{
    const struct shm *shm = shm_of(to->route.link);
    bool is_self = to->mailbox == shm->mailbox;
    bool copies = settings.cross_memory && to->cross_memory != COPY_REFUSED;
    to->route.put_minimum_bytes = copies && !is_self ? shm->put_minimum_bytes : SIZE_MAX;
    to->route.get_minimum_bytes = is_self ? 0 : copies ? GET_MINIMUM_BYTES : SIZE_MAX;
}

/* Asked only of a peer that has sent a packet, and so has joined. */
static bool may_copy(struct shm_route *peer)
{
    if (peer->cross_memory == COPY_UNTRIED) {
        /* Pairs with the store in host_join(). */
        uint64_t address =
            atomic_load_explicit(&peer->mailbox->probe_address, memory_order_acquire);
        uint64_t word;
        bool allowed =
            cross_memory_read(peer->mailbox->bell.pid, &word, address, sizeof word, 0, 0);
        peer->cross_memory = allowed ? COPY_ALLOWED : COPY_REFUSED;
        shm_set_bulk_sizes(peer);
    }
    return peer->cross_memory == COPY_ALLOWED;
}

bool shm_get(struct route *route, void *to, uint64_t address, size_t bytes, uint64_t guard_address,
             uint64_t *guard)
{
    struct shm_route *peer = route_of(route);
    if (route->process != job.rank)
        return may_copy(peer) &&
               cross_memory_read(peer->mailbox->bell.pid, to, address, bytes, guard_address, guard);
    memcpy(guard, (const void *)(uintptr_t)guard_address, sizeof *guard);
    if (*guard != 0)
        memmove(to, (const void *)(uintptr_t)address, bytes);
    return true;
}

bool shm_expose(struct route *route, void *to, size_t bytes, struct region *region)
{
    (void)bytes;
    *region = (struct region){.address = (uintptr_t)to};
    return may_copy(route_of(route));
}

enum transfer shm_put(struct route *route, const void *from, size_t bytes,
                      const struct region *region, void **token)
{
    (void)token;
    struct shm_route *peer = route_of(route);
    bool copied = settings.cross_memory && may_copy(peer) &&
                  cross_memory_write(peer->mailbox->bell.pid, region->address, from, bytes);
    return copied ? TRANSFER_DONE : TRANSFER_REFUSED;
}
