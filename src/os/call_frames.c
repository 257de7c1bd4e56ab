#include "os/call_frames.h"

#include <unwind.h>

#ifdef __aarch64__
enum { FRAME_POINTER = 29, STACK_POINTER = 31 };
#else
enum { FRAME_POINTER = 6, STACK_POINTER = 7 };
#endif

struct frame_walk {
    const void *site;
    struct call_frame *frames;
    int count, limit;
    uintptr_t inner_pointer; /* the stack pointer of the frame before */
};

/* NOLINTBEGIN(performance-no-int-to-ptr): the unwinder gives addresses as numbers */

/* The callee keeps it, on x86-64 in its topmost word. */
static __attribute__((no_sanitize_address)) void *const *find_slot(const struct call_frame *frame,
                                                                   uintptr_t lowest)
{
    for (uintptr_t at = frame->stack_pointer - sizeof(void *); at >= lowest; at -= sizeof(void *))
        if (*(void *const *)at == frame->return_address)
            return (void *const *)at;
    return NULL;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *state)
{
    enum { LARGEST_FRAME_BYTES = 8 * MIB };
    struct frame_walk *walk = state;
    struct call_frame frame = {.return_address = (void *)_Unwind_GetIP(context),
                               .stack_pointer = _Unwind_GetCFA(context)};
    uintptr_t inner_pointer = walk->inner_pointer;
    walk->inner_pointer = frame.stack_pointer;
    if (walk->count > 0)
        walk->frames[walk->count - 1].end = frame.stack_pointer;
    else if (frame.return_address != walk->site)
        return _URC_NO_REASON;
    if (walk->count == walk->limit || !frame.return_address)
        return _URC_END_OF_STACK;

    /* A signal handler or a coroutine may have run on another stack. */
    if (frame.stack_pointer - inner_pointer < LARGEST_FRAME_BYTES)
        frame.slot = find_slot(&frame, inner_pointer);
    frame.frame_pointer = _Unwind_GetGR(context, FRAME_POINTER);
    walk->frames[walk->count++] = frame;
    return _URC_NO_REASON;
}

/* NOLINTEND(performance-no-int-to-ptr) */

int call_frames_find(const void *site, struct call_frame *frames, int limit)
{
    struct frame_walk walk = {.site = site, .frames = frames, .limit = limit};
    if (site)
        _Unwind_Backtrace(visit, &walk);
    return walk.count;
}

uintptr_t call_frame_register(const struct call_frame *frame, unsigned number)
{
    return number == STACK_POINTER   ? frame->stack_pointer
           : number == FRAME_POINTER ? frame->frame_pointer
                                     : 0;
}
