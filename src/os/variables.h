/* The variables of the functions that the calling thread is in, and of their source files, as the
 * debug information has them. One thread at a time may use this. What it reads, it keeps. */
#ifndef OS_VARIABLES_H
#define OS_VARIABLES_H

#include "os/call_frames.h"

struct variable {
    const char *name;
    uintptr_t address;
    size_t bytes;     /* 0 if it is an array of unknown length */
    bool is_in_scope; /* if not, its place may be another's */
    bool is_target;   /* of the pointer with that name, which may have been cast */
    bool is_fortran;
    /* It is on the stack, in a language whose temporaries are passed by address. Those have no
     * debug information, and may have its place until it is first used. */
    bool is_doubtful;
    const struct declaration *declaration;
};

/* Finds those that have the byte at `address`, or point to it. Returns how many. */
int variables_find(const struct call_frame *frames, int frame_count, uintptr_t address,
                   struct variable *found, int limit);

enum scalar_kind {
    SCALAR_UNKNOWN, /* such as padding, or a union */
    SCALAR_SIGNED,
    SCALAR_UNSIGNED,
    SCALAR_INTEGRAL, /* an enumeration, a truth value, a pointer or a wide character */
    SCALAR_REAL,     /* or a part of a complex number */
};

struct declared_scalar {
    enum scalar_kind kind;
    size_t bytes;
    const char *type_name;
};

struct declared_scalar variable_scalar_at(const struct variable *variable, size_t offset);

#endif
