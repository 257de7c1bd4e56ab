/* A stack in words: the user's own frames, and between them the libraries that were called. This
 * reads files and may load libdw, so it is for reports. All its texts are safe to print. */
#ifndef OS_STACK_NAMES_H
#define OS_STACK_NAMES_H

#include "base/text.h"
#include "os/stack.h"

enum { NAMED_FRAME_LIMIT = 16, FRAME_NAME_BYTES = 200 };

/* Those that read the same have equal bytes. */
struct named_stack {
    /* Innermost first: "solver.c:14 in step", or with no debug information, "step+0x1c in solver",
     * or for a library, the function by which it was entered: "VecNorm in libpetsc.so.3". */
    char frames[NAMED_FRAME_LIMIT][FRAME_NAME_BYTES];
    int frame_count;
    int user;        /* the user's innermost frame; 0 if there is none */
    bool has_user;   /* there is one */
    char call[48];   /* the MPI call as it was written, such as mpi4py's "recv"; may be empty */
    char source[96]; /* in Python, the text of the user's line */
};

void stack_name(const struct stack *stack, struct named_stack *named);

static inline bool named_stack_equals(const struct named_stack *one,
                                      const struct named_stack *other)
{
    return __builtin_memcmp(one, other, sizeof *one) == 0;
}

/* The user's innermost frame, or else the best that there is. */
static inline const char *named_stack_where(const struct named_stack *named)
{
    return named->frame_count > 0 ? named->frames[named->user] : "an unknown place";
}

/* Each of these adds lines, each after a newline and `indent` spaces. */

/* "at FRAME", and "called from FRAME" for each of the others. */
void text_add_frames(struct text *text, const struct named_stack *named, int indent);

/* For a text that has given named_stack_where() already: "through LIBRARY", "called from FRAME". */
void text_add_other_frames(struct text *text, const struct named_stack *named, int indent);

#endif
