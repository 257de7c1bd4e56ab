/* Sites: the places from which the program calls MPI, each with its whole stack. A site lasts as
 * long as the process, and equal stacks have the same one. */
#ifndef CHECK_SITE_H
#define CHECK_SITE_H

#include "os/stack.h"

struct check_site {
    uint32_t id;         /* from 1; 0 in a site of another process */
    uint64_t call_count; /* how often check_site() has given it */

    /* Where Python's frames were too costly to take, or the stacks too many, there is a rougher
     * site instead. This is that one, or the site itself. */
    struct check_site *rough;

    bool overstates_room;      /* see check/array.h */
    bool is_never_held;        /* see check/hold.h; set in the rough site */
    const struct stack *stack; /* `callee` is the name of the MPI call */
};

/* That of the MPI call in `call_origin`, which the calling thread must be making. Once a stack is
 * known, this reads one word for each frame. */
struct check_site *check_site(void);

/* The same, from a thread that may not own `call_origin`. */
struct check_site *check_site_of(const char *call, const void *return_address);

#endif
