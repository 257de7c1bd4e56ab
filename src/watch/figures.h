/* A rank's totals and queue depths, for tools. */
#ifndef WATCH_FIGURES_H
#define WATCH_FIGURES_H

#include "base/common.h"

struct msg_figures {
    uint64_t sent_messages, sent_bytes, received_messages;
    uint64_t posted_receives;
    uint64_t unexpected_messages;                                   /* in memory and in the spill */
    uint64_t unexpected_bytes, unexpected_peak_bytes, budget_bytes; /* memory only */
    uint64_t lent_bytes;                                            /* credit that senders have */
    uint64_t backlogged_sends;
    uint64_t credit_stalls, held_back_ns; /* the time includes waits for room in a link */
    uint64_t spill_bytes, spill_peak_bytes;
};

#endif
