/* The sending side of the fabric link: packs packets into frames, and posts them.
 *
 * Providers queue without bound, some at the sender and some at the receiver, so there are three
 * bounds here. A route holds a few frames, after which claim() says full. A peer gets a window of
 * frames that it has not consumed, after which they wait here, and fill up. All routes share a pool
 * of frames; when slow peers hold it all, any other route may still have one small frame. */
#ifndef LINK_OFI_SEND_H
#define LINK_OFI_SEND_H

#include "link/ofi/state.h"

void fabric_sender_open(struct fabric *fabric);
void fabric_sender_close(struct fabric *fabric);
bool fabric_sender_push(struct fabric *fabric);
void fabric_acknowledge(struct fabric *fabric, struct fabric_route *route);
struct packet_view fabric_claim(struct route *base, size_t bytes);
void fabric_commit(struct route *base);
struct packet *fabric_lend(struct route *base, const void *payload, size_t bytes);
bool fabric_has_loans(struct route *base);

#endif
