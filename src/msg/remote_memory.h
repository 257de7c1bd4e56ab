/* Reading and writing another host's memory through the fabric's RMA, with no part for its owner.
 * Any of these may refuse, and the caller then uses messages. */
#ifndef MSG_REMOTE_MEMORY_H
#define MSG_REMOTE_MEMORY_H

#include "msg/core/envelope.h"
#include "msg/core/request_state.h"

/* Names open memory to peers. Plain data. */
struct remote_key {
    uint64_t address, key;
    uint64_t is_open;
};

struct open_memory {
    struct link *link; /* NULL if it is not open */
    void *opening;
};

/* Opens the memory to all who are told `*key`, if the way to `process` has RMA. */
struct open_memory msg_open_memory(struct msg *msg, int process, void *memory, size_t bytes,
                                   struct remote_key *key);
void msg_close_memory(struct open_memory memory);

/* NULL if refused. The request completes once the bytes, which have no gaps, are in place at the
 * other end or at this one. The envelope's tag is not used. */
struct request *msg_start_remote_access(const struct envelope *peer, const struct remote_key *key,
                                        size_t offset, const struct buffer *data, bool writes);

/* For msg/: completes those that are done, and returns whether any was. */
bool remote_accesses_poll(struct msg *msg);

#endif
