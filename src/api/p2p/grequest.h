/* Generalized requests: operations that the program carries out, and MPI only waits for. */
#ifndef API_P2P_GREQUEST_H
#define API_P2P_GREQUEST_H

#include "api/args/request.h"

/* The state of a request of this kind. */
struct generalized {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *release;
    MPI_Grequest_cancel_function *cancel;
    void *state;
};

extern const struct request_kind generalized_kind;

#endif
