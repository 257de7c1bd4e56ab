/* Memory that the library allocates for the program, which is best for creating windows over. */
#include "api/args/object.h"
#include "api/args/window.h"
#include "check/rma/lifetime.h"
#include "rma/heap.h"
#include "rma/placement.h"

int MPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr)
{
    struct call *call = CALL();
    size_t alignment = placement_alignment(arg_info(call, info));
    arg_size(call, size);
    arg_pointer(call, baseptr, "baseptr");
    if (!call_ok(call))
        return call_finish(call);

    void *memory = heap_allocate((size_t)size, alignment);
    if (memory || posix_memalign(&memory, alignment, MAX((size_t)size, 1)) == 0)
        *(void **)baseptr = memory;
    else
        call_fail(call, ERR_NO_MEM, "there is no memory for %lld bytes", (long long)size);
    return call_finish(call);
}

int MPI_Free_mem(void *base)
{
    struct call *call = CALL();
    if (call_is_checked(call))
        check_rma_free_memory(base);
    enum heap_verdict verdict = call_ok(call) ? heap_free(base) : HEAP_FREED;
    if (verdict == HEAP_FOREIGN)
        free(base);
    else if (verdict == HEAP_NO_BLOCK)
        call_fail(call, ERR_BASE, "%p did not come from MPI_Alloc_mem, or it has been freed", base);
    return call_finish(call);
}
