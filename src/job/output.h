/* A rank's standard output, on its way to the launcher. */
#ifndef JOB_OUTPUT_H
#define JOB_OUTPUT_H

/* A launcher's pipe makes C and Python hold output back, and a job that hangs or is ended would
 * lose the very lines that tell how far it got. A file keeps its buffering, unless mpiexec has
 * opened it for the rank and says so in WEIR_OUTPUT. */
void job_output_send_by_line(void);

/* Some launchers drop what is still in a rank's pipe when it aborts, which would be the reason. */
void job_output_await_reader(int file);

#endif
