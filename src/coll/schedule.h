/* The one engine under every collective. An algorithm is straight-line code that gives a schedule
 * its steps. A blocking collective takes each step as it is given, and so stores none; the other
 * forms record them, for coll/nonblocking.c to take later.
 *
 * An algorithm therefore never looks at data, and its choices depend only on what all ranks know.
 * It must also finish when every send is synchronous: it never leans on buffering. */
#ifndef COLL_SCHEDULE_H
#define COLL_SCHEDULE_H

#include "coll/id.h"
#include "msg/msg.h"

#include <stdalign.h>

/* Large data is worked on in segments, which bounds temporary memory. */
#define SEGMENT_BYTES MIB

/* How many peers a rank deals with at once, where the algorithm leaves a choice. */
enum { PEER_WINDOW = 32 };

/* Temporary memory that is needed at the same time has different uses. */
enum scratch_use {
    SCRATCH_INCOMING,
    SCRATCH_OUTGOING,
    SCRATCH_PARTIAL, /* a result over some ranks of a subgroup */
    SCRATCH_HOST,    /* a result over a host, or over all hosts */
    SCRATCH_GROUP,   /* a result over a whole group */
    SCRATCH_WHOLE,   /* a segment of a result, of which this rank keeps a part */
    SCRATCH_USE_COUNT,
};

enum step_kind { STEP_SEND, STEP_RECEIVE, STEP_JOIN, STEP_COPY, STEP_COMBINE };

struct schedule_step {
    enum step_kind kind;
    union {
        struct {
            struct context *context;
            int rank, tag;
            enum send_mode mode; /* of a send */
            struct buffer data;
        } transfer;
        struct {
            struct buffer to, from;
            size_t to_offset, from_offset, bytes;
        } copy;
        struct {
            const char *left, *right;
            char *out;
            size_t count;
        } combine;
    };
};

/* A send or receive that has been started and not yet joined. */
struct pending_transfer {
    struct request *request;
    size_t wanted_bytes; /* zero for a send */
};

struct schedule {
    struct collective_id id;
    int tag;
    bool is_recorded;
    bool starts_at_once; /* though recorded: the steps before its first join are taken as given */

    /* Whether data passes through other ranks, so that less than was expected is an error too.
     * A rank with an error then sends empty messages, which gives the error to all that it feeds.
     */
    bool is_relayed;
    enum error error;
    size_t error_wanted_bytes;
    int error_source;

    struct op *op;
    struct datatype *type;

    struct schedule_step *steps;
    size_t step_count, step_capacity;

    struct pending_transfer *transfers;
    size_t transfer_count, transfer_capacity, retired_count;

    struct scratch_block *blocks;
    size_t inline_bytes_used;
    unsigned scratch_uses; /* a bit for each entry of `scratch` that is set */
    struct {
        char *base;
        size_t bytes;
    } scratch[SCRATCH_USE_COUNT];

    /* Small collectives need no other memory. */
    struct schedule_step inline_steps[8];
    struct pending_transfer inline_transfers[16];
    alignas(CACHE_LINE_BYTES / 4) char inline_bytes[1024];
};

/* For those who run a schedule. */

/* A schedule must not move after this. */
void schedule_begin(struct schedule *schedule, const struct collective_id *id, bool is_recorded);
void schedule_end(struct schedule *schedule);

/* Takes any step but a join. */
void schedule_take(struct schedule *schedule, const struct schedule_step *step);

/* Retires the transfers that are complete, in order. Returns the first that is not, or NULL. */
struct request *schedule_retire(struct schedule *schedule);

/* Adds what the transfers need. */
void schedule_describe(const struct schedule *schedule, struct wait_for *wait_for);

/* The error of a schedule that has finished, with its sentence set. */
enum error schedule_result(const struct schedule *schedule);

/* For algorithms. */

/* Gives a schedule the steps of a whole collective, choosing by size and by how the ranks lie on
 * hosts. Plans share stages: a subgroup_*() runs within a subgroup, in its shared area where that
 * pays, and a group_*() runs over the local group, crossing the network once for each host. Plans
 * and stages end with their transfers joined. */
typedef void plan_function(struct schedule *schedule, const struct collective *collective);

/* These only start the transfer. Between two ranks, messages match in the order given. */
void schedule_send(struct schedule *schedule, const struct subgroup *subgroup, int to,
                   struct buffer data);
void schedule_receive(struct schedule *schedule, const struct subgroup *subgroup, int from,
                      struct buffer data);

/* Later steps come after every transfer so far is complete. */
void schedule_join(struct schedule *schedule);

/* A whole buffer, as if this rank sent it to itself. */
void schedule_copy(struct schedule *schedule, struct buffer to, struct buffer from);
void schedule_copy_part(struct schedule *schedule, struct buffer to, size_t to_offset,
                        struct buffer from, size_t from_offset, size_t bytes);

/* As op_combine(), with the schedule's operation and type. */
void schedule_combine(struct schedule *schedule, size_t count, const char *left, const char *right,
                      char *out);

/* Memory that lasts as long as the schedule. Asking again for the same use gives the same memory,
 * if it is large enough, so a loop over segments takes no more than its first round. */
char *schedule_scratch(struct schedule *schedule, enum scratch_use use, size_t bytes);

/* The same, laid out as an array of the schedule's type. */
char *schedule_scratch_array(struct schedule *schedule, enum scratch_use use, size_t count);

/* Notes that `source` (or RANK_ANY) gave another size than this rank's `wanted_bytes`. */
COLD void schedule_fail(struct schedule *schedule, int source, size_t wanted_bytes);

/* The subgroup's shared memory, if it has some. Only blocking collectives may use it. */
static inline struct shm_area *schedule_shm_area(const struct schedule *schedule,
                                                 const struct subgroup *subgroup)
{
    return schedule->is_recorded ? NULL : subgroup->area;
}

void schedule_send_now(struct schedule *schedule, const struct subgroup *subgroup, int to,
                       struct buffer data);
void schedule_receive_now(struct schedule *schedule, const struct subgroup *subgroup, int from,
                          struct buffer data);

static inline void schedule_exchange(struct schedule *schedule, const struct subgroup *subgroup,
                                     int peer, struct buffer outgoing, struct buffer incoming)
{
    schedule_send(schedule, subgroup, peer, outgoing);
    schedule_receive_now(schedule, subgroup, peer, incoming);
}

/* Call after dealing with the `index`th of many peers. */
static inline void schedule_pace(struct schedule *schedule, int index)
{
    if (index % PEER_WINDOW == PEER_WINDOW - 1)
        schedule_join(schedule);
}

/* Staging: a typed buffer cannot be cut at any byte, and other ranks may cut theirs by another
 * type, so its segments travel through scratch memory. */

/* Where to keep `bytes` from `offset` on as plain bytes: in place, if that is what they are. */
static inline struct buffer stage_of(struct schedule *schedule, enum scratch_use use,
                                     struct buffer data, size_t offset, size_t bytes)
{
    char *base = data.type ? schedule_scratch(schedule, use, bytes) : data.base + offset;
    return buffer_of_bytes(base, bytes);
}

static inline void stage_fill(struct schedule *schedule, struct buffer stage, struct buffer data,
                              size_t offset)
{
    if (data.type)
        schedule_copy_part(schedule, stage, 0, data, offset, stage.bytes);
}

static inline void stage_drain(struct schedule *schedule, struct buffer stage, struct buffer data,
                               size_t offset)
{
    if (data.type)
        schedule_copy_part(schedule, data, offset, stage, 0, stage.bytes);
}

/* The sentence for schedule_fail(). */
COLD enum error error_sizes_differ(int source, size_t wanted_bytes);

/* Frees the scratch memory that is kept for later schedules. */
void schedule_free_spares(void);

#endif
