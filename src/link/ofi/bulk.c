#include "link/ofi/bulk.h"

#include "base/memory.h"
#include "os/memcheck.h"

#include <rdma/fi_tagged.h>
#include <sys/random.h>

static void bulk_complete(struct fabric *fabric, struct fabric_operation *operation, size_t bytes,
                          int error)
{
    (void)bytes;
    struct bulk *bulk = CONTAINER_OF(operation, struct bulk, operation);
    if (error && !bulk->is_cancelled) {
        /* It stays undone: the program must not go on with part of the data. */
        fabric_report_failure(fabric, operation->route, error);
        return;
    }
    bulk->is_done = true;
    fabric->bulk.active_count--;
}

static void bulk_destroy(struct bulk *bulk)
{
    endpoint_unregister(&bulk->operation.registration);
    free(bulk);
}

/* NULL if the provider cannot take this memory. */
static struct bulk *bulk_create(struct route *route, const void *memory, size_t bytes,
                                uint64_t access)
{
    struct endpoint *endpoint = &fabric_of(route->link)->endpoint;
    struct registration registration;
    if (bytes > endpoint->info->ep_attr->max_msg_size ||
        endpoint_register(endpoint, memory, bytes, access, &registration) != 0)
        return NULL;
    struct bulk *bulk = memory_allocate(sizeof *bulk);
    *bulk = (struct bulk){.operation = {.complete = bulk_complete,
                                        .registration = registration,
                                        .route = fabric_route_of(route)},
                          .from = memory,
                          .bytes = bytes};
    return bulk;
}

/* The slot in the low bits keeps tags distinct. Some providers ignore the high bits. */
static bool tag_choose(const struct endpoint *endpoint, size_t slot, uint64_t *tag)
{
    if (getrandom(tag, sizeof *tag, 0) != sizeof *tag)
        return false;
    uint64_t format = endpoint->info->ep_attr->mem_tag_format;
    *tag = (*tag * EXPOSURE_COUNT + slot) & UINT64_MAX >> (format ? __builtin_clzll(format) : 0);
    return true;
}

static bool exposure_post(struct route *route, void *to, size_t bytes, struct region *region)
{
    struct fabric *fabric = fabric_of(route->link);
    size_t slot = 0;
    while (slot < EXPOSURE_COUNT && fabric->bulk.exposed[slot])
        slot++;
    struct bulk *bulk = slot < EXPOSURE_COUNT ? bulk_create(route, to, bytes, FI_RECV) : NULL;
    if (!bulk)
        return false;
    if (!tag_choose(&fabric->endpoint, slot, &bulk->tag) ||
        fi_trecv(fabric->endpoint.ep, to, bytes, bulk->operation.registration.descriptor,
                 FI_ADDR_UNSPEC, bulk->tag, 0, &bulk->operation) != 0) {
        bulk_destroy(bulk);
        return false;
    }
    fabric->bulk.exposed[slot] = bulk;
    fabric->bulk.active_count++;
    *region = (struct region){.address = slot, .key = bulk->tag};
    return true;
}

bool fabric_expose(struct route *route, void *to, size_t bytes, struct region *region)
{
    struct fabric *fabric = fabric_of(route->link);
    pthread_mutex_lock(&fabric->mutex);
    bool is_exposed = exposure_post(route, to, bytes, region);
    pthread_mutex_unlock(&fabric->mutex);
    return is_exposed;
}

bool fabric_unexpose(struct route *route, const struct region *region, bool filled)
{
    struct fabric *fabric = fabric_of(route->link);
    pthread_mutex_lock(&fabric->mutex);
    assert(region->address < EXPOSURE_COUNT && fabric->bulk.exposed[region->address]);
    struct bulk *bulk = fabric->bulk.exposed[region->address];
    if (!filled && !bulk->is_done && !bulk->is_cancelled) {
        bulk->is_cancelled = true;
        fi_cancel(&fabric->endpoint.ep->fid, &bulk->operation);
        fabric_poll(fabric);
    }
    bool is_done = bulk->is_done;
    if (is_done) {
        fabric->bulk.exposed[region->address] = NULL;
        bulk_destroy(bulk);
    }
    pthread_mutex_unlock(&fabric->mutex);
    return is_done;
}

void fabric_bulk_push(struct fabric *fabric)
{
    LIST_FOR_EACH_SAFE (node, &fabric->bulk.unposted) {
        struct bulk *bulk = CONTAINER_OF(node, struct bulk, operation.node);
        struct fabric_operation *operation = &bulk->operation;
        ssize_t status = fi_tsend(fabric->endpoint.ep, bulk->from, bulk->bytes,
                                  operation->registration.descriptor, operation->route->address,
                                  bulk->tag, operation);
        if (status == 0)
            list_remove(node);
        else if (status != -FI_EAGAIN)
            fabric_report_failure(fabric, operation->route, (int)status);
    }
}

enum transfer fabric_put(struct route *route, const void *from, size_t bytes,
                         const struct region *region, void **token)
{
    struct fabric *fabric = fabric_of(route->link);
    pthread_mutex_lock(&fabric->mutex);
    struct bulk *bulk = bulk_create(route, from, bytes, FI_SEND);
    if (bulk) {
        memcheck_define(from, bytes);
        bulk->tag = region->key;
        fabric->bulk.active_count++;
        list_append(&fabric->bulk.unposted, &bulk->operation.node);
        fabric_bulk_push(fabric);
        fabric_request_progress(fabric, false);
    }
    pthread_mutex_unlock(&fabric->mutex);
    *token = bulk;
    return bulk ? TRANSFER_STARTED : TRANSFER_REFUSED;
}

bool fabric_put_is_done(struct route *route, void *token)
{
    struct fabric *fabric = fabric_of(route->link);
    struct bulk *bulk = token;
    pthread_mutex_lock(&fabric->mutex);
    bool is_done = bulk->is_done;
    if (is_done)
        bulk_destroy(bulk);
    pthread_mutex_unlock(&fabric->mutex);
    return is_done;
}

void fabric_bulk_close(struct fabric *fabric)
{
    for (size_t slot = 0; slot < EXPOSURE_COUNT; slot++)
        if (fabric->bulk.exposed[slot])
            bulk_destroy(fabric->bulk.exposed[slot]);
}
