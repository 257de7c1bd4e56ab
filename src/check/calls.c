#include "check/calls.h"

#include "check/lent.h"
#include "check/order.h"
#include "check/threads.h"
#include "check/touch.h"

void check_call_enter(const char *call, const void *return_address, bool needs_mpi)
{
    if (!needs_mpi)
        return;
    check_thread_enter(call, return_address);
    touches_collect();
    if (order_note_call(call))
        lent_end_requested();
}

void check_call_leave(void)
{
    touches_resume();
    check_thread_leave();
}

void check_call_resume(void)
{
    touches_collect();
}
