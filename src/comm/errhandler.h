/* Error handlers, and the scope that ties one to a communicator, window, file or MPI session. */
#ifndef COMM_ERRHANDLER_H
#define COMM_ERRHANDLER_H

#include "base/table.h"

/* The objects that have an error handler, attributes, or both. */
enum object_kind { OBJECT_COMM, OBJECT_WIN, OBJECT_FILE, OBJECT_SESSION, OBJECT_TYPE };

/* A user's function of any type. Only api/ knows the real type, and calls it. */
typedef void user_function(void);

struct error_scope;

struct errhandler {
    uint32_t index;
    int references;
    enum object_kind kind; /* that it may be set on; the predefined ones suit every kind */

    /* A trampoline from api/, which alone reads what follows it. NULL in the predefined ones. */
    void (*invoke)(const struct errhandler *handler, const struct error_scope *scope, int *code);
    user_function *function, *proxy;
    void *state;
    void (*release_state)(void *state);
};

/* Embedded in every object that errors can be raised on. */
struct error_scope {
    enum object_kind kind;
    uint32_t index;             /* the object's own, from which api/ makes its handle */
    struct errhandler *handler; /* held */
};

/* Stands for MPI_FILE_NULL: new files inherit its handler, and failures to open go to it. */
extern struct error_scope file_default_scope;

/* NULL if there is none. The predefined ones are always there. */
struct errhandler *errhandler_at(uint32_t index);

/* Copies `model`, and returns one reference to the copy. */
struct errhandler *errhandler_create(const struct errhandler *model);
struct errhandler *errhandler_hold(struct errhandler *handler);
void errhandler_release(struct errhandler *handler);

/* A null `handler` means MPI_ERRORS_ARE_FATAL. */
void error_scope_init(struct error_scope *scope, enum object_kind kind, uint32_t index,
                      struct errhandler *handler);
void error_scope_set_handler(struct error_scope *scope, struct errhandler *handler);
void error_scope_destroy(struct error_scope *scope);

/* False if it began with no handler, or inherited from one that did, and has been given none. */
bool error_scope_is_chosen(const struct error_scope *scope);

/* "communicator", "window" and so on, for messages. */
const char *object_kind_name(enum object_kind kind);

#endif
