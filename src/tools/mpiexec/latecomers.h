/* The notice for ranks that keep the others waiting in MPI_Init. A rank that is late because it
 * computes, loads its libraries or waits for a processor gets none. */
#ifndef TOOLS_MPIEXEC_LATECOMERS_H
#define TOOLS_MPIEXEC_LATECOMERS_H

#include "tools/mpiexec/pmi_server.h"

/* Gives the notice, once, if it is due. Returns when to call again; INT64_MAX is at the next event.
 */
int64_t latecomers_attend(const struct pmi_server *server);

#endif
