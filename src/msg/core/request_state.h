/* What a request holds. msg/engine/request.h has the calls on it. */
#ifndef MSG_CORE_REQUEST_STATE_H
#define MSG_CORE_REQUEST_STATE_H

#include "base/error.h"
#include "base/list.h"
#include "stall/wait_for.h"
#include "type/buffer.h"

struct context;
struct msg;
struct request;

/* What a status holds. */
struct outcome {
    int source, tag;
    size_t bytes;
    enum error error;
    bool cancelled;
};

#define OUTCOME_EMPTY ((struct outcome){.source = RANK_ANY, .tag = TAG_ANY})

/* Only describe() is required. */
struct request_kind {
    /* Adds what the incomplete request needs. */
    void (*describe)(const struct request *request, struct wait_for *wait_for);

    /* Makes the kind persistent. Called by request_start(), which has made the request active. */
    enum error (*start)(struct request *request);

    /* Absent: cancelling is an error. */
    enum error (*cancel)(struct request *request);

    /* The program has freed the request while it is incomplete. The kind may complete it. */
    void (*abandon)(struct request *request);

    /* Called by request_result() on a complete request. It may amend the outcome, and returns the
     * request's error after error_set(). */
    enum error (*result)(struct request *request);

    /* For a kind with no result(): the same, but called only if the outcome is an error. */
    enum error (*explain)(struct request *request);

    /* Releases `state`, once the request is both freed and complete. */
    enum error (*destroy)(struct request *request);

    /* Only a call by the peer's program can complete it, and never the peer's background work. */
    bool is_point_to_point;

    bool is_plain; /* it has no start(), result() or destroy() */
};

struct request {
    const struct request_kind *kind;
    struct context *context; /* held; NULL for a request that belongs to no MPI object */
    uint32_t index;
    bool complete; /* an inactive persistent request is complete too */
    bool inactive; /* persistent, and not started since request_retire() */
    bool freed;
    bool live; /* false while it sits in the pool */
    bool callback_due;
    bool outlived; /* complete for the program, but a cancelled send's copy is still going */
    uint32_t id;   /* private to msg/: what packets call a send */
    struct outcome outcome;
    const void *site; /* where the program started it */

    /* If set on an incomplete request, runs once it completes, from msg_progress() or
     * request_cancel(), outside any packet handling. It may start and free requests, this one too,
     * but must not wait. */
    void (*on_complete)(struct request *request);
    void *state; /* for the kind, or for on_complete() */

    /* The rest is private to msg/: match/posted.h writes a receive while it is posted, and
     * protocol/ at other times. */
    struct msg *msg;
    struct list queue;
    struct buffer data;
    int process, tag;
    union {
        struct {
            struct list chain; /* in the index of posted receives */
            uint64_t order;
            size_t offered_bytes;
            int rank;
            bool posted, indexed;
        } receive;
        struct {
            size_t next_byte, end_byte;
            union {
                uint64_t region[2];
                void *token;
            };
            uint64_t guard; /* see struct rts */
            int rank;
            uint8_t stage, flags; /* `flags` are its packet's */
            bool awaits_peer : 1;
            bool left : 1;     /* for the receiver to fetch; see protocol/send_queue.c */
            bool has_lent : 1; /* part of its buffer, to the link */
            bool cancelling : 1, dropped : 1; /* see protocol/cancel.h */
        } send;
    };
};

/* The index of one shared request that stands for every send that finished as it started. It is
 * always complete, and freeing it does nothing. Never write to it. */
enum { REQUEST_SENT_INDEX = 1 };

#endif
