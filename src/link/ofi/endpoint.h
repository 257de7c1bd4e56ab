/* One reliable-datagram endpoint with its libfabric objects, and what providers differ in: memory
 * registration, and the way to sleep. Callers take turns: nothing here is thread-safe. */
#ifndef LINK_OFI_ENDPOINT_H
#define LINK_OFI_ENDPOINT_H

#include "base/error.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

struct endpoint {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_wait *wait_set; /* usually NULL */
    struct fid_cq *completions;
    struct fid_av *addresses;
    struct fid_ep *ep;
    int wait_fd; /* -1 if the provider can only be polled */
    bool wakes;  /* `wait_fd` has been seen to announce a completion, which psm3's does not */
    uint64_t registration_count;
    unsigned char *address; /* padded with zeros to FI_NAME_MAX, which is no bound */
    size_t address_bytes;
};

/* Memory that the provider may use. Empty if it needs no registration. */
struct registration {
    struct fid_mr *region;
    void *descriptor;
    uint64_t address, key; /* by which peers name it, if it is open to them */
};

/* A closed endpoint is all zeros, as is one that failed to open, and may be closed again. The text
 * of a failure follows the name of a rank: "cannot use ...". */
enum error endpoint_open(struct endpoint *endpoint, const struct fi_info *offer);
void endpoint_close(struct endpoint *endpoint);

/* Drops every posted operation, after which their registrations may be released. */
void endpoint_stop(struct endpoint *endpoint);

/* `access` is as for fi_mr_reg(). Returns 0, or libfabric's error. */
int endpoint_register(struct endpoint *endpoint, const void *memory, size_t bytes, uint64_t access,
                      struct registration *registration);
void endpoint_unregister(struct registration *registration);

bool endpoint_is_plain_tcp(const struct endpoint *endpoint);

/* Holds the room for what the link and the provider pin later. */
struct reserve {
    void *memory;
    struct registration registration;
};

/* `pinned_bytes` is what windows would take. Returns 0, or libfabric's error; release it anyway. */
int endpoint_reserve(struct endpoint *endpoint, size_t pinned_bytes, struct reserve *reserve);
void endpoint_release(struct reserve *reserve);

/* False if there is work now. Otherwise `wait_fd`, if it `wakes`, will tell when there is. */
bool endpoint_prepare_sleep(struct endpoint *endpoint);

#endif
