#include "check/order.h"

#include "base/map.h"

#include <string.h>

struct order_counts order_now, order_before_call;

/* The calls that are local, or that count for themselves. Leaving one out only hides races. */
static bool is_exchange(const char *call)
{
    static const char *const parts[] = {
        "MPI_Put",   "MPI_Rput",   "MPI_Get",   "MPI_Rget",        "ccumulate",   "_Fetch_and_op",
        "_and_swap", "_Win_flush", "_Win_lock", "_Win_unlock",     "MPI_Type_",   "MPI_Group_",
        "MPI_Op_",   "MPI_Info_",  "MPI_Aint_", "_Comm_rank",      "_Comm_size",  "_Comm_group",
        "_Win_get_", "_get_attr",  "_mem",      "_set_errhandler", "_Win_attach", "_Win_detach"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(call, parts[i]))
            return false;
    return true;
}

bool order_note_call(const char *call)
{
    static struct map verdicts;
    static const bool yes = true, no = false;
    const bool *verdict = map_get(&verdicts, (uintptr_t)call);
    if (!verdict) {
        verdict = is_exchange(call) ? &yes : &no;
        map_set(&verdicts, (uintptr_t)call, (void *)verdict);
    }
    order_before_call = order_now;
    order_now.exchanges += *verdict;
    return *verdict;
}
