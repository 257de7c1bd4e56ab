/* Opens a real process's engine to tools: its place in the gallery, and the job's report. */
#ifndef MSG_EXHIBIT_H
#define MSG_EXHIBIT_H

#include "msg/platform.h"
#include "os/shared.h"

/* The host's first rank calls this before the others join. */
enum error exhibit_create(struct shared_name *name);

/* Fills in the platform's part for tools. */
enum error exhibit_join(const struct shared_name *name, struct platform *platform);
void exhibit_leave(void);

#endif
