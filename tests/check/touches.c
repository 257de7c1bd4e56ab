/* Loads and stores that only a watchpoint can see. */
#include "scenario.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

static MPI_Win window;
static int slots[4], value;
static volatile int seen;

static void begin(void)
{
    struct perf_event_attr watch = {.type = PERF_TYPE_BREAKPOINT,
                                    .size = sizeof watch,
                                    .exclude_kernel = 1,
                                    .bp_type = HW_BREAKPOINT_W,
                                    .bp_addr = (uintptr_t)&value,
                                    .bp_len = sizeof value};
    if (close((int)syscall(SYS_perf_event_open, &watch, 0, -1, -1, 0)) != 0) {
        puts("skipped: this system has no watchpoints");
        MPI_Abort(WORLD, 77);
    }
    MPI_Win_create(slots, sizeof slots, sizeof *slots, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
}

static void end(void)
{
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

SCENARIO(result_loaded_early, 1, "error result-used-early")
{
    begin();
    MPI_Get(&value, 1, MPI_INT, 0, 1, 1, MPI_INT, window); /* here */
    seen = value;                                          /* here */
    end();
}

SCENARIO(source_stored_with_the_same_value, 1, "error buffer-modified")
{
    begin();
    MPI_Put(&value, 1, MPI_INT, 0, 1, 1, MPI_INT, window); /* here */
    seen = value;
    value = 0; /* here */
    end();
}

SCENARIO(target_loads_what_is_put, 2, "error rma-local-conflict", "/own load/")
{
    begin();
    if (rank == 1)
        MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window); /* here */
    else
        seen = slots[0]; /* here */
    end();
}

SCENARIO(target_stores_what_is_got, 2, "error rma-local-conflict", "/own store/")
{
    begin();
    if (rank == 1)
        MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window); /* here */
    else
        slots[0] = 5; /* here */
    end();
}

SCENARIO(watch_moves_to_what_origins_use, 2, "error rma-local-conflict")
{
    begin();
    for (int round = 0; round < 3; round++) {
        if (rank == 1)
            MPI_Put(&value, 1, MPI_INT, 0, 3, 1, MPI_INT, window); /* here */
        else
            seen = slots[3]; /* here */
        MPI_Win_fence(0, window);
    }
    end();
}

SCENARIO(target_loads_what_is_got, 2, "clean")
{
    begin();
    if (rank == 1)
        MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    seen = slots[0];
    slots[1] = 1;
    end();
    seen = value;
}

SCENARIO(receive_loaded_early, 1, "note result-used-early")
{
    MPI_Request request;
    begin();
    MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request); /* here */
    MPI_Send(&size, 1, MPI_INT, 0, 0, WORLD);
    seen = value; /* here */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(value == 1);
    end();
}
