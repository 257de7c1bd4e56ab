/* Reading packets: from the inbox and the private rings in turn, in each writer's order. */
#ifndef LINK_SHM_READER_H
#define LINK_SHM_READER_H

#include "link/shm/state.h"

struct packet_view shm_peek(struct link *link);
void shm_release(struct link *link);

#endif
