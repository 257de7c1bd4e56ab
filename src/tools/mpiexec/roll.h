/* The roll of the ranks' current start of MPI (see job_enter()): who has joined it, and who never
 * will. A job may have many starts, since a script may run several programs, and a program may open
 * a session after MPI_Finalize. Ranks stop together, so the first to finalize ends the start. */
#ifndef TOOLS_MPIEXEC_ROLL_H
#define TOOLS_MPIEXEC_ROLL_H

#include "job/attendance.h"

enum { ROLL_NOBODY = -1 };

struct roll {
    int rank_count, joined_count;
    uint8_t *marks; /* by rank */
    struct attendance attendance;
    int leader;  /* ROLL_NOBODY unless the start is open */
    int missing; /* a rank that is needed and has exited without joining, or ROLL_NOBODY */
};

void roll_init(struct roll *roll, int rank_count);
void roll_note_join(struct roll *roll, int rank, bool wants_open_start);
void roll_note_finalize(struct roll *roll, int rank);
void roll_note_exit(struct roll *roll, int rank);

/* Ranks outside the job are passed over. */
void roll_note_need(struct roll *roll, int first, int count);

#endif
