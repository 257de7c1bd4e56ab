/* Where the frames of the calling thread lie on its stack, as libgcc's unwinder finds them. */
#ifndef OS_CALL_FRAMES_H
#define OS_CALL_FRAMES_H

#include "base/common.h"

/* A function that is in the middle of a call. */
struct call_frame {
    void *return_address; /* into it */
    void *const *slot;    /* where that is kept on the stack; NULL if it cannot be told */
    uintptr_t stack_pointer, frame_pointer;
    uintptr_t end; /* DWARF's canonical frame address; 0 for the outermost */
};

/* From the frame that `site` returns to, outwards. Returns how many, which is 0 if the thread is
 * not in that call. */
int call_frames_find(const void *site, struct call_frame *frames, int limit);

/* The value of the register with that DWARF number, if it is one of the frame's two; else 0. */
uintptr_t call_frame_register(const struct call_frame *frame, unsigned number);

#endif
