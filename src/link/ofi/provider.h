/* Loads libfabric, and ranks what it offers: each offer is one provider on one interface.
 *
 * libfabric exports only a few functions; the rest of its API is inline, and calls through the
 * objects that those return. The library stays loaded until the process ends. */
#ifndef LINK_OFI_PROVIDER_H
#define LINK_OFI_PROVIDER_H

#include "base/error.h"

#include <rdma/fabric.h>

/* The offers that the settings allow, best first, linked by `next`. Fails if there is none. */
enum error provider_list_offers(struct fi_info **offers);

/* Copies the offer, with FI_RMA if that is to be used, and opens its fabric.
 * Returns 0, or libfabric's error. */
int provider_open(const struct fi_info *offer, struct fi_info **info, struct fid_fabric **fabric);

/* Releases such a list or copy. */
void provider_free(struct fi_info *info);

/* The meaning of a libfabric error number of either sign. */
const char *provider_error_text(int number);

/* Higher is better. Zero or less: not to be used unless the user names it. */
int provider_merit(const char *name);
bool provider_is_tcp(const char *name);

/* For the copy that provider_open() made. */
bool offer_uses_rma(const struct fi_info *offer);

/* False for loopback, container bridges and link-local addresses. */
bool offer_reaches_hosts(const struct fi_info *offer);

/* The system's name for the offer's adapter, such as "mlx5_0" or "eth1". */
const char *offer_adapter(const struct fi_info *offer);

#endif
