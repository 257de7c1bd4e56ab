/* Random programs of sends and receives. Most would finish with unlimited buffering, many need far
 * more than the budget to do so, and some have a mistake in them. */
#ifndef SIM_PROGRAM_H
#define SIM_PROGRAM_H

#include "msg/msg.h"
#include "world.h"

enum { STEP_LIMIT = 1024, CONTEXT_COUNT = 2 };

enum action { SEND, RECEIVE, WAIT_ALL, WAIT_ANY, COMPUTE };

enum manner {
    BLOCKING,
    NONBLOCKING,
    FREED,     /* a send whose request is freed at once */
    CANCELLED, /* cancelled at once, and waited for */
    PROBED,    /* a receive after a blocking probe */
    TAKEN,     /* after a matched probe */
    POLLED,    /* after polling probes */
};

struct step {
    enum action action;
    enum manner manner;
    bool synchronous;
    int context, peer, tag;
    size_t bytes; /* for COMPUTE, nanoseconds */

    /* What happened. */
    unsigned char *data;
    struct request *request;
    bool started, finished;
    struct outcome outcome;
    bool matched; /* set by the model */
};

struct program {
    struct step steps[STEP_LIMIT];
    int count, next; /* `next` is `count` in MPI_Finalize */
    int64_t moved_ns;
};

extern struct program programs[RANK_LIMIT];

/* When a rank last finished a step. */
extern int64_t program_moved_ns;

void program_generate(int rank_count);
void program_run(int process);
void program_print(void);
void program_destroy(void);

static inline unsigned char payload_byte(int sender, const struct step *send, size_t offset)
{
    size_t number = (size_t)(send - programs[sender].steps);
    return (unsigned char)((size_t)sender * 101 + number * 7 + (number >> 5) + offset % 251);
}

/* model.c: both return NULL, or what is wrong. */

/* Whether each receive got the message that MPI's rules give it. */
const char *model_check_matching(void);

/* Whether each unfinished rank would be stuck with unlimited buffering too. After the above. */
const char *model_check_stuck(void);

#endif
