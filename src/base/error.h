/* Errors: a class that travels as a return value, and a sentence kept beside it for each thread. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/common.h"

#include <stdarg.h>

/* MPI's error classes. Each ABI numbers them in its own way. */
enum error {
    OK,
    ERR_BUFFER,
    ERR_COUNT,
    ERR_TYPE,
    ERR_TAG,
    ERR_COMM,
    ERR_RANK,
    ERR_REQUEST,
    ERR_ROOT,
    ERR_GROUP,
    ERR_OP,
    ERR_TOPOLOGY,
    ERR_DIMS,
    ERR_ARG,
    ERR_UNKNOWN,
    ERR_TRUNCATE,
    ERR_OTHER,
    ERR_INTERN,
    ERR_PENDING,
    ERR_IN_STATUS,
    ERR_ACCESS,
    ERR_AMODE,
    ERR_ASSERT,
    ERR_BAD_FILE,
    ERR_BASE,
    ERR_CONVERSION,
    ERR_DISP,
    ERR_DUP_DATAREP,
    ERR_FILE_EXISTS,
    ERR_FILE_IN_USE,
    ERR_FILE,
    ERR_INFO_KEY,
    ERR_INFO_NOKEY,
    ERR_INFO_VALUE,
    ERR_INFO,
    ERR_IO,
    ERR_KEYVAL,
    ERR_LOCKTYPE,
    ERR_NAME,
    ERR_NO_MEM,
    ERR_NOT_SAME,
    ERR_NO_SPACE,
    ERR_NO_SUCH_FILE,
    ERR_PORT,
    ERR_QUOTA,
    ERR_READ_ONLY,
    ERR_RMA_ATTACH,
    ERR_RMA_CONFLICT,
    ERR_RMA_RANGE,
    ERR_RMA_SHARED,
    ERR_RMA_SYNC,
    ERR_SERVICE,
    ERR_SIZE,
    ERR_SPAWN,
    ERR_UNSUPPORTED_DATAREP,
    ERR_UNSUPPORTED_OPERATION,
    ERR_WIN,
    ERR_RMA_FLAVOR,
    ERR_PROC_ABORTED,
    ERR_VALUE_TOO_LARGE,
    ERR_SESSION,
    ERR_ERRHANDLER,
    ERR_ABI,
    ERROR_CLASS_COUNT,
    ERR_CALLBACK, /* a user's callback failed; api/ has kept the code that it returned */
};

/* Records why, and returns the class: `return error_set(ERR_RANK, "rank %d ...", rank);`. */
COLD enum error error_set(enum error class, const char *format, ...) PRINTF_LIKE(2, 3);
COLD enum error error_set_list(enum error class, const char *format, va_list arguments)
    PRINTF_LIKE(2, 0);

/* The sentence of this thread's latest error_set(). */
const char *error_text(void);

/* Writes "weir: ", the text and a newline to standard error in one piece. */
COLD void notice(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same for a text of any length. It takes no lock, so a signal handler may call it. */
void notice_write(const char *text);

/* If set, gives a second descriptor to write a notice to and then close, or -1. */
extern int (*notice_open_copy)(void);

/* For failures that no caller could handle: says why, and ends the job with status 1. */
COLD _Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1, 2);

/* Once a process has joined a job, fatal() names its rank and ends the job through `end_job`. */
void fatal_configure(int rank, void (*end_job)(int status));

#endif
