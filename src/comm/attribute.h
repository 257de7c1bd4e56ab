/* Attributes: values that a program caches on communicators, datatypes and windows.
 *
 * An object keeps a `struct attribute *`, NULL at first, which heads its list, newest first.
 * `owner` is always that object's index. Callbacks may call MPI, even on the same list; when one
 * fails, the result is ERR_CALLBACK. */
#ifndef COMM_ATTRIBUTE_H
#define COMM_ATTRIBUTE_H

#include "base/error.h"
#include "comm/errhandler.h"

/* Who set a value. C reads one that Fortran set through a pointer to it (MPI 4.1, 19.3.7). */
enum attribute_flavour { ATTRIBUTE_POINTER, ATTRIBUTE_ADDRESS_INTEGER, ATTRIBUTE_INTEGER };

struct attribute_value {
    enum attribute_flavour flavour;
    union {
        void *pointer;
        intptr_t address_integer;
        int integer;
    };
};

struct keyval;

/* Trampolines from api/, which run the user's functions. */
struct keyval_callbacks {
    enum error (*copy)(const struct keyval *keyval, uint32_t owner, struct attribute_value *value,
                       struct attribute_value *copy, bool *wanted);
    enum error (*discard)(const struct keyval *keyval, uint32_t owner,
                          struct attribute_value *value);
};

struct keyval {
    uint32_t index;
    int references; /* the program's, and one for each attribute */
    bool freed;     /* by the program */
    enum object_kind kind;
    const struct keyval_callbacks *callbacks;

    /* For the trampolines. A language binding may put proxies between them and its functions. */
    user_function *copy, *discard, *copy_proxy, *discard_proxy;
    void *state;
};

struct attribute;

/* Copies `model`, and gives the copy an index. */
struct keyval *keyval_create(const struct keyval *model);
struct keyval *keyval_at(uint32_t index);

/* It lives on until its last attribute goes. */
void keyval_free(struct keyval *keyval);

/* NULL if it is not set. The value stays at that address until it is deleted. */
struct attribute_value *attribute_get(struct attribute *list, const struct keyval *keyval);

enum error attribute_set(struct attribute **list, uint32_t owner, struct keyval *keyval,
                         struct attribute_value value);
enum error attribute_delete(struct attribute **list, uint32_t owner, struct keyval *keyval);

/* For a duplicate. On failure, `to` has what was copied so far. */
enum error attributes_copy(struct attribute *from, uint32_t owner, struct attribute **to);

/* Call before freeing an object, while its handle still works. On failure the attribute that
 * refused is still there, and the object should stay too. */
enum error attributes_delete_all(struct attribute **list, uint32_t owner);

/* The same for a duplicate that failed, and that must go whatever the callbacks say. */
void attributes_abandon(struct attribute **list, uint32_t owner);

#endif
