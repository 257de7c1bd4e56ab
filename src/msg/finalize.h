/* The end of a job. A rank that has finalized stays until all have, discarding what it is sent and
 * answering questions, so that a peer that still waits for it gets a verdict. */
#ifndef MSG_FINALIZE_H
#define MSG_FINALIZE_H

#include "base/common.h"

struct msg;
struct rank_map;

/* Collective over `members`. If any of them `stays`, as it has a session open, it returns false in
 * all, and they go on as before; they must later call it again, with the same members. */
bool msg_finalize(struct msg *msg, struct rank_map *members, bool stays);

#endif
