/* The standard error that the launcher gave this rank, which the program may since have replaced,
 * as pytest does while it captures. No descriptor is passed on for it, since whatever the rank
 * leaves running would inherit that, and some launchers wait until all copies are closed. */
#ifndef OS_LAUNCHER_OUTPUT_H
#define OS_LAUNCHER_OUTPUT_H

/* For the process that is about to become the rank. It notes which file that is in WEIR_STDERR. */
void launcher_output_note(void);

/* At the start of MPI. Other launchers close the pipe once the rank has no copy left. */
void launcher_output_keep(void);

/* A new descriptor for it; -1 if standard error reaches the user as it is, or the original cannot
 * be found. A signal handler may call this. */
int launcher_output_open(void);

#endif
