/* Opens the best provider that starts on every rank of the job. Where that is not the best that
 * some host has, rank 0 says why, once. */
#ifndef LINK_OFI_SELECTION_H
#define LINK_OFI_SELECTION_H

#include "link/ofi/endpoint.h"

/* Collective over the job. `endpoint` starts as zeros, and may be closed after a failure too. */
enum error selection_open(struct endpoint *endpoint);

#endif
