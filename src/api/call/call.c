#include "api/call/call.h"

#include "api/call/error_code.h"
#include "api/call/local.h"
#include "api/call/polling.h"
#include "base/memory.h"
#include "base/text.h"
#include "check/calls.h"
#include "check/check.h"
#include "job/job.h"
#include "msg/msg.h"
#include "os/lock.h"
#include "os/settings.h"
#include "os/work.h"
#include "runtime/mixing.h"
#include "runtime/runtime.h"
#include "runtime/session.h"
#include "watch/failure.h"
#include "watch/recorder.h"

#include <pthread.h>
#include <stdio.h>

enum { GATE_LOCKED = CALL_LOCKED, GATE_SHUT = 2, GATE_RECORDED = 4, GATE_PENDING = 8 };
enum { GATE_CHECKED = CALL_CHECKED, GATE_SAMPLED = CALL_OBSERVED };
enum { HOLDS_LOCK = CALL_LOCKED, HOLDS_STARTUP_MUTEX = 2, HOLDS_TIMER = 4, HOLDS_OBJECTS = 8 };

unsigned char call_gate = GATE_SHUT;

/* Before any thread level is known, the calls that work at any time must still be thread-safe, and
 * several threads may race to open the first MPI session. */
static pthread_mutex_t startup_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void call_gate_update(void)
{
    unsigned char gate =
        (library_is_in_use() ? 0 : GATE_SHUT) | (lock_is_in_use() ? GATE_LOCKED : 0) |
        (recorder_profile ? GATE_RECORDED : 0) | (work_is_sampling() ? GATE_SAMPLED : 0);
    if (settings.check && library_is_in_use())
        gate |= GATE_CHECKED;
    if (runtime_is_pending())
        gate |= GATE_PENDING;
    work_on_sampling = call_gate_update;
    /* Pairs with gate_has(): whoever sees GATE_LOCKED sees a library that has started. */
    __atomic_store_n(&call_gate, gate, __ATOMIC_RELEASE);
}

static bool gate_has(unsigned char bit)
{
    return __atomic_load_n(&call_gate, __ATOMIC_ACQUIRE) & bit;
}

static NOINLINE void pass_gate(struct call *call, const void *site, bool needs_mpi)
{
    if (!gate_has(GATE_LOCKED)) {
        pthread_mutex_lock(&startup_mutex);
        call->gated = HOLDS_STARTUP_MUTEX;
        if (gate_has(GATE_LOCKED)) /* the thread before us turned the lock on */
            pthread_mutex_unlock(&startup_mutex);
    }
    if (gate_has(GATE_LOCKED)) {
        lock_acquire();
        call->gated = HOLDS_LOCK;
    }
    if (needs_mpi && gate_has(GATE_SHUT)) {
        mixing_refuse();
        call_fail(call, ERR_OTHER, "%s",
                  world_stage() == WORLD_ENDED
                      ? "it was called after MPI_Finalize"
                      : "it was called before MPI_Init, and with no session open");

        /* No handler can be in force, and the caller could not go on without the engine. */
        call_raise(&(struct call){.name = call->name}, error_code_create(call->name, call->error));
    }
    if (needs_mpi && gate_has(GATE_PENDING) && !call_needs_no_engine(call->name)) {
        call_origin = (struct origin){call->name, site};
        runtime_complete();
        call_gate_update();
    }
    if (call->gated & HOLDS_LOCK)
        process_note_locked_call();
}

static NOINLINE void sample_call(struct call *call)
{
    call->gated |= CALL_OBSERVED;
    if (!call_may_be_polling(call->name))
        work_note();
    work_review();
}

NOINLINE void call_enter(struct call *call, const void *site, bool needs_mpi)
{
    bool is_sampled = gate_has(GATE_SAMPLED);
    if (UNLIKELY(is_sampled))
        work_enter_call(); /* waiting for the lock is not the program's work */
    if (gate_has(GATE_SHUT | GATE_LOCKED | GATE_PENDING))
        pass_gate(call, site, needs_mpi);
    if (UNLIKELY(is_sampled))
        sample_call(call);
    call_origin = (struct origin){call->name, site};
    if (UNLIKELY(gate_has(GATE_CHECKED))) {
        call->gated |= CALL_CHECKED;
        check_call_enter(call->name, site, needs_mpi);
    }
    if (recorder_profile && recorder_enter(&call_origin))
        call->gated |= HOLDS_TIMER;
}

void call_fail(struct call *call, enum error class, const char *format, ...)
{
    if (call->error != OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    call->error = error_set_list(class, format, arguments);
    va_end(arguments);
}

struct call_hold {
    void *object;
    void (*release)(void *object);
};

struct hold_list {
    struct call_hold *holds;
    size_t count, capacity;
    unsigned next_idle;
};

/* There are as many lists as there have been calls with holds at once. A call has only the index
 * of its own, since every call would pay to clear a larger `struct call`. */
enum { HOLDS_KEPT_ROOM = 8 };
static struct table hold_lists;
static unsigned first_idle_list;

static COLD void hold_list_resize(struct hold_list *list, size_t capacity)
{
    list->capacity = capacity;
    list->holds = memory_resize(list->holds, capacity, sizeof *list->holds);
}

void call_hold(struct call *call, void *object, void (*release)(void *object))
{
    if (!(call->gated & HOLDS_OBJECTS)) {
        if (UNLIKELY(!first_idle_list))
            first_idle_list = table_add(&hold_lists, memory_zeroed(1, sizeof(struct hold_list)));
        call->gated |= HOLDS_OBJECTS;
        call->hold_list = first_idle_list;
        first_idle_list = ((struct hold_list *)hold_lists.objects[first_idle_list])->next_idle;
    }
    struct hold_list *list = hold_lists.objects[call->hold_list];

    /* Each block of an MPI_Alltoallv names the datatype again. */
    if (list->count > 0 && list->holds[list->count - 1].object == object) {
        release(object);
        return;
    }
    if (UNLIKELY(list->count == list->capacity))
        hold_list_resize(list, MAX(2 * list->capacity, HOLDS_KEPT_ROOM));
    list->holds[list->count++] = (struct call_hold){object, release};
}

static void release_holds(const struct call *call)
{
    struct hold_list *list = hold_lists.objects[call->hold_list];
    while (list->count > 0) {
        const struct call_hold *hold = &list->holds[--list->count];
        hold->release(hold->object);
    }
    if (UNLIKELY(list->capacity > HOLDS_KEPT_ROOM))
        hold_list_resize(list, HOLDS_KEPT_ROOM);
    list->next_idle = first_idle_list;
    first_idle_list = call->hold_list;
}

static void release_scope(void *scope)
{
    error_scope_destroy(scope);
    free(scope);
}

void call_copy_scope(struct call *call, const struct error_scope *scope)
{
    if (!scope)
        return;
    call->scope = memory_duplicate(scope, sizeof *scope);
    errhandler_hold(scope->handler);
    call_hold(call, call->scope, release_scope);
}

NOINLINE int call_leave(struct call *call)
{
    int code =
        call_ok(call) ? MPI_SUCCESS : call_raise(call, error_code_create(call->name, call->error));
    if (code != MPI_SUCCESS && call_is_checked(call))
        check_failed_call(error_code_text(code));
    if (call->gated & HOLDS_OBJECTS)
        release_holds(call);
    if (call->gated & CALL_HOLDS_COMM)
        comm_release(call->comm);
    if (call_is_checked(call))
        check_call_leave();
    if (call->gated & HOLDS_TIMER)
        recorder_leave();
    if (call->gated & HOLDS_LOCK)
        lock_release_held();
    else if (call->gated & HOLDS_STARTUP_MUTEX)
        pthread_mutex_unlock(&startup_mutex);
    if (call_is_observed(call))
        work_leave_call();
    if (code != MPI_SUCCESS)
        exception_throw();
    return code;
}

struct callout callout_begin(void)
{
    struct callout callout = {.origin = call_origin};
    if (gate_has(GATE_CHECKED))
        check_call_leave();
    callout.lock_depth = lock_suspend();
    return callout;
}

void callout_end(struct callout callout)
{
    lock_resume(callout.lock_depth);
    call_origin = callout.origin;
    if (gate_has(GATE_CHECKED))
        check_call_resume();
}

/* MPI 4 raises an error that belongs to no object on MPI_COMM_SELF. Where the program has chosen no
 * handler, that of MPI_COMM_WORLD serves, as under MPICH: many programs set that one alone. */
static const struct error_scope *scope_in_force(const struct error_scope *scope)
{
    if (world_stage() != WORLD_RUNNING)
        return scope;
    if (!scope)
        scope = &comm_at(COMM_SELF_INDEX)->scope;
    return error_scope_is_chosen(scope) ? scope : &comm_at(COMM_WORLD_INDEX)->scope;
}

static _Noreturn void end_job(const struct call *call, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    (void)snprintf(text, sizeof text, "%s", error_code_text(code));
    text_make_printable(text);

    /* The library's own sentences name the call and the rank already. */
    struct text whole = {0};
    if (strncmp(text, call->name, strlen(call->name)) != 0) {
        if (job.size > 0)
            text_add(&whole, "rank %d: ", job.rank);
        text_add(&whole, "%s: error code %d: ", call->name, code);
    }
    text_add(&whole, "%s", text);
    (void)fflush(stdout);
    (void)fflush(stderr);
    failure_tell(
        whole.chars,
        (struct origin){call->name, call_origin.name == call->name ? call_origin.site : NULL});
    msg_abort(1, whole.chars);
}

int call_raise(const struct call *call, int code)
{
    const struct error_scope *scope = scope_in_force(call->scope);
    if (scope && scope->handler->index == ERRHANDLER_THROW_INDEX)
        exception_prepare(code);
    if (scope && (scope->handler->index == ERRHANDLER_RETURN_INDEX ||
                  scope->handler->index == ERRHANDLER_THROW_INDEX))
        return code;
    if (!scope || !scope->handler->invoke)
        end_job(call, code);

    /* The handler may free its object, or replace itself. */
    struct error_scope kept = *scope;
    errhandler_hold(kept.handler);
    struct callout callout = callout_begin();
    kept.handler->invoke(kept.handler, &kept, &code);
    callout_end(callout);
    errhandler_release(kept.handler);
    return code;
}
