/* The checks of `mpiexec --check`, which docs/checking.md describes for users.
 *
 * api/ calls into this folder only where call_is_checked(). Everything here runs under the
 * library's lock, if there is one, and keeps to the processes of its own job. The checks share:
 *
 *   site.h     the place of a call in the program
 *   finding.h  errors and notes, and the failing status
 *   packet.h   what ranks tell each other
 *   effort.h   the time that costly checks may take
 *   in_use.h   the buffers of pending operations
 *   array.h    whether a buffer fits its variable or allocation
 */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "base/error.h"

/* Stages of runtime/, which do nothing unless the job is checked. check_finalize() runs before the
 * ranks wait for each other, and check_stop() once every packet has arrived. */
enum error check_start(void);
void check_finalize(void);
void check_stop(void);

/* The current call is about to return an error, with that text. */
void check_failed_call(const char *text);

#endif
