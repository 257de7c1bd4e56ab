/* Serves this host's tools and the report's writer: brings them other hosts' rank statuses and
 * profiles when they ask (watch/gather.h), and passes on a rank's wish for the report. */
#ifndef WATCH_REMOTE_STATUS_H
#define WATCH_REMOTE_STATUS_H

#include "watch/segment.h"

/* `send` must not fail or wait. What it sends arrives at the other's remote_status_on_message(). */
void remote_status_start(struct monitor_segment *segment,
                         void (*send)(int process, const void *message, size_t bytes));
void remote_status_stop(void);

/* Runs every few milliseconds while the rank is in MPI. */
void remote_status_tick(int64_t now_ns);

/* False for a message that makes no sense. */
bool remote_status_on_message(int process, const void *message, size_t bytes);

/* Asks the job's report writer, which is on the first host, to write the report now. A rank that
 * asks for the last one must end the job once that is done. */
void remote_status_ask_for_report(bool is_last);
bool remote_status_report_is_done(void);

#endif
