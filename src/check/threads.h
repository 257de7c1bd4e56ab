/* Threads that exceed the granted level, or race in collectives or on a request.
 *
 * A race is told only if two threads really are inside MPI at once, so a program that orders them,
 * by whatever means, is never accused. To make that likely in one that does not, the first calls
 * from each place linger while other threads run. This file has its own mutex, since a program that
 * breaks its level has no other. */
#ifndef CHECK_THREADS_H
#define CHECK_THREADS_H

#include "base/common.h"

enum thread_level { LEVEL_SINGLE, LEVEL_FUNNELED, LEVEL_SERIALIZED, LEVEL_MULTIPLE };

/* The world model begins in this thread, and ends. Threads of MPI sessions may outlast it. */
void check_threads_begin(enum thread_level level);
void check_threads_end(bool has_sessions);

/* A thread that runs a user's callback has left, since it may never come back. */
void check_thread_enter(const char *call, const void *return_address);
void check_thread_leave(void);

/* Whether more than one thread has called MPI. */
bool check_threads_are_several(void);

/* Each of these claims something until the thread leaves. They may give up the library's lock. */

/* A window or a file stands for its own communicator. */
void check_thread_claim_collective(const void *comm);

/* The program's array, which the call will complete. */
struct request_claim {
    const void *handles;
    int count;
    uint32_t (*active_at)(const void *handles, int place); /* a request's index, or 0 */
};

COLD void check_thread_claim_requests(struct request_claim claim);

#endif
