#include "link/ofi/bulk.h"

#include "base/memory.h"
#include "os/memcheck.h"

#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <sys/random.h>

/* Memory that is registered for one purpose. */
struct bulk {
    struct fabric_operation operation;
    uint64_t access;
    void *memory;
    size_t bytes;
    struct region region; /* the peer's for a transfer, or what names this memory to peers */
    bool is_done, is_cancelled;
};

static struct bulk *bulk_of(struct list *node)
{
    return CONTAINER_OF(node, struct bulk, operation.node);
}

static void bulk_finish(struct fabric *fabric, struct bulk *bulk)
{
    bulk->is_done = true;
    fabric->bulk.active_count--;
}

static void bulk_complete(struct fabric *fabric, struct fabric_operation *operation, size_t bytes,
                          int error)
{
    (void)bytes;
    struct bulk *bulk = bulk_of(&operation->node);
    /* After a failure it stays undone: the program must not go on with part of the data. */
    if (error && !bulk->is_cancelled)
        fabric_report_failure(fabric, operation->route, error);
    else
        bulk_finish(fabric, bulk);
}

static void bulk_destroy(struct bulk *bulk)
{
    endpoint_unregister(&bulk->operation.registration);
    free(bulk);
}

/* NULL if the provider cannot take this memory. */
static struct bulk *bulk_create(struct fabric *fabric, const void *memory, size_t bytes,
                                uint64_t access)
{
    struct registration registration;
    if (endpoint_register(&fabric->endpoint, memory, bytes, access, &registration) != 0)
        return NULL;
    struct bulk *bulk = memory_allocate(sizeof *bulk);
    *bulk = (struct bulk){.operation = {.complete = bulk_complete, .registration = registration},
                          .access = access,
                          .memory = (void *)memory,
                          .bytes = bytes,
                          .region = {registration.address, registration.key}};
    return bulk;
}

static struct bulk *transfer_create(struct route *route, const void *memory, size_t bytes,
                                    uint64_t access)
{
    struct fabric *fabric = fabric_of(route->link);
    struct bulk *bulk = bytes <= fabric->endpoint.info->ep_attr->max_msg_size
                            ? bulk_create(fabric, memory, bytes, access)
                            : NULL;
    if (bulk)
        bulk->operation.route = fabric_route_of(route);
    return bulk;
}

/* Exposures. */

/* The slot in the low bits keeps tags distinct. Some providers ignore the high bits. */
static bool receive_post(struct endpoint *endpoint, struct bulk *bulk, size_t slot)
{
    uint64_t tag, format = endpoint->info->ep_attr->mem_tag_format;
    if (getrandom(&tag, sizeof tag, 0) != sizeof tag)
        return false;
    tag = (tag * EXPOSURE_COUNT + slot) & UINT64_MAX >> (format ? __builtin_clzll(format) : 0);
    bulk->region = (struct region){.key = tag};
    return fi_trecv(endpoint->ep, bulk->memory, bulk->bytes,
                    bulk->operation.registration.descriptor, FI_ADDR_UNSPEC, tag, 0,
                    &bulk->operation) == 0;
}

static bool exposure_open(struct route *route, void *to, size_t bytes, struct region *region)
{
    struct fabric *fabric = fabric_of(route->link);
    size_t slot = 0;
    while (slot < EXPOSURE_COUNT && fabric->bulk.exposed[slot])
        slot++;
    uint64_t access = route->has_rma ? FI_REMOTE_WRITE : FI_RECV;
    struct bulk *bulk = slot < EXPOSURE_COUNT ? transfer_create(route, to, bytes, access) : NULL;
    if (!bulk)
        return false;
    if (access == FI_RECV && !receive_post(&fabric->endpoint, bulk, slot)) {
        bulk_destroy(bulk);
        return false;
    }
    fabric->bulk.exposed[slot] = bulk;
    fabric->bulk.active_count++;
    *region = bulk->region;
    return true;
}

bool fabric_expose(struct route *route, void *to, size_t bytes, struct region *region)
{
    struct fabric *fabric = fabric_of(route->link);
    pthread_mutex_lock(&fabric->mutex);
    bool is_exposed = exposure_open(route, to, bytes, region);
    pthread_mutex_unlock(&fabric->mutex);
    return is_exposed;
}

static struct bulk **exposure_find(struct fabric *fabric, const struct region *region)
{
    struct bulk **slot = fabric->bulk.exposed;
    while (!*slot || (*slot)->region.key != region->key ||
           (*slot)->region.address != region->address) {
        slot++;
        assert(slot < fabric->bulk.exposed + EXPOSURE_COUNT);
    }
    return slot;
}

bool fabric_unexpose(struct route *route, const struct region *region, bool filled)
{
    struct fabric *fabric = fabric_of(route->link);
    pthread_mutex_lock(&fabric->mutex);
    struct bulk **slot = exposure_find(fabric, region), *bulk = *slot;
    if (bulk->access == FI_REMOTE_WRITE) {
        bulk_finish(fabric, bulk);
    } else if (!filled && !bulk->is_done && !bulk->is_cancelled) {
        bulk->is_cancelled = true;
        fi_cancel(&fabric->endpoint.ep->fid, &bulk->operation);
        fabric_poll(fabric);
    }
    bool is_done = bulk->is_done;
    if (is_done) {
        *slot = NULL;
        bulk_destroy(bulk);
    }
    pthread_mutex_unlock(&fabric->mutex);
    return is_done;
}

/* Transfers. */

static ssize_t transfer_post(struct fid_ep *ep, struct bulk *bulk)
{
    struct fabric_operation *operation = &bulk->operation;
    void *descriptor = operation->registration.descriptor;
    if (bulk->access == FI_SEND)
        return fi_tsend(ep, bulk->memory, bulk->bytes, descriptor, operation->route->address,
                        bulk->region.key, operation);
    struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){bulk->memory, bulk->bytes},
        .desc = &descriptor,
        .iov_count = 1,
        .addr = operation->route->address,
        .rma_iov = &(struct fi_rma_iov){bulk->region.address, bulk->bytes, bulk->region.key},
        .rma_iov_count = 1,
        .context = operation,
    };
    /* Whoever is told next that the write is done must find the bytes in memory. */
    return bulk->access == FI_WRITE
               ? fi_writemsg(ep, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
               : fi_readmsg(ep, &message, FI_COMPLETION);
}

void fabric_bulk_push(struct fabric *fabric)
{
    LIST_FOR_EACH_SAFE (node, &fabric->bulk.unposted) {
        ssize_t status = transfer_post(fabric->endpoint.ep, bulk_of(node));
        if (status == 0) {
            list_remove(node);
            list_append(&fabric->bulk.posted, node);
        } else if (status != -FI_EAGAIN) {
            fabric_report_failure(fabric, bulk_of(node)->operation.route, (int)status);
        }
    }
}

static enum transfer transfer_start(struct route *route, const void *memory, size_t bytes,
                                    uint64_t access, const struct region *region, void **token)
{
    struct fabric *fabric = fabric_of(route->link);
    pthread_mutex_lock(&fabric->mutex);
    struct bulk *bulk = transfer_create(route, memory, bytes, access);
    if (bulk) {
        memcheck_define(memory, bytes);
        bulk->region = *region;
        fabric->bulk.active_count++;
        list_append(&fabric->bulk.unposted, &bulk->operation.node);
        fabric_bulk_push(fabric);
        fabric_request_progress(fabric, false);
    }
    pthread_mutex_unlock(&fabric->mutex);
    *token = bulk;
    return bulk ? TRANSFER_STARTED : TRANSFER_REFUSED;
}

enum transfer fabric_put(struct route *route, const void *from, size_t bytes,
                         const struct region *region, void **token)
{
    return transfer_start(route, from, bytes, route->has_rma ? FI_WRITE : FI_SEND, region, token);
}

enum transfer fabric_fetch(struct route *route, void *to, size_t bytes, const struct region *region,
                           void **token)
{
    return transfer_start(route, to, bytes, FI_READ, region, token);
}

bool fabric_put_is_done(struct route *route, void *token)
{
    struct fabric *fabric = fabric_of(route->link);
    struct bulk *bulk = token;
    pthread_mutex_lock(&fabric->mutex);
    bool is_done = bulk->is_done;
    if (is_done) {
        list_remove(&bulk->operation.node);
        bulk_destroy(bulk);
    }
    pthread_mutex_unlock(&fabric->mutex);
    return is_done;
}

/* Windows. */

void *fabric_open_memory(struct link *link, void *memory, size_t bytes, struct region *region)
{
    struct fabric *fabric = fabric_of(link);
    pthread_mutex_lock(&fabric->mutex);
    /* The reserve comes first: the provider's cache would keep a window pinned that was given up.
     */
    struct reserve reserve;
    struct bulk *bulk = NULL;
    if (endpoint_reserve(&fabric->endpoint, fabric->bulk.open_bytes + bytes, &reserve) == 0)
        bulk = bulk_create(fabric, memory, bytes, FI_REMOTE_READ | FI_REMOTE_WRITE);
    endpoint_release(&reserve);
    if (bulk) {
        fabric->bulk.open_bytes += bytes;
        list_append(&fabric->bulk.open, &bulk->operation.node);
        *region = bulk->region;
    }
    pthread_mutex_unlock(&fabric->mutex);
    return bulk;
}

void fabric_close_memory(struct link *link, void *opening)
{
    struct fabric *fabric = fabric_of(link);
    struct bulk *bulk = opening;
    pthread_mutex_lock(&fabric->mutex);
    list_remove(&bulk->operation.node);
    fabric->bulk.open_bytes -= bulk->bytes;
    bulk_destroy(bulk);
    pthread_mutex_unlock(&fabric->mutex);
}

void fabric_bulk_open(struct fabric *fabric)
{
    list_init(&fabric->bulk.unposted);
    list_init(&fabric->bulk.posted);
    list_init(&fabric->bulk.open);
}

void fabric_bulk_close(struct fabric *fabric)
{
    for (size_t slot = 0; slot < EXPOSURE_COUNT; slot++)
        if (fabric->bulk.exposed[slot])
            bulk_destroy(fabric->bulk.exposed[slot]);
    struct list *lists[] = {&fabric->bulk.unposted, &fabric->bulk.posted, &fabric->bulk.open};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_FOR_EACH_SAFE (node, lists[i])
            bulk_destroy(bulk_of(node));
}
