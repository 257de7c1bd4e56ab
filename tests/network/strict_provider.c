/* A libfabric.so.1 that passes everything on to the one in $REAL_LIBFABRIC, but is as demanding as
 * the providers for network hardware, which the tests cannot have. It wants registered buffers
 * bound to the endpoint, writes in every context, reports completions in reverse, cannot wake a
 * sleeper, refuses to register large buffers for sending, injects only 16 bytes as opx does, and
 * has addresses as long as ucx's. A broken rule aborts the process.
 *
 * $FAULT adds one: "start", the plain TCP provider does not open; "absent", it is not offered;
 * "frame" or "bulk", one bit of a message of that kind flips; "slow", messages of 4 MiB are held
 * up. */
#include <assert.h>
#include <dlfcn.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(dlopen(getenv("REAL_LIBFABRIC"), RTLD_NOW), #name))

enum {
    MODES = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT,
    SEND_LIMIT_BYTES = 7 << 20,
    INJECT_BYTES = 16,
    ADDRESS_BYTES = 1024,
    LONG_MESSAGE_BYTES = 10000,
    SLOW_MESSAGE_BYTES = 4 << 20,
    DELAY_MICROSECONDS = 400000,
};

struct region {
    struct fid_mr mr;
    const char *start;
    size_t bytes;
    uint64_t access;
    bool is_bound, is_enabled;
};

static struct {
    struct fi_ops_fabric fabric;
    struct fi_ops_domain domain;
    struct fi_ops_cq cq;
    struct fi_ops_cm cm;
    struct fi_ops_av av;
    struct fi_ops_msg msg;
    struct fi_ops_tagged tagged;
} real, strict;

static bool has_fault(const char *name)
{
    const char *fault = getenv("FAULT");
    return fault && strcmp(fault, name) == 0;
}

static void damage(const void *message, size_t bytes, const char *kind)
{
    static bool has_flipped;
    if (has_fault(kind) && bytes > LONG_MESSAGE_BYTES && !has_flipped) {
        ((char *)message)[bytes / 2] ^= 4;
        has_flipped = true;
    }
    if (has_fault("slow") && bytes == SLOW_MESSAGE_BYTES)
        usleep(DELAY_MICROSECONDS);
}

static int region_close(struct fid *fid)
{
    free(fid);
    return 0;
}

static int region_bind(struct fid *fid, struct fid *to, uint64_t flags)
{
    ((struct region *)fid)->is_bound = to->fclass == FI_CLASS_EP && flags == 0;
    return 0;
}

static int region_control(struct fid *fid, int command, void *argument)
{
    struct region *region = (struct region *)fid;
    assert(command == FI_ENABLE && !argument && region->is_bound);
    region->is_enabled = true;
    return 0;
}

static int region_create(struct fid *domain, const void *start, size_t bytes, uint64_t access,
                         uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **mr,
                         void *context)
{
    static struct fi_ops ops = {
        .size = sizeof ops, .close = region_close, .bind = region_bind, .control = region_control};
    assert(domain && offset == 0 && flags == 0 && !(access & (FI_REMOTE_READ | FI_REMOTE_WRITE)));
    if (access == FI_SEND && bytes > SEND_LIMIT_BYTES)
        return -FI_ENOMEM;
    struct region *region = malloc(sizeof *region);
    *region = (struct region){.mr = {{FI_CLASS_MR, context, &ops}, region, key},
                              .start = start,
                              .bytes = bytes,
                              .access = access};
    *mr = &region->mr;
    return 0;
}

static void check(const char *start, size_t bytes, const struct region *region, uint64_t access,
                  void *context)
{
    assert(region && region->is_enabled && (region->access & access));
    assert(start >= region->start && start + bytes <= region->start + region->bytes);
    memset(context, 0xff, sizeof(struct fi_context2));
}

static ssize_t checked_recv(struct fid_ep *ep, void *to, size_t bytes, void *region, fi_addr_t peer,
                            void *context)
{
    check(to, bytes, region, FI_RECV, context);
    return real.msg.recv(ep, to, bytes, NULL, peer, context);
}

static ssize_t checked_send(struct fid_ep *ep, const void *from, size_t bytes, void *region,
                            fi_addr_t peer, void *context)
{
    check(from, bytes, region, FI_SEND, context);
    damage(from, bytes, "frame");
    return real.msg.send(ep, from, bytes, NULL, peer, context);
}

static ssize_t checked_trecv(struct fid_ep *ep, void *to, size_t bytes, void *region,
                             fi_addr_t peer, uint64_t tag, uint64_t ignored, void *context)
{
    check(to, bytes, region, FI_RECV, context);
    return real.tagged.recv(ep, to, bytes, NULL, peer, tag, ignored, context);
}

static ssize_t checked_tsend(struct fid_ep *ep, const void *from, size_t bytes, void *region,
                             fi_addr_t peer, uint64_t tag, void *context)
{
    check(from, bytes, region, FI_SEND, context);
    damage(from, bytes, "bulk");
    return real.tagged.send(ep, from, bytes, NULL, peer, tag, context);
}

static ssize_t checked_inject(struct fid_ep *ep, const void *from, size_t bytes, fi_addr_t peer)
{
    assert(bytes <= INJECT_BYTES);
    return real.msg.inject(ep, from, bytes, peer);
}

static int long_name_get(fid_t ep, void *address, size_t *bytes)
{
    size_t room = *bytes;
    *bytes = ADDRESS_BYTES;
    if (room < ADDRESS_BYTES)
        return -FI_ETOOSMALL;
    memset(address, 0, ADDRESS_BYTES);
    ((char *)address)[ADDRESS_BYTES - 1] = '!';
    return real.cm.getname(ep, address, &room);
}

static int checked_insert(struct fid_av *av, const void *address, size_t count, fi_addr_t *peer,
                          uint64_t flags, void *context)
{
    assert(count == 1 && ((const char *)address)[ADDRESS_BYTES - 1] == '!');
    return real.av.insert(av, address, count, peer, flags, context);
}

static int table_create(struct fid_domain *domain, struct fi_av_attr *attributes,
                        struct fid_av **av, void *context)
{
    int status = real.domain.av_open(domain, attributes, av, context);
    assert(status == 0);
    strict.av = real.av = *(*av)->ops;
    strict.av.insert = checked_insert;
    (*av)->ops = &strict.av;
    return 0;
}

static int endpoint_create(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
                           void *context)
{
    int status = real.domain.endpoint(domain, info, ep, context);
    if (info->ep_attr->type != FI_EP_RDM)
        return status; /* one of the provider's own connections */
    info->domain_attr->mr_mode |= MODES;
    info->tx_attr->inject_size = INJECT_BYTES;
    assert(status == 0);
    strict.cm = real.cm = *(*ep)->cm;
    strict.cm.getname = long_name_get;
    (*ep)->cm = &strict.cm;
    strict.msg = real.msg = *(*ep)->msg;
    strict.msg.recv = checked_recv;
    strict.msg.send = checked_send;
    strict.msg.inject = checked_inject;
    (*ep)->msg = &strict.msg;
    strict.tagged = real.tagged = *(*ep)->tagged;
    strict.tagged.recv = checked_trecv;
    strict.tagged.send = checked_tsend;
    (*ep)->tagged = &strict.tagged;
    return 0;
}

static ssize_t reversed_read(struct fid_cq *cq, void *into, size_t limit)
{
    struct fi_cq_msg_entry *entries = into;
    ssize_t count = real.cq.read(cq, into, limit);
    for (ssize_t i = 0; i < count / 2; i++) {
        struct fi_cq_msg_entry entry = entries[i];
        entries[i] = entries[count - 1 - i];
        entries[count - 1 - i] = entry;
    }
    return count;
}

static int queue_create(struct fid_domain *domain, struct fi_cq_attr *attributes,
                        struct fid_cq **cq, void *context)
{
    if (attributes->wait_obj != FI_WAIT_NONE)
        return -FI_ENOSYS;
    int status = real.domain.cq_open(domain, attributes, cq, context);
    assert(status == 0);
    strict.cq = real.cq = *(*cq)->ops;
    strict.cq.read = reversed_read;
    (*cq)->ops = &strict.cq;
    return 0;
}

static int domain_create(struct fid_fabric *fabric, struct fi_info *info,
                         struct fid_domain **domain, void *context)
{
    static struct fi_ops_mr regions = {.size = sizeof regions, .reg = region_create};
    int status = real.fabric.domain(fabric, info, domain, context);
    assert(status == 0);
    strict.domain = real.domain = *(*domain)->ops;
    strict.domain.cq_open = queue_create;
    strict.domain.av_open = table_create;
    strict.domain.endpoint = endpoint_create;
    (*domain)->ops = &strict.domain;
    (*domain)->mr = &regions;
    return 0;
}

int fi_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    if (has_fault("start") && strcmp(attributes->prov_name, "net") == 0)
        return -FI_EIO;
    int status = REAL(fi_fabric)(attributes, fabric, context);
    assert(status == 0);
    strict.fabric = real.fabric = *(*fabric)->ops;
    strict.fabric.domain = domain_create;
    (*fabric)->ops = &strict.fabric;
    return 0;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **offers)
{
    assert((hints->mode & FI_CONTEXT2) && (hints->domain_attr->mr_mode & MODES) == MODES);
    assert(hints->tx_attr->inject_size <= INJECT_BYTES);
    int status = REAL(fi_getinfo)(version, node, service, flags, hints, offers);
    while (status == 0 && has_fault("absent") && *offers) {
        if (strcmp((*offers)->fabric_attr->prov_name, "net") == 0)
            *offers = (*offers)->next;
        else
            offers = &(*offers)->next;
    }
    return status;
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return REAL(fi_dupinfo)(info);
}

void fi_freeinfo(struct fi_info *info)
{
    REAL(fi_freeinfo)(info);
}

const char *fi_strerror(int number)
{
    return REAL(fi_strerror)(number);
}
