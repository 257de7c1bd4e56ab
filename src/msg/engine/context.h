/* Contexts: separate spaces for matching. One exists from whichever comes first, its opening
 * here or a message for it. */
#ifndef MSG_ENGINE_CONTEXT_H
#define MSG_ENGINE_CONTEXT_H

#include "msg/core/envelope.h"

struct msg;

/* Ids below this are for predefined communicators; 0 is msg/'s own. */
enum { CONTEXT_FIRST_FRESH_ID = 64, CONTEXT_ID_BLOCK = 8 };

/* The first of CONTEXT_ID_BLOCK consecutive ids that no process has had or will get. One member
 * takes them and tells the others, so making a communicator needs no agreement and no retry. */
uint64_t context_fresh_ids(struct msg *msg);

/* Ranks in envelopes index `peers`, which is held; messages carry `own_rank` as their source.
 * Messages may arrive before the receiver opens the context. */
struct context *context_open(struct msg *msg, uint64_t id, enum context_use use,
                             struct rank_map *peers, int own_rank);

/* Pending operations carry on; when the last is gone, messages still unreceived are dropped. */
void context_close(struct context *context);

/* Its messages are not discarded as the rank finalizes, which may yet be called off. */
void context_keep_while_finalizing(struct context *context);

/* The name that reports show; it is copied. */
void context_set_name(struct context *context, const char *name);

/* The MPI object whose error handler serves this context's requests. NULL once closed. */
struct error_scope;
void context_set_scope(struct context *context, struct error_scope *scope);
struct error_scope *context_scope(const struct context *context);

uint64_t context_id(const struct context *context);

/* Whether any request refers to it, besides its owner. */
bool context_has_requests(const struct context *context);

/* The rest is for msg/. */

/* Makes the context if this process has not heard of it. */
struct context *context_of(struct msg *msg, uint64_t id);
void context_destroy(struct context *context);

#endif
