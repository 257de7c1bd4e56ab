/* Arguments that are files. */
#ifndef API_ARGS_FILE_H
#define API_ARGS_FILE_H

#include "api/call/call.h"
#include "check/file.h"
#include "io/file.h"

/* Also makes the file's error handler the call's. NULL for a bad handle, whose error goes to the
 * handler of MPI_FILE_NULL, and if the call has failed already. */
struct file *arg_file(struct call *call, MPI_File handle);

/* The same, for a collective call that is no read or write. */
static inline struct file *arg_collective_file(struct call *call, MPI_File handle,
                                               enum file_call kind)
{
    struct file *file = arg_file(call, handle);
    if (file && call_is_checked(call))
        check_file_call(file, kind);
    return file;
}

#endif
