/* Generalized requests: operations that the program carries out, and MPI only waits for. */
#ifndef API_GREQUEST_H
#define API_GREQUEST_H

#include "msg/request.h"

extern const struct request_kind generalized_kind;

#endif
