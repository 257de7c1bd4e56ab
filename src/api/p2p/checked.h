/* What the point-to-point calls do under --check, once their arguments have been accepted. */
#ifndef API_P2P_CHECKED_H
#define API_P2P_CHECKED_H

#include "api/args/request.h"
#include "api/args/type.h"
#include "check/p2p.h"

/* Runs the exchange or makes its request, and finishes the call. */
COLD int checked_exchange_finish(struct call *call, const struct checked_exchange *exchange,
                                 enum p2p_form form, MPI_Status *status, MPI_Request *request);

/* The same for the plain forms. `request` is NULL in a blocking call. */
COLD int checked_send(struct call *call, const struct comm *comm, struct envelope to,
                      struct typed_array array, enum send_mode mode, enum p2p_form form,
                      MPI_Request *request);
COLD int checked_receive(struct call *call, const struct comm *comm, struct envelope from,
                         struct typed_array array, enum p2p_form form, MPI_Status *status,
                         MPI_Request *request);

#endif
