/* Writing packets: to a peer's inbox or a private ring, with the payload there or in a cell. */
#ifndef LINK_SHM_WRITER_H
#define LINK_SHM_WRITER_H

#include "link/shm/state.h"

struct packet_view shm_claim(struct route *route, size_t bytes);
void shm_commit(struct route *route);

/* Gives back the cells of peers that have been sent none since the last call, and collects this
 * rank's. */
void shm_return_cells(struct shm *shm);

/* Asks each peer whose queue was found full to ring this rank's doorbell when it has room. */
void shm_ask_for_room(struct link *link);

/* Gives back the rings that have not been written since the last call. */
void shm_leave_quiet_rings(struct link *link);

#endif
