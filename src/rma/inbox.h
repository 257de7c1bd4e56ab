/* Short puts in a fence's epoch, to memory that only its owner has mapped.
 *
 * A system call for each would cost more than the fences around it. So the origin leaves the data
 * in the target's inbox, which the host shares, and the target copies it into place in the fence
 * that ends the epoch. Successive epochs use the two banks in turn. A put that finds no room goes
 * another way. A window has inboxes only if all its members can see them. */
#ifndef RMA_INBOX_H
#define RMA_INBOX_H

#include "rma/operation.h"

enum { INBOX_BANK_BYTES = 32 * KIB };

struct inbox_bank {
    alignas(128) _Atomic uint32_t used_bytes; /* origins add; the target clears */
    _Atomic uint32_t is_awaited;              /* the same */
    alignas(128) char records[INBOX_BANK_BYTES];
};

struct inbox {
    struct inbox_bank banks[2];
};

/* Returns whether that did it. */
bool inbox_put(const struct rma_operation *access);

/* Call before any other operation on a target with an inbox, so that it follows the puts before it:
 * those of the last epoch, which the target may still be copying, and this rank's own of this one,
 * which are taken back and given to `put`. */
void inbox_settle(struct window *window, struct target *target,
                  void (*put)(struct rma_operation *access));

/* Call after each barrier that ends an epoch. */
void inbox_drain(struct window *window);

/* Makes puts take effect at once instead. All members must call it, before any operation. */
void inbox_forgo(struct window *window);

#endif
