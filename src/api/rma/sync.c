/* Opening and closing a window's epochs, and completing operations within them. */
#include "api/args/object.h"
#include "api/args/window.h"
#include "check/rma/epochs.h"
#include "comm/group.h"
#include "rma/active.h"
#include "rma/epoch.h"
#include "rma/passive.h"

/* An assertion that means nothing to the call at hand is harmless, and other MPIs let it pass. */
static ALWAYS_INLINE void arg_assertions(struct call *call, int assertions)
{
    const int known = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE |
                      MPI_MODE_NOSUCCEED;
    if (UNLIKELY(assertions & ~known))
        call_fail(call, ERR_ASSERT,
                  "assert is %d; it must be 0, or MPI_MODE_NO... values joined by |", assertions);
}

static bool is_for_checks(const struct call *call)
{
    return call_is_checked(call) && call_ok(call);
}

static unsigned assertions_for_checks(int assertions)
{
    return (assertions & MPI_MODE_NOCHECK ? ASSERT_NOCHECK : 0) |
           (assertions & MPI_MODE_NOSTORE ? ASSERT_NOSTORE : 0) |
           (assertions & MPI_MODE_NOPUT ? ASSERT_NOPUT : 0) |
           (assertions & MPI_MODE_NOPRECEDE ? ASSERT_NOPRECEDE : 0) |
           (assertions & MPI_MODE_NOSUCCEED ? ASSERT_NOSUCCEED : 0);
}

int MPI_Win_fence(int assertions, MPI_Win win)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    arg_assertions(call, assertions);
    bool is_checked = is_for_checks(call);
    if (is_checked)
        check_rma_fence(window, assertions_for_checks(assertions));
    if (call_ok(call))
        call->error = active_fence(window, assertions & MPI_MODE_NOSUCCEED);
    if (is_checked)
        check_rma_fenced(window);
    return call_finish(call);
}

static int open_for_group(struct call *call, MPI_Group handle, int assertions, MPI_Win win,
                          enum error (*open)(struct window *, const struct rank_map *, bool),
                          void (*check)(struct window *, const struct rank_map *, unsigned))
{
    struct window *window = arg_window(call, win);
    const struct group *group = arg_group(call, handle);
    arg_assertions(call, assertions);
    if (is_for_checks(call))
        check(window, group->map, assertions_for_checks(assertions));
    if (call_ok(call))
        call->error = open(window, group->map, assertions & MPI_MODE_NOCHECK);
    return call_finish(call);
}

int MPI_Win_post(MPI_Group group, int assertions, MPI_Win win)
{
    return open_for_group(CALL(), group, assertions, win, active_post, check_rma_post);
}

int MPI_Win_start(MPI_Group group, int assertions, MPI_Win win)
{
    return open_for_group(CALL(), group, assertions, win, active_start, check_rma_start);
}

int MPI_Win_complete(MPI_Win win)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    if (is_for_checks(call))
        check_rma_complete(window);
    if (call_ok(call))
        call->error = active_complete(window);
    return call_finish(call);
}

int MPI_Win_wait(MPI_Win win)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    if (call_ok(call))
        call->error = active_end_exposure(window, NULL);
    if (is_for_checks(call))
        check_rma_waited(window);
    return call_finish(call);
}

int MPI_Win_test(MPI_Win win, int *flag)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    bool is_over = false;
    arg_pointer(call, flag, "flag");
    if (call_ok(call)) {
        call->error = active_end_exposure(window, &is_over);
        *flag = is_over;
    }
    if (is_for_checks(call) && is_over)
        check_rma_waited(window);
    return call_finish(call);
}

int MPI_Win_lock(int lock_type, int rank, int assertions, MPI_Win win)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    struct target *target = arg_target(call, window, rank);
    enum lock_mode mode = lock_type == MPI_LOCK_SHARED ? LOCK_MODE_SHARED : LOCK_MODE_EXCLUSIVE;
    if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
        call_fail(call, ERR_LOCKTYPE,
                  "lock_type is %d; it must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE", lock_type);
    arg_assertions(call, assertions);
    if (is_for_checks(call) && target)
        check_rma_lock(window, rank, mode == LOCK_MODE_EXCLUSIVE,
                       assertions_for_checks(assertions));
    if (call_ok(call) && target)
        call->error = passive_lock(window, target, mode, assertions & MPI_MODE_NOCHECK);
    return call_finish(call);
}

int MPI_Win_unlock(int rank, MPI_Win win)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    struct target *target = arg_target(call, window, rank);
    if (is_for_checks(call) && target)
        check_rma_unlock(window, rank);
    if (call_ok(call) && target)
        call->error = passive_unlock(window, target);
    return call_finish(call);
}

int MPI_Win_lock_all(int assertions, MPI_Win win)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    arg_assertions(call, assertions);
    if (is_for_checks(call))
        check_rma_lock(window, RANK_ANY, false, assertions_for_checks(assertions));
    if (call_ok(call))
        call->error = passive_lock_all(window, assertions & MPI_MODE_NOCHECK);
    return call_finish(call);
}

int MPI_Win_unlock_all(MPI_Win win)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    if (is_for_checks(call))
        check_rma_unlock(window, RANK_ANY);
    if (call_ok(call))
        call->error = passive_unlock_all(window);
    return call_finish(call);
}

enum completion { AT_ORIGIN, AT_TARGET };

/* `rank` is NULL for all. */
static ALWAYS_INLINE int flush(struct call *call, const int *rank, MPI_Win win,
                               enum completion completion)
{
    struct window *window = arg_window(call, win);
    struct target *target = rank ? arg_target(call, window, *rank) : NULL;
    if (!call_ok(call) || (rank && !target))
        return call_finish(call);
    if (call_is_checked(call) && epoch_is_passive(window))
        check_rma_flush(window, rank ? *rank : RANK_ANY, completion == AT_ORIGIN);
    if (UNLIKELY(!epoch_is_passive(window)))
        call_fail(call, ERR_RMA_SYNC, "nothing is locked; call MPI_Win_lock or MPI_Win_lock_all");
    else if (completion == AT_TARGET)
        call->error = passive_flush(window, target);
    else
        call->error = passive_flush_local(window, target);
    return call_finish(call);
}

int MPI_Win_flush(int rank, MPI_Win win)
{
    return flush(CALL(), &rank, win, AT_TARGET);
}

int MPI_Win_flush_all(MPI_Win win)
{
    return flush(CALL(), NULL, win, AT_TARGET);
}

int MPI_Win_flush_local(int rank, MPI_Win win)
{
    return flush(CALL(), &rank, win, AT_ORIGIN);
}

int MPI_Win_flush_local_all(MPI_Win win)
{
    return flush(CALL(), NULL, win, AT_ORIGIN);
}

/* Every window has the unified memory model, so there is no copy to bring up to date. */
int MPI_Win_sync(MPI_Win win)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    if (call_ok(call)) {
        window_poll(window);
        atomic_thread_fence(memory_order_seq_cst);
    }
    return call_finish(call);
}
