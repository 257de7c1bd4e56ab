/* Point-to-point operations under --check. Each is a request of this file's own, which starts the
 * real send and receive, and follows them. */
#ifndef CHECK_P2P_H
#define CHECK_P2P_H

#include "check/array.h"
#include "comm/comm.h"
#include "p2p/persistent.h"

/* One without a datatype is absent. */
struct exchange_half {
    struct envelope peer;
    struct typed_array array;
};

struct checked_exchange {
    const struct comm *comm;
    struct exchange_half send, receive;
    enum send_mode mode;
    bool is_ready;
    send_buffer_finder *find_buffer; /* for SEND_BUFFERED */
    void *copy; /* if set, the packed data to send, which is freed in the end */
    struct request
        *holder; /* if set, of the message to receive, and is freed; `comm` is not needed */
};

/* The blocking, nonblocking and persistent forms. `outcome` may be NULL. */
enum error check_exchange_run(const struct checked_exchange *exchange, struct outcome *outcome);
enum error check_exchange_start(const struct checked_exchange *exchange, struct request **request);
struct request *check_exchange_prepare(const struct checked_exchange *exchange);

/* A matched probe has taken a message, which `holder` keeps. */
void check_message_taken(const struct comm *comm, const struct envelope *from,
                         const struct outcome *outcome, const struct request *holder);

/* The program has asked for MPI_TAG_UB, and so may use any tag up to that. */
void check_tag_limit_is_known(void);

#endif
