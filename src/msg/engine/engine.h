/* The state of one process's message engine, for msg/ alone. Matching, flow control, queries and
 * deadlock detection each keep their own, and see nothing of this. Each other struct here is
 * written by the file that its comment names. */
#ifndef MSG_ENGINE_ENGINE_H
#define MSG_ENGINE_ENGINE_H

#include "msg/core/envelope.h"
#include "msg/core/request_state.h"
#include "msg/detect/coordinator.h"
#include "msg/flow/relief_check.h"
#include "msg/flow/send_credit.h"
#include "msg/match/message.h"
#include "os/huge_pages.h"
#include "watch/profile.h"

/* protocol/send_queue.c; freed_send.c and cancel.c also take sends out of the lists. Every send to
 * the peer that is not over is in one of the three lists, or stored in the spill. */
struct send_queue {
    size_t eager_limit_bytes;
    struct list backlog; /* in order; the peer has not seen all of the first */
    uint64_t messages, message_bytes;
    struct list waiting; /* for the peer to ask for them or match them */
    struct list streams; /* asked for, in the order of the CTS packets */
    uint64_t backlog_count;
    int left_count;                         /* of sends left for the peer to fetch */
    const void *stalled_site;               /* of the latest send to be held back */
    int64_t stalled_since_ns, held_back_ns; /* the first is 0 unless a send is held back */
};

struct send_totals {
    const struct request_kind *kind;
    uint64_t open_count, credit_stalls;
    uint64_t copied_bytes;                      /* of sends that could not be cancelled */
    uint64_t departed_messages, departed_bytes; /* sent to peers that are gone */
    struct list unflushed;                      /* sends that end at the next flush */
};

/* protocol/freed_send.c */
struct freed_send_counts {
    uint64_t stored_standard, stored_synchronous; /* in the spill, and waiting for the peer */
};

struct freed_sends {
    uint64_t in_memory_count;
    struct send_slots {
        spill_address *pages;
        uint32_t page_count, used_count;
        uint32_t next_vacant; /* 1 more than its number */
    } slots;
};

/* protocol/rendezvous.c */
struct rendezvous_queue {
    struct list pulls; /* in the order of their CTS packets */
    struct rendezvous *following;
    struct list tentative;    /* in the list of that name below */
    uint64_t packets_at_look; /* both ways, when they were last seen to change */
    int64_t silent_since_ns;
};

struct rendezvous_lists {
    uint64_t open_count;
    struct list filling;   /* those whose memory the link can tell has been filled */
    struct list landing;   /* those that wait for the link to give their memory back */
    struct list tentative; /* peers that were asked for data, though they may be outside MPI */
};

/* remote_memory.c */
struct remote_accesses {
    struct list requests;
    int count;
};

/* protocol/cancel.c */
struct cancel_exchange {
    bool is_unanswered;      /* this rank has asked the peer */
    struct message *message; /* the peer has asked, and has yet to decide about this */
};

/* protocol/unreceived.c: messages that nobody received, and one of them as an example. */
struct unreceived_tally {
    uint64_t count, bytes;
    char example[200];
};

struct unreceived {
    bool is_discarding; /* all that arrives, since the rank has finalized */
    struct unreceived_tally tally;
};

/* engine/context.c */
struct context_table {
    struct map by_id;
    struct list all;
    uint64_t fresh_id_count;
    void (*discard)(struct message *message, void *context); /* for what is left at the end */
};

/* engine/request.c and request_pool.h; progress.c clears `any_completed` */
struct request_pool {
    struct request **chunks;
    uint32_t count;
    bool any_completed;     /* during this progress call */
    struct request *vacant; /* chained through `state` */
    struct list callbacks;  /* requests whose on_complete() is due */
};

/* See msg/background.h. A thread that is held rests only until the program's wait is over. */
enum background_state { BACKGROUND_NONE, BACKGROUND_IDLE, BACKGROUND_HELD, BACKGROUND_AWAKE };

/* progress.c, and msg_tick_soon(); wait.c counts the sleepers and the polls */
struct progress_state {
    int countdown;   /* calls until the next look at the clock */
    int quick_spins; /* empty polls before a wait takes the slow path */
    int countdown_period, collective_period, sleeper_count;
    bool in_progress;
    bool has_paused; /* the program, since a failed poll was last attended to */
    uint8_t background;
    uint64_t failed_polls;
    int64_t ticked_ns, collective_ticked_ns, housekept_ns;
    struct list tasks; /* see msg_defer() */
};

/* attend.c */
struct absorb_timer {
    int64_t moved_ns, next_ns;
};

struct spin_pace {
    int64_t looked_ns;
    unsigned calls;
    int eager_looks; /* that are still to come, one in each call */
};

/* publish.c: what it has told tools. */
struct publisher {
    int64_t published_ns;
    uint64_t described_signature;
    bool shows_wait;
    struct usage_sample sample;
};

/* The first three are set once. */
struct peer {
    struct msg *msg;
    int process;
    struct list contacted;
    struct channel channel;
    struct send_credit credit;
    struct send_queue sends;
    struct context *recent_context; /* a cache, for protocol/arrival.c */
    struct match_source match;
    struct flow_peer flow;
    struct rendezvous_queue rendezvous;
    struct freed_send_counts freed;
    struct cancel_exchange cancel;
    struct query_peer query;
};

enum { CONTEXT_NAME_BYTES = 64, CONTEXT_RECENT_PEERS = 16 };

/* engine/context.c; requests count themselves in `references` and `open_sends` */
struct context {
    struct msg *msg;
    uint64_t id;
    struct rank_map *peers; /* NULL until it is opened here */
    int own_rank;
    bool synchronous; /* strict mode applies */
    bool is_kept;     /* while the rank finalizes */
    enum context_use use;
    uint64_t references, open_sends;
    struct match_queues queues;
    struct list link; /* in the table's list */
    struct error_scope *scope;
    int recent_ranks[CONTEXT_RECENT_PEERS]; /* plus 1; see envelope_contacted_peer() */
    struct peer *recent_peers[CONTEXT_RECENT_PEERS];
    char name[CONTEXT_NAME_BYTES];
};

struct msg {
    struct peer **peers; /* by process; NULL before first contact */
    struct link *local, *remote;
    struct progress_state progress;
    struct activity activity;
    struct request_pool requests;
    struct list busy_channels; /* that wait for room in their link */
    struct send_totals sends;
    struct matcher matcher;
    struct rendezvous_lists rendezvous;
    struct remote_accesses remote_accesses;
    struct flow flow;
    struct freed_sends freed;
    struct request *cancelling; /* protocol/cancel.c: the standard send that is being asked about */
    struct context_table contexts;
    struct unreceived unreceived;
    uint64_t malformed_packets; /* protocol/dispatch.c */

    struct queries queries;
    struct relief_check relief_check;
    struct guess guess;
    struct coordinator coordinator;
    struct absorb_timer absorb_timer;
    struct spin_pace spin_pace;
    struct publisher publisher;

    int peer_capacity;
    struct list contacted;
    struct platform *platform;
    const struct settings *settings;
    struct idle idle;
    struct spill spill;
};

/* Call when the table of processes has grown to `count`, before any of the new ones is used. */
void engine_reserve_peers(struct msg *msg, int count);

COLD struct peer *peer_create(struct msg *msg, int process);

static inline struct peer *peer_of(struct msg *msg, int process)
{
    struct peer *peer = msg->peers[process];
    return LIKELY(peer) ? peer : peer_create(msg, process);
}

static inline int64_t msg_now_ns(const struct msg *msg)
{
    return platform_now_ns(msg->platform);
}

/* Call when that much of the program's buffer is about to be sent or received. */
static inline void msg_note_buffer(const struct msg *msg, const struct buffer *data, size_t bytes)
{
    if (UNLIKELY(bytes >= HUGE_PAGE_BYTES) && msg->settings->huge_pages && !data->type)
        huge_pages_note_use(data->base, bytes);
}

static inline struct peer *arrival_peer(const struct arrival *arrival)
{
    return CONTAINER_OF(arrival->sender, struct peer, match);
}

/* What matching takes for `process`, which may be RANK_ANY. */
static inline struct match_source *source_of(struct msg *msg, int process)
{
    return process == RANK_ANY ? NULL : &peer_of(msg, process)->match;
}

/* Has the next progress call look at the clock, and do what is due. */
static inline void msg_tick_soon(struct msg *msg)
{
    msg->progress.countdown = 0;
}

/* Call after anything that another thread of this process may be asleep for. */
static inline void msg_wake_sleepers(struct msg *msg)
{
    if (UNLIKELY(msg->progress.sleeper_count))
        msg->platform->wake(msg->platform, msg->platform->process);
}

static inline struct context *context_hold(struct context *context)
{
    context->references++;
    return context;
}

/* The library's own receives, such as a window's, are not the program's choices. */
static inline void context_note_wildcard(const struct context *context)
{
    if (context->use == CONTEXT_USER)
        context->msg->activity.chose = true;
}

/* RANK_ANY stays as it is. */
static inline int envelope_process(const struct envelope *envelope)
{
    return envelope->rank < 0 ? envelope->rank
                              : rank_map_process(envelope->context->peers, envelope->rank);
}

/* NULL before first contact. The way through the rank map is five dependent loads, which take a
 * third of a short call's time, so the context remembers. A peer outlives the contexts it is in. */
static ALWAYS_INLINE struct peer *envelope_contacted_peer(const struct envelope *envelope)
{
    struct context *context = envelope->context;
    unsigned place = (unsigned)envelope->rank % CONTEXT_RECENT_PEERS;
    if (LIKELY(context->recent_ranks[place] == envelope->rank + 1))
        return context->recent_peers[place];
    struct peer *peer = context->msg->peers[rank_map_process(context->peers, envelope->rank)];
    context->recent_ranks[place] = peer ? envelope->rank + 1 : 0;
    return context->recent_peers[place] = peer;
}

#endif
