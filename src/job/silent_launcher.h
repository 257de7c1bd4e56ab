/* Launchers that start several ranks, but speak no protocol that Weir does. Each would run as rank
 * 0 of 1, and overwrite the others' results. */
#ifndef JOB_SILENT_LAUNCHER_H
#define JOB_SILENT_LAUNCHER_H

#include "base/error.h"

/* For a process that is about to run alone. */
enum error silent_launcher_refuse(void);

#endif
