/* Walks a copy of another thread's stack, with libdw. Unlike the compiler's unwinder, that cannot
 * fault, whatever the stack holds. One thread at a time may use this. */
#ifndef OS_LIBDW_UNWIND_H
#define OS_LIBDW_UNWIND_H

#include "os/stack.h"

/* Registers have DWARF's numbers. */
#ifdef __aarch64__
enum { REGISTER_FRAME_POINTER = 29, REGISTER_STACK_POINTER = 31, REGISTER_COUNT = 32 };
#else
enum { REGISTER_FRAME_POINTER = 6, REGISTER_STACK_POINTER = 7, REGISTER_COUNT = 16 };
#endif

enum { SNAPSHOT_STACK_BYTES = 256 * KIB };

/* A thread of this process at one moment. */
struct thread_snapshot {
    uint64_t counter, registers[REGISTER_COUNT];
    bool has_all_registers; /* and not only the stack pointer */
    int memory;             /* /proc/self/mem, for what the copy lacks */
    size_t stack_bytes;
    char stack[SNAPSHOT_STACK_BYTES]; /* from the stack pointer up */
};

/* The first call loads libdw. Without it, the trace has only the program counter. */
void snapshot_unwind(const struct thread_snapshot *snapshot, struct trace *trace);

#endif
