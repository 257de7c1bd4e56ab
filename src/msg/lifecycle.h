/* Making and destroying an engine. This is where its parts are joined, by the hooks through which
 * the lower ones reach those above. */
#ifndef MSG_LIFECYCLE_H
#define MSG_LIFECYCLE_H

#include "base/common.h"

struct link;
struct platform;
struct settings;

/* The engine of this process, while the library runs; see msg/process.h. */
extern struct msg *process_msg;

/* Both arguments must outlive the engine. */
struct msg *msg_create(struct platform *platform, const struct settings *chosen);
void msg_destroy(struct msg *msg);

/* After processes of other jobs have come or gone. Neither may be called from within the engine,
 * except by a hook. The second drops the peer's unreceived messages; no request may involve it. */
void msg_set_processes(struct msg *msg, int process_count, struct link *remote);
void msg_forget_peer(struct msg *msg, int process);

#endif
