/* Partitioned requests under --check: their types, and which of their partitions are in use. */
#ifndef CHECK_PARTITIONED_H
#define CHECK_PARTITIONED_H

#include "check/p2p.h"

/* `whole` has all the partitions. */
void check_partitioned_made(const struct request *request, const struct comm *comm,
                            const struct exchange_half *whole, int partition_count, bool is_send);

/* Each follows a call that has succeeded, and does nothing for a request of another kind. */
void check_partitioned_started(const struct request *request);
void check_partition_ready(const struct request *request, int partition);
void check_partition_arrived(const struct request *request, int partition);
COLD void check_partitioned_over(const struct request *request);

/* This comes before the call. */
void check_partitioned_free(const struct request *request);

void check_partitioned_stop(void);

#endif
