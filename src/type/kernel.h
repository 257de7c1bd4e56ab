/* The arithmetic of the predefined operations, on packed elements at any alignment. */
#ifndef TYPE_KERNEL_H
#define TYPE_KERNEL_H

#include "base/common.h"

/* out = left op right, where `op` is an OP_ that is defined on the TYPE_ `element`. The result may
 * be in the place of either operand, but must not overlap them otherwise. */
void kernel_reduce(unsigned op, unsigned element, const void *left, const void *right, void *out,
                   size_t bytes);

#endif
