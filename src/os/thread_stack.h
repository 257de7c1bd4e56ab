/* The stack of another thread of this process, taken without its help and without ptrace().
 *
 * No system call of that thread fails or returns early for it. A thread that is inside the kernel
 * gets no signal: /proc tells where it sleeps. One that runs is held for a moment by the signal of
 * a timer on its own user time, which can expire only while the thread is outside the kernel. */
#ifndef OS_THREAD_STACK_H
#define OS_THREAD_STACK_H

#include "os/stack.h"

struct stack_order {
    int thread;
    int64_t until_ns; /* for a thread that waits for a processor, or has blocked the signal */

    /* The latest MPI call, which gives its name to the stack if the thread is in it. */
    const void *site;
    const char *callee;
};

/* False if the thread has ended, or could not be caught. One thread at a time may call this. */
bool thread_take_stack(const struct stack_order *order, struct stack *stack);

/* As /proc has it, such as 'R', 'S', 'T' or 'Z'; 'X' if there is no such thread. */
char thread_state(int process, int thread);

#endif
