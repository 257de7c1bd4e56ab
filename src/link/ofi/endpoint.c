#include "link/ofi/endpoint.h"

#include "base/memory.h"
#include "base/text.h"
#include "link/ofi/provider.h"
#include "os/signals.h"

#include <rdma/fi_cm.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

/* What is pinned only after the start: rxm's 16.5 MiB of send buffers, and the link's frames. */
#define LATER_PINNED_BYTES (24 * MIB)
#define AMPLE_PINNED_BYTES (1024 * MIB)

static int completions_open(struct endpoint *endpoint)
{
    const struct fi_info *info = endpoint->info;
    struct fi_cq_attr attributes = {.size = info->tx_attr->size + info->rx_attr->size,
                                    .format = FI_CQ_FORMAT_MSG,
                                    .wait_obj = FI_WAIT_FD};

    /* In 1.17, net's fi_trywait() leaves the descriptor readable for ever. Waiting on a set for no
     * time clears it. Sets are deprecated in 2.x, which has no such provider. */
    if (strcmp(info->fabric_attr->prov_name, "net") == 0) {
        struct fi_wait_attr set_attributes = {.wait_obj = FI_WAIT_FD};
        int status = fi_wait_open(endpoint->fabric, &set_attributes, &endpoint->wait_set);
        if (status != 0)
            return status;
        attributes.wait_obj = FI_WAIT_SET;
        attributes.wait_set = endpoint->wait_set;
    }

    /* Under rxm that descriptor is out of reach, so a rank that slept on it would spin. */
    if (strcmp(info->fabric_attr->prov_name, "net;ofi_rxm") == 0 ||
        fi_cq_open(endpoint->domain, &attributes, &endpoint->completions, NULL) != 0) {
        attributes.wait_obj = FI_WAIT_NONE;
        return fi_cq_open(endpoint->domain, &attributes, &endpoint->completions, NULL);
    }
    struct fid *waitable =
        endpoint->wait_set ? &endpoint->wait_set->fid : &endpoint->completions->fid;
    if (fi_control(waitable, FI_GETWAIT, &endpoint->wait_fd) != 0)
        endpoint->wait_fd = -1;
    return 0;
}

static int address_read(struct endpoint *endpoint)
{
    endpoint->address_bytes = FI_NAME_MAX;
    endpoint->address = memory_zeroed(endpoint->address_bytes, 1);
    int status = fi_getname(&endpoint->ep->fid, endpoint->address, &endpoint->address_bytes);
    if (status != -FI_ETOOSMALL)
        return status;
    endpoint->address = memory_resize(endpoint->address, endpoint->address_bytes, 1);
    return fi_getname(&endpoint->ep->fid, endpoint->address, &endpoint->address_bytes);
}

static uint64_t pinning_limit_bytes(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_MEMLOCK, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/* The soft limit is the user's to raise, so that is done for them. */
static void pinning_limit_raise(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < limit.rlim_max)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* A provider that cannot pin its buffers fails only at the first message, too late to choose
 * another. The limit alone does not tell: privileged processes are exempt. */
int endpoint_reserve(struct endpoint *endpoint, size_t pinned_bytes, struct reserve *reserve)
{
    *reserve = (struct reserve){0};
    if (pinning_limit_bytes() >= pinned_bytes + AMPLE_PINNED_BYTES)
        return 0;
    void *memory =
        mmap(NULL, LATER_PINNED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -FI_ENOMEM;
    reserve->memory = memory;
    return endpoint_register(endpoint, memory, LATER_PINNED_BYTES, FI_RECV, &reserve->registration);
}

void endpoint_release(struct reserve *reserve)
{
    endpoint_unregister(&reserve->registration);
    if (reserve->memory)
        munmap(reserve->memory, LATER_PINNED_BYTES);
}

/* Returns 0, or the error of the call named in `*step`. */
static int objects_open(struct endpoint *endpoint, const struct fi_info *offer, const char **step)
{
    struct fi_av_attr table = {.type = FI_AV_TABLE};
    int status;

    *step = "fi_fabric";
    if ((status = provider_open(offer, &endpoint->info, &endpoint->fabric)))
        return status;
    *step = "fi_domain";
    if ((status = fi_domain(endpoint->fabric, endpoint->info, &endpoint->domain, NULL)))
        return status;
    *step = "fi_cq_open";
    if ((status = completions_open(endpoint)))
        return status;
    *step = "fi_av_open";
    if ((status = fi_av_open(endpoint->domain, &table, &endpoint->addresses, NULL)))
        return status;
    *step = "fi_endpoint";
    if ((status = fi_endpoint(endpoint->domain, endpoint->info, &endpoint->ep, NULL)))
        return status;
    *step = "fi_ep_bind";
    if ((status = fi_ep_bind(endpoint->ep, &endpoint->addresses->fid, 0)) ||
        (status = fi_ep_bind(endpoint->ep, &endpoint->completions->fid, FI_TRANSMIT | FI_RECV)))
        return status;
    *step = "fi_enable";
    if ((status = fi_enable(endpoint->ep)))
        return status;
    *step = "fi_getname";
    if ((status = address_read(endpoint)))
        return status;
    *step = "fi_mr_reg";
    struct reserve reserve;
    status = endpoint_reserve(endpoint, 0, &reserve);
    endpoint_release(&reserve);
    return status;
}

enum error endpoint_open(struct endpoint *endpoint, const struct fi_info *offer)
{
    const char *provider = offer->fabric_attr->prov_name, *step = NULL;
    if (!provider_is_tcp(provider))
        pinning_limit_raise();
    *endpoint = (struct endpoint){.wait_fd = -1};
    sigset_t mask = signals_block();
    int status = objects_open(endpoint, offer, &step);
    signals_restore(&mask);
    if (status == 0)
        return OK;

    endpoint_close(endpoint);
    struct text advice = {0};
    if (!provider_is_tcp(provider) && pinning_limit_bytes() < AMPLE_PINNED_BYTES)
        text_add(&advice, "; it may lock only %s of memory, so raise `ulimit -l` to unlimited",
                 size_text(pinning_limit_bytes()).chars);
    enum error error =
        error_set(ERR_OTHER, "cannot use %s on %s (%s: %s)%s", provider, offer_adapter(offer), step,
                  provider_error_text(status), advice.chars ? advice.chars : "");
    free(advice.chars);
    return error;
}

void endpoint_stop(struct endpoint *endpoint)
{
    /* A provider that binds registrations to the endpoint may refuse until they are released. */
    if (endpoint->ep && fi_close(&endpoint->ep->fid) == 0)
        endpoint->ep = NULL;
}

void endpoint_close(struct endpoint *endpoint)
{
    endpoint_stop(endpoint);
    /* Every libfabric object begins with its `struct fid`. */
    void *objects[] = {endpoint->addresses, endpoint->completions, endpoint->wait_set,
                       endpoint->domain, endpoint->fabric};
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        if (objects[i])
            fi_close(objects[i]);
    provider_free(endpoint->info);
    free(endpoint->address);
    *endpoint = (struct endpoint){0};
}

/* A provider that has keys of its own ignores this one. */
static int key_choose(struct endpoint *endpoint, bool is_remote, uint64_t *key)
{
    *key = ++endpoint->registration_count;
    if (is_remote && getrandom(key, sizeof *key, 0) != sizeof *key)
        return -FI_EIO;
    size_t bytes = endpoint->info->domain_attr->mr_key_size;
    if (bytes > 0 && bytes < sizeof *key)
        *key %= UINT64_C(1) << 8 * bytes;
    return 0;
}

/* Of the mode bits, ALLOCATED asks only that the memory be mapped. */
int endpoint_register(struct endpoint *endpoint, const void *memory, size_t bytes, uint64_t access,
                      struct registration *registration)
{
    *registration = (struct registration){0};
    int mode = endpoint->info->domain_attr->mr_mode;
    bool is_remote = access & (FI_REMOTE_READ | FI_REMOTE_WRITE);
    if (!is_remote && !(mode & FI_MR_LOCAL))
        return 0;

    struct fid_mr *region = NULL;
    uint64_t key;
    int status = key_choose(endpoint, is_remote, &key);
    if (status == 0)
        status = fi_mr_reg(endpoint->domain, memory, bytes, access, 0, key, 0, &region, NULL);
    if (status != 0)
        return status;
    if ((mode & FI_MR_ENDPOINT) &&
        ((status = fi_mr_bind(region, &endpoint->ep->fid, 0)) || (status = fi_mr_enable(region)))) {
        fi_close(&region->fid);
        return status;
    }
    *registration =
        (struct registration){region, fi_mr_desc(region),
                              mode & FI_MR_VIRT_ADDR ? (uintptr_t)memory : 0, fi_mr_key(region)};
    return 0;
}

void endpoint_unregister(struct registration *registration)
{
    if (registration->region)
        fi_close(&registration->region->fid);
    *registration = (struct registration){0};
}

bool endpoint_is_plain_tcp(const struct endpoint *endpoint)
{
    const char *provider = endpoint->info->fabric_attr->prov_name;
    return provider_is_tcp(provider) && !strchr(provider, ';') &&
           !(endpoint->info->domain_attr->mr_mode & FI_MR_LOCAL);
}

bool endpoint_prepare_sleep(struct endpoint *endpoint)
{
    if (endpoint->wait_set)
        return fi_wait(endpoint->wait_set, 0) == -FI_ETIMEDOUT;
    struct fid *completions = &endpoint->completions->fid;
    return fi_trywait(endpoint->fabric, &completions, 1) == 0;
}
