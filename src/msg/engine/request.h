/* Requests: operations in progress. Sends and receives are built in; the layers above add their
 * own kinds. There is no limit on their number but memory. */
#ifndef MSG_ENGINE_REQUEST_H
#define MSG_ENGINE_REQUEST_H

#include "msg/core/request_state.h"

/* An incomplete request with an empty outcome; an inactive one, if the kind is persistent. */
struct request *request_create(struct msg *msg, const struct request_kind *kind,
                               struct context *context, void *state);

/* NULL unless `index` is a request that has not been freed. */
struct request *request_at(struct msg *msg, uint32_t index);

/* NULL unless that request has been freed, and carries on. */
struct request *request_freed_at(struct msg *msg, uint32_t index);

/* For a kind to call when its work is done and the outcome is filled in. */
void request_complete(struct request *request);

/* The error of a complete request, with its sentence set. The outcome is final after this. */
enum error request_result(struct request *request);

/* What a successful wait does last: a persistent request goes inactive, any other is freed. */
enum error request_retire(struct request *request);

/* The same by index, for a send or receive that has succeeded and needs nothing more. Gives its
 * outcome, which is good until the next request is made. For any other, it gives NULL. */
const struct outcome *request_retire_plainly(struct msg *msg, uint32_t index);

enum error request_start(struct request *request);
enum error request_cancel(struct request *request);

/* An incomplete request carries on, and goes when it is done. */
enum error request_free(struct request *request);

/* Adds what the request needs, if it is incomplete. */
void request_describe(const struct request *request, struct wait_for *wait_for);

/* For msg/: runs the on_complete() calls that are due, and releases the freed requests that have
 * ended. */
void request_run_callbacks(struct msg *msg);

#endif
