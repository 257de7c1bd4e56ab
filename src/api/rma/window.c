/* Making, freeing and asking about windows. */
#include "api/args/window.h"
#include "api/args/comm.h"
#include "api/args/object.h"
#include "api/args/output.h"
#include "api/args/value.h"
#include "check/array.h"
#include "check/collective.h"
#include "check/leak.h"
#include "check/rma/epochs.h"
#include "check/rma/lifetime.h"
#include "comm/attribute.h"
#include "comm/info.h"
#include "rma/create.h"
#include "rma/epoch.h"
#include "rma/origin.h"

static int make_window(struct call *call, struct window_arguments plan, MPI_Info info,
                       MPI_Comm handle, void *baseptr, MPI_Win *win)
{
    struct comm *comm = arg_intracomm(call, handle);
    bool allocates = plan.flavor == WINDOW_ALLOCATED || plan.flavor == WINDOW_SHARED;
    plan.hints = arg_info(call, info);
    arg_size(call, plan.bytes);
    if (plan.unit <= 0)
        call_fail(call, ERR_DISP, "disp_unit is %td; it must be positive", plan.unit);
    if (allocates)
        arg_pointer(call, baseptr, "baseptr");
    else if (!plan.base && plan.bytes > 0)
        call_fail(call, ERR_BASE,
                  "base is a null pointer, but size is %td; see MPI_Win_create_dynamic",
                  plan.bytes);
    arg_pointer(call, win, "win");

    if (call_is_checked(call) && call_ok(call) && plan.flavor == WINDOW_CREATED)
        check_rma_new_memory(plan.base, (size_t)plan.bytes);

    struct window *window = NULL;
    if (call_is_checked(call) && call_ok(call) && !allocates)
        check_list(plan.base, (size_t)plan.bytes, 1, "bytes of a window");
    check_constructor(call, comm,
                      &(struct collective_call){.name = "window",
                                                .digested = "the kind of window",
                                                .digest = plan.flavor});
    if (call_ok(call))
        call->error = window_create(comm, &plan, &window);
    if (window)
        *win = win_handle(window->scope.index);
    if (window)
        leak_watch(LEAK_WINDOW, window->scope.index);
    if (window && call_is_checked(call))
        check_rma_created(window);
    if (window && allocates)
        *(void **)baseptr = window->base;
    return call_finish(call);
}

static struct window_arguments plan_of(enum window_flavor flavor, void *base, MPI_Aint size,
                                       MPI_Aint disp_unit)
{
    return (struct window_arguments){
        .flavor = flavor, .base = base, .bytes = size, .unit = disp_unit};
}

int MPI_Win_create(void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
                   MPI_Win *win)
{
    return make_window(CALL(), plan_of(WINDOW_CREATED, base, size, disp_unit), info, comm, NULL,
                       win);
}

int MPI_Win_create_c(void *base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                     MPI_Win *win)
{
    return make_window(CALL(), plan_of(WINDOW_CREATED, base, size, disp_unit), info, comm, NULL,
                       win);
}

int MPI_Win_allocate(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
                     MPI_Win *win)
{
    return make_window(CALL(), plan_of(WINDOW_ALLOCATED, NULL, size, disp_unit), info, comm,
                       baseptr, win);
}

int MPI_Win_allocate_c(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                       void *baseptr, MPI_Win *win)
{
    return make_window(CALL(), plan_of(WINDOW_ALLOCATED, NULL, size, disp_unit), info, comm,
                       baseptr, win);
}

int MPI_Win_allocate_shared(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
                            void *baseptr, MPI_Win *win)
{
    return make_window(CALL(), plan_of(WINDOW_SHARED, NULL, size, disp_unit), info, comm, baseptr,
                       win);
}

int MPI_Win_allocate_shared_c(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                              void *baseptr, MPI_Win *win)
{
    return make_window(CALL(), plan_of(WINDOW_SHARED, NULL, size, disp_unit), info, comm, baseptr,
                       win);
}

int MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    return make_window(CALL(), plan_of(WINDOW_DYNAMIC, NULL, 0, 1), info, comm, NULL, win);
}

int MPI_Win_free(MPI_Win *win)
{
    struct call *call = CALL();
    arg_pointer(call, win, "win");
    struct window *window = arg_window(call, win ? *win : MPI_WIN_NULL);
    if (call_ok(call))
        call->error = epoch_check_closed(window);

    /* Whatever can fail comes first, while there is a window to handle the error. */
    if (call_ok(call))
        call->error = origin_flush(window, NULL);
    if (call_ok(call))
        call->error = attributes_delete_all(&window->attributes, window->scope.index);
    if (call_ok(call) && win) {
        call->scope = NULL;
        if (call_is_checked(call))
            check_rma_free(window);
        window_free(window);
        *win = MPI_WIN_NULL;
    }
    return call_finish(call);
}

static struct window *arg_dynamic_window(struct call *call, MPI_Win handle)
{
    struct window *window = arg_window(call, handle);
    if (window->flavor != WINDOW_DYNAMIC)
        call_fail(call, ERR_RMA_FLAVOR, "the window did not come from MPI_Win_create_dynamic");
    return window;
}

int MPI_Win_attach(MPI_Win win, void *base, MPI_Aint size)
{
    struct call *call = CALL();
    struct window *window = arg_dynamic_window(call, win);
    arg_size(call, size);
    if (call_is_checked(call) && call_ok(call))
        check_rma_new_memory(base, (size_t)size);
    if (call_ok(call))
        call->error = attached_add(&window->attached, base, (size_t)size);
    return call_finish(call);
}

int MPI_Win_detach(MPI_Win win, const void *base)
{
    struct call *call = CALL();
    struct window *window = arg_dynamic_window(call, win);
    if (call_ok(call))
        call->error = attached_remove(&window->attached, base);
    return call_finish(call);
}

/* What MPI_PROC_NULL stands for in a query. */
static const struct target *first_mapped(const struct window *window)
{
    for (int i = 0; i < window->node_size; i++) {
        const struct target *target = &window->targets[window->node_ranks[i]];
        if (target->mapped && target->bytes > 0)
            return target;
    }
    return window->targets;
}

static int query_shared(struct call *call, MPI_Win win, int rank, MPI_Aint *size,
                        struct integer_output disp_unit, void *baseptr)
{
    struct window *window = arg_window(call, win);
    const struct target *target = arg_target(call, window, rank);
    if (window->flavor == WINDOW_DYNAMIC)
        call_fail(call, ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    arg_pointer(call, size, "size");
    arg_pointer(call, baseptr, "baseptr");
    if (call_ok(call)) {
        if (call_is_checked(call))
            check_rma_shared(window);
        target = target ? target : first_mapped(window);
        *size = target->mapped ? target->bytes : 0;
        *(void **)baseptr = target->mapped;
        output_set(call, disp_unit, target->unit);
    }
    return call_finish(call);
}

int MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *baseptr)
{
    return query_shared(CALL(), win, rank, size, OUTPUT(disp_unit), baseptr);
}

int MPI_Win_shared_query_c(MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                           void *baseptr)
{
    return query_shared(CALL(), win, rank, size, OUTPUT(disp_unit), baseptr);
}

int MPI_Win_get_group(MPI_Win win, MPI_Group *group)
{
    struct call *call = CALL();
    const struct window *window = arg_window(call, win);
    arg_pointer(call, group, "group");
    if (call_ok(call))
        *group = group_hand_out(window->comm->local, window->session);
    return call_finish(call);
}

int MPI_Win_set_info(MPI_Win win, MPI_Info info)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    const struct info *hints = arg_info(call, info);
    if (call_ok(call))
        window_set_hints(window, hints);
    return call_finish(call);
}

int MPI_Win_get_info(MPI_Win win, MPI_Info *info_used)
{
    struct call *call = CALL();
    const struct window *window = arg_window(call, win);
    arg_pointer(call, info_used, "info_used");
    if (call_ok(call))
        *info_used = info_hand_out(info_duplicate(window->hints));
    return call_finish(call);
}

int MPI_Win_set_name(MPI_Win win, const char *win_name)
{
    struct call *call = CALL();
    struct window *window = arg_window(call, win);
    struct object_name name = arg_object_name(call, win_name, "win_name");
    if (call_ok(call))
        window_set_name(window, name.chars);
    return call_finish(call);
}

int MPI_Win_get_name(MPI_Win win, char *win_name, int *resultlen)
{
    struct call *call = CALL();
    const char *name = win == MPI_WIN_NULL ? "MPI_WIN_NULL" : arg_window(call, win)->name;
    return name_hand_out(call, name, win_name, "win_name", resultlen);
}
