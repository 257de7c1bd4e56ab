/* Where in its host this process is bound. hwloc is loaded on first use. */
#ifndef OS_HARDWARE_H
#define OS_HARDWARE_H

/* The number of the one part of `kind` (a name of hwloc's, such as "Core") that holds every CPU
 * this process may run on. -1 if there is no such part or kind, or no hwloc. */
int hardware_part(const char *kind);

#endif
