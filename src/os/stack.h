/* A thread's stack, in a form that means the same to another process, or to another host with the
 * same files. Taking one reads no debug information: os/stack_names.h does that, when it is shown.
 * In a Python program, the script's frames take the place of the interpreter's. */
#ifndef OS_STACK_H
#define OS_STACK_H

#include "base/common.h"

enum { STACK_FRAME_LIMIT = 48, STACK_NAMES_BYTES = 1920 };

enum frame_kind { FRAME_LIBRARY, FRAME_PROGRAM, FRAME_PYTHON };

struct stack_frame {
    uint64_t address;        /* a return address, as its file counts them; in Python, a line */
    uint16_t file, function; /* offsets into `names`; only Python's frames have a function */
    uint32_t kind;
};

/* Plain data. All zeros is an empty stack, and equal stacks have equal bytes. The innermost frame
 * comes first. Of a stack that is too deep, the middle of each long run in one file is left out. */
struct stack {
    uint16_t frame_count, names_bytes;
    uint32_t is_interrupted; /* it begins wherever the thread was, and not at a call of MPI */
    char callee[48];         /* if known, the MPI function that the first frame called */
    struct stack_frame frames[STACK_FRAME_LIMIT];
    char names[STACK_NAMES_BYTES];
};

/* The calling thread's stack, from the MPI call that returns to `site`, or with NULL, from the
 * innermost MPI call. If the thread is not in that call, the site is the only frame. `callee`
 * names the call, and may be NULL. */
void stack_take(const void *site, const char *callee, struct stack *stack);

/* The same, for callers that keep many: equal stacks give the same pointer, which is valid for
 * good. It takes a few microseconds, and in Python about five more for each frame. Once thousands
 * of different stacks are kept, further ones have only their site. `callee` is a literal. */
const struct stack *stack_keep(const void *site, const char *callee);

/* These make a stack by hand, from an empty one. Only Python's frames have a function. */
void stack_add_frame(struct stack *stack, enum frame_kind kind, uint64_t address, const char *file,
                     const char *function);
void stack_set_callee(struct stack *stack, const char *callee);

/* Makes one that came from another process safe to use. */
void stack_clean(struct stack *stack);

static inline bool stack_equals(const struct stack *one, const struct stack *other)
{
    return __builtin_memcmp(one, other, sizeof *one) == 0;
}

static inline const char *stack_file(const struct stack *stack, const struct stack_frame *frame)
{
    return stack->names + frame->file;
}

/* Whether the file is this library, or a language binding on top of it. */
bool file_is_mpi(const char *path);

/* Whether it belongs to the system, or to an installed Python package. */
bool file_is_installed(const char *path);

bool file_may_be_users(const char *path);
bool file_is_c_library(const char *path);
bool file_is_interpreter(const char *path);

/* The steps of taking a stack, for signal handlers and for the stacks of other threads. None of
 * them allocates. */

enum { TRACE_LIMIT = 256, TRACE_OUTER_KEPT = 64, TRACE_STEP_LIMIT = 1 << 20 };

/* Return addresses, innermost first. Of too many, those in the middle are left out. */
struct trace {
    int count, interruption_count;
    int interruptions[4]; /* the innermost frames that had made no call, as when a signal came */
    uintptr_t addresses[TRACE_LIMIT];
};

void trace_add(struct trace *trace, uintptr_t address, bool is_interrupted);

/* Of the calling thread. If a ruined stack makes it fault, the trace has what came before. */
void trace_take(struct trace *trace);

/* A file as this process has it mapped. */
struct mapped_file {
    uintptr_t first, end, bias;
    bool is_program;
    char path[256];
};

struct raw_stack {
    const uintptr_t *addresses;
    int count;
    const char *python; /* the thread's part of a dump of os/python.h, or NULL */
};

void stack_build(const struct raw_stack *raw, struct stack *stack);

bool mapped_file_find(uintptr_t address, struct mapped_file *file);

#endif
