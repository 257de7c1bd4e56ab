/* The life of the library: the world model and MPI sessions, which share one message engine.
 *
 * The first of them to begin starts the engine. Stopping it is a job-wide wait that happens once,
 * so it is done by MPI_Finalize if no session is open, and otherwise as the process exits. */
#ifndef COMM_SESSION_H
#define COMM_SESSION_H

#include "comm/comm.h"

struct session {
    struct error_scope scope;     /* has the index */
    struct extension send_buffer; /* MPI_Session_attach_buffer() */
};

/* MPI_Buffer_attach(). It is destroyed whenever the last of the world and the sessions ends. */
extern struct extension process_send_buffer;

/* NULL if there is none. */
struct session *session_at(uint32_t index);

#endif
