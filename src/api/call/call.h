/* One MPI call in progress: its name and place for reports, and its first error.
 *
 *     int MPI_Comm_size(MPI_Comm handle, int *size)
 *     {
 *         struct call *call = CALL();
 *         struct comm *comm = arg_comm(call, handle);
 *         arg_pointer(call, size, "size");
 *         if (call_ok(call))
 *             *size = comm->size;
 *         return call_finish(call);
 *     }
 *
 * Each arg_*() checks one argument and translates it out of the ABI. Once the call has failed,
 * their results mean nothing, but each accepts the results of the others. The build gives every
 * MPI_ function its PMPI_ twin.
 *
 * Another thread or a callback may free a handle while the call waits or calls back. So the
 * communicators, datatypes, operations, groups, infos and error handlers that arg_*() gives are
 * held until call_finish(). MPI forbids freeing a window, file, session or request that is in use.
 */
#ifndef API_CALL_CALL_H
#define API_CALL_CALL_H

#include "abi.h" /* of the ABI being compiled; brings in its mpi.h */
#include "base/error.h"
#include "os/lock.h"
#include "stall/wait_for.h"

struct comm;
struct error_scope;

/* `error` and `gated` lie apart: read as one word just after a store to one, they would wait for
 * every earlier store, such as that of a packet. */
struct call {
    enum error error;
    const char *name;
    struct error_scope *scope; /* whose error handler applies: the first object named, if any */
    struct comm *comm;         /* held, with CALL_HOLDS_COMM; it saves the first one a list */
    unsigned char gated;       /* what the call took, for call_leave() to give back */
    unsigned hold_list;        /* see call_hold() */
};

/* In both `gated` and the gate. */
enum { CALL_LOCKED = 1 };
enum { CALL_HOLDS_COMM = 1 << 4 };

/* Zero while MPI is running and a call needs neither the lock nor recording. */
extern unsigned char call_gate;

/* Brings the gate up to date, after MPI or an MPI session has begun or ended. */
void call_gate_update(void);

void call_enter(struct call *call, const void *site, bool needs_mpi);
int call_leave(struct call *call);

static ALWAYS_INLINE struct call *call_begin(struct call *call, const void *site, bool needs_mpi)
{
    unsigned char gate = __atomic_load_n(&call_gate, __ATOMIC_RELAXED);
    if (LIKELY(!gate) || (gate == CALL_LOCKED && lock_try_biased())) {
        call->gated = gate;
        call_origin = (struct origin){call->name, site};
    } else {
        call_enter(call, site, needs_mpi);
    }
    return call;
}

/* CALL_ANYTIME() is for functions that work before MPI starts and after it ends. */
#define CALL() call_begin(&(struct call){.name = __func__}, __builtin_return_address(0), true)
#define CALL_AS(name_, site) call_begin(&(struct call){.name = (name_)}, (site), true)
#define CALL_ANYTIME()                                                                             \
    call_begin(&(struct call){.name = __func__}, __builtin_return_address(0), false)

/* A shortcut is a call with no `struct call`, for one that cannot fail and holds nothing. It may
 * begin only if no more than the lock, taken cheaply, stands in its way. */
struct shortcut {
    bool is_locked;
};

#define ORIGIN() ((struct origin){__func__, __builtin_return_address(0)})

static ALWAYS_INLINE bool shortcut_begin(struct shortcut *shortcut, struct origin origin)
{
    unsigned char gate = __atomic_load_n(&call_gate, __ATOMIC_RELAXED);
    shortcut->is_locked = gate;
    if (gate && UNLIKELY(gate != CALL_LOCKED || !lock_try_biased()))
        return false;
    call_origin = origin;
    return true;
}

static ALWAYS_INLINE void shortcut_end(struct shortcut shortcut)
{
    if (shortcut.is_locked)
        lock_release_held();
}

/* Whether the call must take its general path, where what it does is looked at. */
enum { CALL_OBSERVED = 1 << 7 };

static inline bool call_is_observed(const struct call *call)
{
    return UNLIKELY(call->gated & CALL_OBSERVED);
}

/* Whether the job runs under --check, and the call must tell check/ what it does. */
enum { CALL_CHECKED = 1 << 6 };

static inline bool call_is_checked(const struct call *call)
{
    return UNLIKELY(call->gated & CALL_CHECKED);
}

static inline bool call_ok(const struct call *call)
{
    return LIKELY(call->error == OK);
}

/* Fails the call, unless it has failed already. Show the bad value, and what would be right. */
COLD void call_fail(struct call *call, enum error class, const char *format, ...) PRINTF_LIKE(3, 4);

/* Passes one reference to `object` to the call, which releases it after its error handler. */
void call_hold(struct call *call, void *object, void (*release)(void *object));

/* Gives the call a copy of `scope`, which may be NULL, and whose object may go before the call
 * ends. */
COLD void call_copy_scope(struct call *call, const struct error_scope *scope);

/* Runs the error handler of the call's scope. Gives `code`, or what the handler made of it. */
COLD int call_raise(const struct call *call, int code);

/* Runs the error handler if the call failed, and gives the code to return. */
static ALWAYS_INLINE int call_finish(struct call *call)
{
    if (UNLIKELY(call->error != OK || call->gated > CALL_LOCKED))
        return call_leave(call);
    if (call->gated)
        lock_release_held();
    return MPI_SUCCESS;
}

/* A user's callback runs between these, without the lock: it may wait for a lock of its own, such
 * as Python's, that another thread holds while it calls MPI. Progress must use msg_defer(). */
struct callout {
    struct origin origin;
    int lock_depth;
};
struct callout callout_begin(void);
void callout_end(struct callout callout);

static inline void arg_pointer(struct call *call, const void *pointer, const char *name)
{
    if (UNLIKELY(!pointer))
        call_fail(call, ERR_ARG, "%s is a null pointer", name);
}

static inline size_t arg_count(struct call *call, MPI_Count count, const char *name)
{
    if (LIKELY(count >= 0))
        return (size_t)count;
    call_fail(call, ERR_COUNT, "%s is %lld; it must not be negative", name, (long long)count);
    return 0;
}

#endif
