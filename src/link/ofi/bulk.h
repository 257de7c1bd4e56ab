/* Transfers straight between the users' buffers: large messages, and accesses to windows.
 *
 * Where both ends use the fabric's RMA, exposing memory registers it for remote writes until the
 * transfer ends, and a put is such a write. Otherwise exposing posts a tagged receive, and a put is
 * the send that matches it, which opens no memory. The tag is random, as is a key where the
 * provider lets it be, and only the sender is told it. Past EXPOSURE_COUNT at once, expose()
 * refuses.
 *
 * Each transfer registers its buffer anew. The provider's cache makes that cheap, and it alone sees
 * the program unmap memory. */
#ifndef LINK_OFI_BULK_H
#define LINK_OFI_BULK_H

#include "link/ofi/state.h"

void fabric_bulk_open(struct fabric *fabric);
void fabric_bulk_push(struct fabric *fabric);
void fabric_bulk_close(struct fabric *fabric);

bool fabric_expose(struct route *route, void *to, size_t bytes, struct region *region);
enum transfer fabric_put(struct route *route, const void *from, size_t bytes,
                         const struct region *region, void **token);
enum transfer fabric_fetch(struct route *route, void *to, size_t bytes, const struct region *region,
                           void **token);
bool fabric_put_is_done(struct route *route, void *token);
bool fabric_unexpose(struct route *route, const struct region *region, bool filled);

void *fabric_open_memory(struct link *link, void *memory, size_t bytes, struct region *region);
void fabric_close_memory(struct link *link, void *opening);

#endif
