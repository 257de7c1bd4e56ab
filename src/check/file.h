/* Misuse of files that the library itself lets pass (MPI 4.1, 14.2, 14.4 and 14.6).
 *
 * Each rank records where it reads and writes, and tells the file's first rank at the next
 * MPI_File_sync() or MPI_File_close(). That one compares them once it has heard from all. Nothing
 * here waits for another rank. */
#ifndef CHECK_FILE_H
#define CHECK_FILE_H

#include "io/access.h"

/* In place of file_access(). */
enum error check_file_access(struct file *file, enum error error, struct io_access *access,
                             struct request **request);

enum file_call {
    FILE_CALL_OTHER,
    FILE_CALL_NEEDS_QUIET, /* no access may be pending */
    FILE_CALL_SYNC,        /* the same, and it orders the ranks' accesses */
    FILE_CALL_CLOSE,
};

/* Before any other collective call on the file. */
void check_file_call(struct file *file, enum file_call kind);

void check_files_start(void);
void check_files_stop(void);

#endif
