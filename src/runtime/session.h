/* The life of the library: the world model and MPI sessions, which share one message engine.
 *
 * The first of them to begin starts the engine. Stopping it is collective, and MPI_Session_finalize
 * is not, so only MPI_Finalize and the process's exit do that. MPI_Finalize does not if any process
 * has a session open. A session that begins after a stop starts the engine again. */
#ifndef RUNTIME_SESSION_H
#define RUNTIME_SESSION_H

#include "comm/comm.h"

struct session {
    struct error_scope scope;     /* has the index */
    struct extension send_buffer; /* MPI_Session_attach_buffer() */
    bool is_threaded;
};

/* MPI_Buffer_attach(). It is destroyed whenever the last of the world and the sessions ends. */
extern struct extension process_send_buffer;

enum world_stage { WORLD_NOT_BEGUN, WORLD_RUNNING, WORLD_ENDED };

/* Any thread may ask at any time. */
enum world_stage world_stage(void);

/* Whether the world or a session is running. */
bool library_is_in_use(void);

/* Makes MPI_COMM_WORLD and MPI_COMM_SELF. `is_threaded` turns the lock on for good. */
enum error world_begin(bool is_threaded);

/* The attributes of both must be gone. */
void world_end(void);

enum error session_begin(bool is_threaded, struct errhandler *handler, struct session **session);
void session_end(struct session *session);

bool sessions_are_open(void);

/* NULL if there is none. */
struct session *session_at(uint32_t index);

#endif
