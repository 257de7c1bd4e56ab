/* Bulk data, copied by the kernel straight between two address spaces. */
#ifndef LINK_SHM_BULK_H
#define LINK_SHM_BULK_H

#include "link/shm/state.h"

/* Sets the sizes from which the route uses that, by what is known so far. */
void shm_set_bulk_sizes(struct shm_route *to);

bool shm_get(struct route *route, void *to, uint64_t address, size_t bytes, uint64_t guard_address,
             uint64_t *guard);
bool shm_expose(struct route *route, void *to, size_t bytes, struct region *region);
enum transfer shm_put(struct route *route, const void *from, size_t bytes,
                      const struct region *region, void **token);

#endif
