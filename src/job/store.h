/* Values by key, for a job of one and for mpiexec. It holds what start-up puts, and only grows. */
#ifndef JOB_STORE_H
#define JOB_STORE_H

#include "base/common.h"

/* All zeros is an empty store. */
struct store {
    void *tree;
};

/* Copies both. A later put replaces an earlier one. */
void store_put(struct store *store, const char *key, const void *value, size_t bytes);

/* NULL if nothing has that key. */
const void *store_get(const struct store *store, const char *key);

#endif
