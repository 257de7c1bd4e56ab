/* The end of a phase (state.h): origins hand over their accesses, and targets judge them. It takes
 * one reduction if no rank has anything to tell, and three collectives otherwise. */
#ifndef CHECK_RMA_PHASE_H
#define CHECK_RMA_PHASE_H

#include "check/rma/state.h"

/* The tags of TOPIC_WINDOW. A packet's context is its window's id. */
enum window_tag {
    TAG_PHASE_ACCESSES,

    /* Of MPI_Win_start(). */
    TAG_STARTED, /* the body is the sender's assertions */
    TAG_EXPOSURE_ACCESSES,
    TAG_COMPLETED, /* the body is whether accesses are missing */
};

/* Collective over the window. All its operations are complete, and `checked->latest` is the call.
 */
void phase_end_for_window(struct checked_window *checked, bool is_last);

/* After the program's MPI_Barrier(), for the windows whose ranks are all in it. */
void check_rma_barrier(const struct comm *comm);

/* Adds to what a target keeps, within a bound. */
bool target_receive(struct checked_window *checked, struct access_list *list,
                    const struct check_packet *packet);

#endif
