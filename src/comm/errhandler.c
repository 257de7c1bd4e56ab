#include "comm/errhandler.h"

#include "base/memory.h"

static struct errhandler predefined[] = {
    [ERRHANDLER_FATAL_INDEX] = {.index = ERRHANDLER_FATAL_INDEX},
    [ERRHANDLER_RETURN_INDEX] = {.index = ERRHANDLER_RETURN_INDEX},
    [ERRHANDLER_ABORT_INDEX] = {.index = ERRHANDLER_ABORT_INDEX},
    [ERRHANDLER_THROW_INDEX] = {.index = ERRHANDLER_THROW_INDEX},
};
enum { LAST_PREDEFINED_INDEX = COUNT_OF(predefined) - 1 };

/* It looks like MPI_ERRORS_ARE_FATAL to the program, and is told from that by its address. */
static struct errhandler unchosen = {.index = ERRHANDLER_FATAL_INDEX};

/* The program's handlers, by their index less LAST_PREDEFINED_INDEX. */
static struct table handlers;

struct error_scope file_default_scope = {OBJECT_FILE, INDEX_NULL,
                                         &predefined[ERRHANDLER_RETURN_INDEX]};

struct errhandler *errhandler_at(uint32_t index)
{
    if (index > LAST_PREDEFINED_INDEX)
        return table_get(&handlers, index - LAST_PREDEFINED_INDEX);
    return index == INDEX_NULL ? NULL : &predefined[index];
}

struct errhandler *errhandler_create(const struct errhandler *model)
{
    struct errhandler *handler = memory_duplicate(model, sizeof *model);
    handler->index = table_add(&handlers, handler) + LAST_PREDEFINED_INDEX;
    handler->references = 1;
    return handler;
}

struct errhandler *errhandler_hold(struct errhandler *handler)
{
    if (handler->index > LAST_PREDEFINED_INDEX)
        handler->references++;
    return handler;
}

void errhandler_release(struct errhandler *handler)
{
    if (handler->index <= LAST_PREDEFINED_INDEX || --handler->references > 0)
        return;
    table_remove(&handlers, handler->index - LAST_PREDEFINED_INDEX);
    if (handler->release_state)
        handler->release_state(handler->state);
    free(handler);
}

void error_scope_init(struct error_scope *scope, enum object_kind kind, uint32_t index,
                      struct errhandler *handler)
{
    handler = handler ? errhandler_hold(handler) : &unchosen;
    *scope = (struct error_scope){kind, index, handler};
}

void error_scope_set_handler(struct error_scope *scope, struct errhandler *handler)
{
    struct errhandler *old = scope->handler;
    scope->handler = errhandler_hold(handler);
    errhandler_release(old);
}

bool error_scope_is_chosen(const struct error_scope *scope)
{
    return scope->handler != &unchosen;
}

void error_scope_destroy(struct error_scope *scope)
{
    errhandler_release(scope->handler);
    scope->handler = NULL;
}

const char *object_kind_name(enum object_kind kind)
{
    static const char *const names[] = {
        [OBJECT_COMM] = "communicator", [OBJECT_WIN] = "window",    [OBJECT_FILE] = "file",
        [OBJECT_SESSION] = "session",   [OBJECT_TYPE] = "datatype",
    };
    return names[kind];
}
