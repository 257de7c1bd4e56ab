/* One-sided accesses: those that conflict, and their nearest correct neighbours. */
#include "scenario.h"

#include <unistd.h>

/* Only the first element of a window or a buffer is watched, and only where the kernel lets it be.
 * These scenarios hold either way, since they keep away from it. */
enum { COUNT = 16, AT = 4 };

static MPI_Win window;
static int *slots, values[COUNT], results[COUNT];

static void make_window(void)
{
    MPI_Win_allocate(COUNT * sizeof *slots, sizeof *slots, MPI_INFO_NULL, WORLD, &slots, &window);
    for (int i = 0; i < COUNT; i++)
        values[i] = 100 * (rank + 1) + (slots[i] = i);
    MPI_Barrier(WORLD);
}

static void fence(void)
{
    MPI_Win_fence(0, window);
}

static void begin_fenced(void)
{
    make_window();
    fence();
}

static void end_fenced(void)
{
    fence();
    MPI_Win_free(&window);
}

static void begin_locked(void)
{
    make_window();
    MPI_Win_lock_all(0, window);
}

static void end_locked(void)
{
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

#define PUT(count, at) MPI_Put(values, count, MPI_INT, 0, at, count, MPI_INT, window)
#define GET(count, at) MPI_Get(results, count, MPI_INT, 0, at, count, MPI_INT, window)
#define ADD(type, op) MPI_Accumulate(values, 1, type, 0, AT, 1, type, op, window)

static void tell(int to)
{
    MPI_Send(NULL, 0, MPI_INT, to, 0, WORLD);
}

static void hear(int from)
{
    MPI_Recv(NULL, 0, MPI_INT, from, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 is exposed to all the others. */
static void post_or_start(int post_assertions, int start_assertions)
{
    MPI_Group all, group;
    MPI_Win_get_group(window, &all);
    (rank == 0 ? MPI_Group_excl : MPI_Group_incl)(all, 1, (int[]){0}, &group);
    if (rank == 0)
        MPI_Win_post(group, post_assertions, window);
    if (start_assertions)
        MPI_Barrier(WORLD);
    if (rank != 0)
        MPI_Win_start(group, start_assertions, window);
    MPI_Group_free(&group);
    MPI_Group_free(&all);
}

static void wait_or_complete(void)
{
    (rank == 0 ? MPI_Win_wait : MPI_Win_complete)(window);
}

/* Between origins, in active epochs. */

SCENARIO(put_and_get_in_one_fence, 3, "error rma-conflict", "/writes bytes 16-27/",
         "/reads bytes 24-31/")
{
    begin_fenced();
    for (int round = 0; round < 3; round++, fence()) {
        if (rank == 1)
            PUT(3, AT); /* here */
        MPI_Barrier(WORLD);
        if (rank == 2)
            GET(2, AT + 2); /* here */
    }
    end_fenced();
}

SCENARIO(neighbours_and_readers_in_one_fence, 3, "clean")
{
    begin_fenced();
    MPI_Datatype thirds;
    MPI_Type_vector(3, 1, 3, MPI_INT, &thirds);
    MPI_Type_commit(&thirds);
    MPI_Put(values, 3, MPI_INT, 0, rank, 1, thirds, window);
    MPI_Type_free(&thirds);
    GET(4, 9);
    fence();
    GET(9, 0);
    end_fenced();
}

SCENARIO(accumulates_of_one_type, 3, "clean")
{
    begin_fenced();
    for (int i = 0; i < 1000; i++)
        ADD(MPI_INT, MPI_SUM);
    MPI_Fetch_and_op(NULL, results, MPI_INT, 0, AT, MPI_NO_OP, window);
    end_fenced();
}

SCENARIO(accumulates_of_two_types, 2, "error buffer-type", "error rma-conflict", "/as MPI_FLOAT/")
{
    begin_fenced();
    ADD(rank == 0 ? MPI_INT : MPI_FLOAT, MPI_SUM); /* here */
    end_fenced();
}

SCENARIO(accumulates_of_two_operations, 2, "note rma-mixed-operations")
{
    begin_fenced();
    ADD(MPI_INT, rank == 0 ? MPI_SUM : MPI_MAX); /* here */
    end_fenced();
}

SCENARIO(puts_in_one_exposure, 3, "error rma-conflict")
{
    make_window();
    post_or_start(0, 0);
    if (rank > 0)
        PUT(1, AT); /* here */
    wait_or_complete();
    MPI_Win_free(&window);
}

SCENARIO(puts_in_two_exposures, 3, "clean")
{
    make_window();
    for (int round = 1; round <= 2; round++) {
        post_or_start(0, 0);
        if (rank == round)
            PUT(1, AT);
        wait_or_complete();
        slots[AT]++;
    }
    MPI_Win_free(&window);
}

/* Between origins, in passive epochs. */

static void put_under(int lock)
{
    MPI_Win_lock(lock, 0, 0, window);
    PUT(4, AT);
    MPI_Win_unlock(0, window);
}

SCENARIO(puts_under_shared_locks, 3, "error rma-conflict", "/in put_under/")
{
    make_window();
    usleep(rank == 2 ? 50000 : 0);
    if (rank > 0)
        put_under(MPI_LOCK_SHARED);
    MPI_Win_free(&window);
}

SCENARIO(puts_under_an_exclusive_lock, 3, "clean")
{
    make_window();
    if (rank > 0)
        put_under(rank == 1 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED);
    MPI_Win_free(&window);
}

SCENARIO(puts_ordered_by_message_and_barrier, 3, "clean")
{
    make_window();
    if (rank == 2)
        hear(1);
    if (rank > 0)
        put_under(MPI_LOCK_SHARED);
    if (rank == 1)
        tell(2);
    MPI_Barrier(WORLD);
    if (rank == 1)
        put_under(MPI_LOCK_SHARED);
    MPI_Win_free(&window);
}

SCENARIO(message_before_the_flush, 3, "error rma-conflict")
{
    begin_locked();
    if (rank == 1) {
        PUT(1, AT); /* here */
        tell(2);
    } else if (rank == 2) {
        hear(1);
        GET(1, AT); /* here */
    }
    end_locked();
}

SCENARIO(barrier_before_the_flush, 3, "error rma-conflict")
{
    begin_locked();
    if (rank == 1)
        PUT(1, AT); /* here */
    MPI_Barrier(WORLD);
    if (rank == 2)
        GET(1, AT); /* here */
    end_locked();
}

SCENARIO(ordered_by_a_flag_in_the_window, 3, "clean")
{
    begin_locked();
    int flag = 0;
    if (rank == 1) {
        PUT(4, AT);
        MPI_Win_flush(0, window);
        MPI_Accumulate(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_REPLACE, window);
        MPI_Win_flush(0, window);
    }
    while (rank == 2 && !flag) {
        MPI_Fetch_and_op(NULL, &flag, MPI_INT, 0, 0, MPI_NO_OP, window);
        MPI_Win_flush(0, window);
    }
    if (rank == 2)
        PUT(4, AT);
    end_locked();
}

SCENARIO(ordered_by_waiting_for_a_lock, 3, "clean")
{
    make_window();
    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window);
    MPI_Barrier(WORLD);
    if (rank == 2)
        MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window);
    if (rank > 0) {
        put_under(MPI_LOCK_SHARED);
        MPI_Win_unlock(2, window);
    }
    MPI_Win_free(&window);
}

/* Within one origin. */

SCENARIO(get_after_a_local_flush, 2, "error rma-conflict", "/MPI_Win_flush/")
{
    begin_locked();
    if (rank == 1) {
        PUT(1, AT); /* here */
        MPI_Win_flush_local(0, window);
        GET(1, AT); /* here */
    }
    end_locked();
}

SCENARIO(each_completed_before_the_next, 2, "clean")
{
    begin_locked();
    if (rank == 1) {
        MPI_Request request;
        PUT(1, AT);
        MPI_Win_flush(0, window);
        GET(1, AT);
        MPI_Win_flush_local(0, window);
        MPI_Rget(results, 1, MPI_INT, 0, AT, 1, MPI_INT, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        values[0] = results[0];
        PUT(1, AT);
    }
    end_locked();
}

/* The origin's buffers. */

SCENARIO(source_changed, 1, "error buffer-modified")
{
    begin_fenced();
    PUT(4, AT); /* here */
    values[3]++;
    MPI_Win_fence(0, window); /* here */
    MPI_Win_free(&window);
}

SCENARIO(result_changed, 1, "error buffer-modified")
{
    begin_fenced();
    GET(4, AT); /* here */
    results[3] = -1;
    end_fenced();
}

SCENARIO(result_is_the_next_source, 1, "error buffer-overlap")
{
    begin_fenced();
    GET(1, AT);                                             /* here */
    MPI_Put(results, 1, MPI_INT, 0, 9, 1, MPI_INT, window); /* here */
    end_fenced();
}

SCENARIO(result_is_broadcast, 1, "error buffer-overlap")
{
    begin_fenced();
    GET(1, AT);                               /* here */
    MPI_Bcast(results, 1, MPI_INT, 0, WORLD); /* here */
    end_fenced();
}

SCENARIO(source_in_the_window_is_written, 2, "error rma-conflict", "/as its buffer/")
{
    begin_fenced();
    MPI_Put(&slots[AT], 1, MPI_INT, 1 - rank, AT + 1 - rank, 1, MPI_INT, window); /* here */
    end_fenced();
}

SCENARIO(types_differ, 1, "error type-mismatch", "/2 MPI_INT at its origin, and 1 MPI_DOUBLE/")
{
    begin_fenced();
    MPI_Put(values, 2, MPI_INT, 0, AT, 1, MPI_DOUBLE, window); /* here */
    end_fenced();
}

/* The target's own stores. */

SCENARIO(store_before_a_put, 2, "error rma-local-conflict")
{
    begin_fenced();
    if (rank == 0) {
        slots[AT] = -1;
    } else {
        usleep(50000);
        PUT(1, AT); /* here */
    }
    end_fenced();
}

SCENARIO(store_after_a_get, 2, "error rma-local-conflict")
{
    begin_fenced();
    if (rank == 1)
        GET(1, AT); /* here */
    MPI_Barrier(WORLD);
    slots[AT] = -1;
    end_fenced();
}

SCENARIO(store_after_a_short_put, 2, "error rma-local-conflict")
{
    MPI_Win_create(results, sizeof results, sizeof *results, MPI_INFO_NULL, WORLD, &window);
    fence();
    if (rank == 1)
        PUT(1, AT); /* here */
    (rank == 1 ? tell : hear)(1 - rank);
    results[AT] = -1;
    end_fenced();
}

SCENARIO(store_ordered_before_a_get, 2, "clean")
{
    begin_fenced();
    slots[0] = slots[AT] = -1;
    (rank == 0 ? tell : hear)(1 - rank);
    if (rank == 1)
        GET(AT + 1, 0);
    end_fenced();
}

SCENARIO(store_without_a_lock, 2, "error rma-local-conflict", "/in put_under/")
{
    make_window();
    if (rank == 0)
        slots[AT] = -1;
    else
        usleep(50000), put_under(MPI_LOCK_EXCLUSIVE);
    MPI_Win_free(&window);
}

SCENARIO(store_under_a_lock, 2, "clean")
{
    make_window();
    for (int i = 0; i < 20 && rank == 0; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        slots[0] = slots[AT] = -i;
        MPI_Win_unlock(0, window);
    }
    if (rank == 1)
        put_under(MPI_LOCK_SHARED);
    MPI_Win_free(&window);
}

SCENARIO(flag_is_polled_and_reset, 2, "clean")
{
    begin_locked();
    if (rank == 1) {
        PUT(4, AT);
        MPI_Win_flush(0, window);
        PUT(1, 0);
        MPI_Win_flush(0, window);
    } else {
        do
            MPI_Win_sync(window);
        while (!*(volatile int *)slots);
        slots[0] = slots[AT] = 0;
    }
    end_locked();
}

/* Assertions and epochs. */

SCENARIO(put_despite_noput, 2, "error rma-assertion", "/MPI_MODE_NOPUT/")
{
    make_window();
    MPI_Win_fence(MPI_MODE_NOPUT, window); /* here */
    if (rank == 1)
        PUT(1, AT); /* here */
    end_fenced();
}

SCENARIO(put_despite_noprecede, 1, "error rma-assertion", "/MPI_MODE_NOPRECEDE/")
{
    begin_fenced();
    PUT(1, AT);                                /* here */
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window); /* here */
    MPI_Win_free(&window);
}

SCENARIO(store_despite_nostore, 1, "error rma-assertion", "/byte 16 /")
{
    begin_fenced();
    slots[AT]++;
    MPI_Win_fence(MPI_MODE_NOSTORE, window); /* here */
    MPI_Win_free(&window);
}

SCENARIO(true_assertions, 2, "clean")
{
    make_window();
    MPI_Win_fence(MPI_MODE_NOPRECEDE | (rank == 1 ? MPI_MODE_NOPUT : 0), window);
    if (rank == 1)
        PUT(1, AT);
    MPI_Get(&slots[9], 1, MPI_INT, 0, 8, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED, window);
    post_or_start(MPI_MODE_NOCHECK, MPI_MODE_NOCHECK);
    wait_or_complete();
    MPI_Win_free(&window);
}

SCENARIO(nosucceed_in_one_rank, 2, "error collective-argument", "/MPI_MODE_NOSUCCEED/")
{
    make_window();
    MPI_Win_fence(rank == 0 ? MPI_MODE_NOSUCCEED : 0, window); /* here */
    MPI_Win_free(&window);
}

SCENARIO(nocheck_in_start_alone, 2, "error rma-assertion", "/MPI_MODE_NOCHECK/")
{
    make_window();
    post_or_start(0, MPI_MODE_NOCHECK);
    wait_or_complete();
    MPI_Win_free(&window);
}

SCENARIO(fence_in_one_rank, 2, "error collective-order")
{
    make_window();
    if (rank == 0)
        MPI_Win_fence(0, window); /* here */
    MPI_Win_free(&window);        /* here */
}

SCENARIO(request_in_a_fence, 1, "error rma-epoch")
{
    MPI_Request request;
    begin_fenced();
    MPI_Rput(values, 1, MPI_INT, 0, AT, 1, MPI_INT, window, &request); /* here */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    end_fenced();
}

SCENARIO(lock_left_open, 1, "error rma-epoch", "note handle-leak")
{
    make_window();
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window); /* here */
}

SCENARIO(fence_left_open, 1, "error rma-epoch", "note handle-leak")
{
    begin_fenced();
    PUT(1, AT); /* here */
}

/* The window's memory. */

SCENARIO(memory_freed_early, 1, "note rma-memory", "/has been freed/", "unsanitized")
{
    void *memory = malloc(200);
    MPI_Win_create(memory, 200, 1, MPI_INFO_NULL, WORLD, &window); /* here */
    free(memory);
    MPI_Win_free(&window); /* here */
}

SCENARIO(mpi_memory_freed_early, 1, "note rma-memory", "error rma-memory")
{
    void *memory;
    MPI_Alloc_mem(200, MPI_INFO_NULL, &memory);
    MPI_Win_create(memory, 200, 1, MPI_INFO_NULL, WORLD, &window); /* here */
    MPI_Free_mem(memory);                                          /* here */
    MPI_Win_fence(0, window);                                      /* here */
    MPI_Win_free(&window);
}

static void make_window_in_frame(void)
{
    char memory[8192] = {0};
    MPI_Win_create(memory, 64, 1, MPI_INFO_NULL, WORLD, &window);
}

SCENARIO(memory_out_of_scope, 1, "error rma-memory", "/has returned/")
{
    make_window_in_frame();
    MPI_Win_fence(0, window); /* here */
    MPI_Win_free(&window);
}

SCENARIO(memory_too_short, 1, "error buffer-size", "error rma-memory", "/not all mapped/")
{
    MPI_Win_create(values, (MPI_Aint)1 << 40, 1, MPI_INFO_NULL, WORLD, &window); /* here */
    MPI_Win_free(&window);
}

SCENARIO(memory_shorter_than_the_window, 1, "error buffer-size", "/of values/")
{
    MPI_Win_create(values, 2 * sizeof values, 1, MPI_INFO_NULL, WORLD, &window); /* here */
    MPI_Win_free(&window);
}
