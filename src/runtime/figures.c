#include "runtime/figures.h"

static struct msg_figures earlier;

struct msg_figures figures_read(void)
{
    if (!process_msg)
        return earlier;
    struct msg_figures now;
    msg_read_figures(process_msg, &now);
    now.sent_messages += earlier.sent_messages;
    now.sent_bytes += earlier.sent_bytes;
    now.received_messages += earlier.received_messages;
    now.credit_stalls += earlier.credit_stalls;
    now.held_back_ns += earlier.held_back_ns;
    now.unexpected_peak_bytes = MAX(now.unexpected_peak_bytes, earlier.unexpected_peak_bytes);
    now.spill_peak_bytes = MAX(now.spill_peak_bytes, earlier.spill_peak_bytes);
    return now;
}

void figures_keep(void)
{
    earlier = figures_read();
}
