#include "rma/create.h"

#include "coll/coll.h"
#include "comm/construct.h"
#include "comm/info.h"
#include "os/memcheck.h"
#include "rma/inbox.h"
#include "rma/origin.h"
#include "rma/placement.h"
#include "rma/target.h"

#include <limits.h>

static struct window *window_allocate(struct comm *comm, const struct window_arguments *arguments)
{
    struct window *window = memory_allocate(sizeof *window);
    *window = (struct window){
        .targets = memory_zeroed((size_t)comm->size, sizeof *window->targets),
        .rank = comm->rank,
        .size = comm->size,
        .comm = comm,
        .base = arguments->base,
        .bytes = arguments->bytes,
        .unit = (int)MIN(arguments->unit, INT_MAX),
        .flavor = arguments->flavor,
        .hints = window_default_hints(),
        .refuser = UNDEFINED,
    };
    error_scope_init(&window->scope, OBJECT_WIN, table_add(&window_table, window), NULL);
    context_set_scope(comm->context, &window->scope);
    comm_set_name(comm, "a window");
    list_init(&window->unconfirmed);
    list_init(&window->replies);
    list_init(&window->lock_queue);
    for (int rank = 0; rank < comm->size; rank++) {
        window->targets[rank].rank = rank;
        list_init(&window->targets[rank].unconfirmed);
        list_init(&window->targets[rank].replies);
    }

    window_set_hints(window, arguments->hints);
    return window;
}

static void window_destroy(struct window *window)
{
    if (window->is_served)
        target_leave(window);
    placement_release(window);
    attached_destroy(&window->attached);
    comm_free(window->comm);
    table_remove(&window_table, window->scope.index);
    error_scope_destroy(&window->scope);
    info_free(window->hints);
    map_destroy(&window->seen);
    free(window->name);
    free(window->targets);
    free(window);
}

enum error window_create(struct comm *parent, const struct window_arguments *arguments,
                         struct window **created)
{
    struct comm *comm;
    enum error error = comm_duplicate_private(parent, &comm);
    if (error)
        return error;
    struct window *window = window_allocate(comm, arguments);
    window->session = parent->session;
    error = placement_agree(window, arguments);
    if (error) {
        window_destroy(window);
        return error;
    }
    memcheck_define(window->base, (size_t)window->bytes);
    *created = window;
    return OK;
}

void window_free(struct window *window)
{
    /* After this, no message for the window is on its way, so its index may be used again. */
    (void)coll_barrier(window->comm->coll, NULL);
    inbox_drain(window);
    window_destroy(window);
}

void windows_stop(void)
{
    target_stop();
    origin_stop();
    table_abandon(&window_table);
}
