#include "rma/placement.h"

#include "coll/coll.h"
#include "comm/info.h"
#include "job/job.h"
#include "os/isolation.h"
#include "os/settings.h"
#include "os/shared.h"
#include "rma/heap.h"
#include "rma/inbox.h"
#include "rma/target.h"

#include <stdio.h>
#include <unistd.h>

/* What each member tells the others. */
struct member_memory {
    int64_t bytes, unit, alignment;
    uint64_t address;
    struct heap_place heap; /* all zeros unless the memory is there */
    struct remote_key key;
    int32_t pid;
    uint32_t index;
    uint32_t is_direct, allows_gaps;
};

/* One host's segment, as each of its members works it out. */
struct window_segment {
    struct shared_name name;
    char *memory;
    size_t bytes;
    size_t *offsets; /* of each node rank's part, or its inbox; 0 if it has neither */
    bool has_gaps;
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool is_allocating(const struct window *window)
{
    return window->flavor == WINDOW_ALLOCATED || window->flavor == WINDOW_SHARED;
}

size_t placement_alignment(const struct info *hints)
{
    int64_t alignment = info_get_integer(hints, "mpi_minimum_memory_alignment", 0);
    bool is_power_of_two = alignment > 0 && (alignment & (alignment - 1)) == 0;
    return is_power_of_two ? MAX((size_t)alignment, CACHE_LINE_BYTES) : CACHE_LINE_BYTES;
}

static struct member_memory describe_member(const struct window *window,
                                            const struct window_arguments *arguments)
{
    struct member_memory member = {
        .bytes = arguments->bytes,
        .unit = arguments->unit,
        .alignment = (int64_t)placement_alignment(arguments->hints),
        .address = (uintptr_t)arguments->base,
        .pid = isolation_id(),
        .index = window->scope.index,
        .is_direct = info_get_bool(arguments->hints, "weir_direct", settings.direct_windows),
        .allows_gaps = info_get_bool(arguments->hints, "alloc_shared_noncontig", false),
    };
    if (window->base)
        heap_locate(window->base, (size_t)arguments->bytes, &member.heap);
    return member;
}

/* Registering pins every page, so it is done only if some member is on another host. */
static void open_to_other_hosts(struct window *window, struct remote_key *key)
{
    for (int rank = 0; rank < window->size && window->base && window->bytes > 0; rank++) {
        int process = window_process(window, rank);
        if (process < job.size && job_host_of(process) != job.host) {
            window->open_memory =
                msg_open_memory(process_msg, process, window->base, (size_t)window->bytes, key);
            return;
        }
    }
}

static void record_members(struct window *window, const struct member_memory *members)
{
    size_t room = (size_t)MIN(window->size, job.host_size + job.processes.connected_count);
    window->node_ranks = memory_zeroed(room, sizeof *window->node_ranks);
    window->attachments = memory_zeroed(room, sizeof(struct attachment *));
    for (int rank = 0; rank < window->size; rank++) {
        struct target *target = &window->targets[rank];

        /* Only the target knows what is attached to a dynamic window. */
        target->bytes = window->flavor == WINDOW_DYNAMIC ? INT64_MAX : members[rank].bytes;
        target->unit = members[rank].unit;
        target->address = members[rank].address;
        target->index = members[rank].index;
        if (job_host_of(window_process(window, rank)) == job.host)
            window->node_ranks[window->node_size++] = rank;
        else if (window_process(window, rank) < job.size)
            target->key = members[rank].key;
    }
}

static bool needs_service(const struct window *window, const struct member_memory *members)
{
    bool is_direct = is_allocating(window) && window->node_size == window->size;
    for (int rank = 0; rank < window->size; rank++)
        is_direct = is_direct && members[rank].is_direct;
    return !is_direct && window->size > 1;
}

static bool has_inboxes(const struct window *window, const struct member_memory *members)
{
    bool has = window->flavor == WINDOW_CREATED && window->node_size == window->size;
    for (int rank = 0; rank < window->size; rank++)
        has = has && members[rank].is_direct;
    return has && window->size > 1;
}

static void inboxes_lay_out(struct window_segment *segment, const struct window *window,
                            const struct member_memory *members)
{
    for (int rank = 0; rank < window->size; rank++) {
        if (members[rank].bytes > 0 && members[rank].heap.arena.bytes == 0) {
            segment->offsets[rank] = segment->bytes;
            segment->bytes += sizeof(struct inbox);
        }
    }
}

static enum error segment_lay_out(struct window_segment *segment, const struct window *window,
                                  const struct member_memory *members)
{
    /* No machine maps this much, and sums of sizes below it cannot overflow. */
    const size_t limit = (size_t)1 << 56;
    size_t page = page_bytes(), count = (size_t)window->node_size;

    segment->has_gaps = true;
    for (size_t i = 0; i < count; i++)
        segment->has_gaps = segment->has_gaps && members[window->node_ranks[i]].allows_gaps;
    segment->offsets = memory_zeroed(count, sizeof *segment->offsets);
    segment->bytes = round_up(count * sizeof(struct target_locks), page);
    if (has_inboxes(window, members))
        inboxes_lay_out(segment, window, members);

    for (size_t i = 0; i < count && window->flavor == WINDOW_SHARED; i++) {
        const struct member_memory *member = &members[window->node_ranks[i]];
        size_t bytes = (size_t)member->bytes, alignment = (size_t)member->alignment;
        if (segment->has_gaps) {
            /* Pages of its own land on the memory node of the rank that touches them first. Each
             * process maps the segment elsewhere, so a larger alignment needs room to slide. */
            segment->bytes = round_up(segment->bytes, bytes >= page ? page : MIN(alignment, page));
            bytes += alignment > page ? alignment : 0;
        }
        if (bytes > limit - segment->bytes)
            return error_set(ERR_NO_MEM, "rank %d asks for %zu bytes, more than a host can map",
                             window->node_ranks[i], bytes);
        segment->offsets[i] = segment->bytes;
        segment->bytes += bytes;
    }
    return OK;
}

/* The host's first member creates the segment. A name with no bytes says that it could not. */
static enum error segment_map(struct window_segment *segment, struct window *window)
{
    struct buffer name = buffer_of_bytes(&segment->name, sizeof segment->name);
    struct envelope peer = window_envelope(window, window->node_ranks[0], WINDOW_TAG_SEGMENT);
    void *memory = NULL;
    enum error error = OK;
    if (peer.rank == window->rank) {
        error = shared_create("weir-window", segment->bytes, &segment->name, &memory);
        if (error)
            segment->name.bytes = 0;
        for (int i = 1; i < window->node_size; i++) {
            peer.rank = window->node_ranks[i];
            msg_send(&peer, &name, SEND_STANDARD);
        }
    } else {
        struct outcome outcome;
        (void)msg_receive(&peer, &name, &outcome);
        error = segment->name.bytes
                    ? shared_attach(&segment->name, &memory)
                    : error_set(ERR_NO_MEM, "rank %d could not allocate the window's %zu bytes",
                                peer.rank, segment->bytes);
    }
    if (error)
        return ERR_NO_MEM;
    segment->memory = memory;
    window->segment = (struct window_mapping){memory, segment->bytes};
    return OK;
}

static struct target_locks *segment_locks(const struct window_segment *segment, int node_rank)
{
    return (struct target_locks *)segment->memory + node_rank;
}

/* Programs written for MPICH expect no address for an empty part that adjoins no other. */
static char *segment_part(const struct window_segment *segment, const struct window *window,
                          int node_rank)
{
    bool is_empty = window->targets[window->node_ranks[node_rank]].bytes == 0;
    if (is_empty && segment->has_gaps)
        return NULL;
    return segment->memory + segment->offsets[node_rank] +
           segment_locks(segment, node_rank)->padding_bytes;
}

/* All that target.c needs, since active messages may come as soon as any rank has finished. */
static void place_self(struct window *window, const struct window_segment *segment,
                       const struct member_memory *member)
{
    int place = 0;
    while (window->node_ranks[place] != window->rank)
        place++;
    struct target *self = window_self(window);
    self->locks = segment_locks(segment, place);
    if (window->flavor == WINDOW_SHARED) {
        char *start = segment->memory + segment->offsets[place];
        if (segment->has_gaps)
            self->locks->padding_bytes = -(uintptr_t)start % (uint64_t)member->alignment;
        window->base = segment_part(segment, window, place);
    }
    self->direct = self->mapped = window->base;
}

static char *map_heap(struct window *window, const struct heap_place *place)
{
    struct attachment *attachment = place->arena.bytes ? arena_attach(&place->arena) : NULL;
    if (!attachment)
        return NULL;
    window->attachments[window->attachment_count++] = attachment;
    return attachment->memory + place->offset;
}

/* A part with no place is empty, or else its owner is about to report that it got no memory. */
static enum error map_allocated_parts(struct window *window, const struct member_memory *members)
{
    for (int i = 0; i < window->node_size; i++) {
        int rank = window->node_ranks[i];
        if (rank == window->rank || members[rank].heap.arena.bytes == 0)
            continue;
        window->targets[rank].mapped = map_heap(window, &members[rank].heap);
        if (!window->targets[rank].mapped)
            return ERR_NO_MEM;
    }
    return OK;
}

static void place_node_ranks(struct window *window, const struct window_segment *segment,
                             const struct member_memory *members)
{
    for (int i = 0; i < window->node_size; i++) {
        int rank = window->node_ranks[i];
        struct target *target = &window->targets[rank];
        struct target_locks *locks = segment_locks(segment, i);
        if (window->flavor == WINDOW_CREATED && segment->offsets[i])
            target->inbox = (struct inbox *)(segment->memory + segment->offsets[i]);
        if (rank == window->rank)
            continue;
        if (window->flavor == WINDOW_SHARED)
            target->mapped = segment_part(segment, window, i);
        if (!members[window->rank].is_direct)
            continue;
        if (window->flavor == WINDOW_CREATED) {
            /* Failure is no error: there are other ways to this memory. */
            target->mapped = map_heap(window, &members[rank].heap);
            target->pid = settings.cross_memory ? members[rank].pid : 0;
        }
        target->locks = locks;
        target->direct = target->mapped;
    }
}

/* Whichever rank ends the job first is the only one heard, so all give the first cause. */
static enum error agree_on_error(const struct window *window, enum error error)
{
    int64_t failed = error ? window->rank : window->size;
    char cause[256] = "";
    if (error)
        snprintf(cause, sizeof cause, "%s", error_text());
    (void)coll_allreduce(window->comm->coll, &failed, 1, COLL_MIN, NULL);
    if (failed == window->size)
        return OK;
    (void)coll_bcast(window->comm->coll, cause, sizeof cause, (int)failed, NULL);
    if (failed == window->rank)
        return error;
    return error_set(ERR_NO_MEM, "rank %d could not get the window's memory: %s", (int)failed,
                     cause);
}

static enum error place_members(struct window *window, const struct member_memory *members)
{
    struct window_segment segment = {0};
    enum error error = segment_lay_out(&segment, window, members);
    if (!error)
        error = segment_map(&segment, window);
    if (!error && window->flavor == WINDOW_ALLOCATED)
        error = window->base ? map_allocated_parts(window, members) : ERR_NO_MEM;
    if (!error) {
        place_self(window, &segment, &members[window->rank]);
        window->is_served = needs_service(window, members);
        if (window->is_served)
            target_join(window);
    }
    error = agree_on_error(window, error);
    if (segment.memory && window->node_ranks[0] == window->rank)
        shared_withdraw(&segment.name);
    if (!error)
        place_node_ranks(window, &segment, members);
    if (is_allocating(window))
        info_set_bool(window->hints, "alloc_shared_noncontig",
                      window->flavor == WINDOW_SHARED && segment.has_gaps);
    free(segment.offsets);
    return error;
}

enum error placement_agree(struct window *window, const struct window_arguments *arguments)
{
    if (window->flavor == WINDOW_ALLOCATED)
        window->base =
            heap_allocate_zeroed((size_t)arguments->bytes, placement_alignment(arguments->hints));
    struct member_memory mine = describe_member(window, arguments);
    open_to_other_hosts(window, &mine.key);
    struct member_memory *members = memory_zeroed((size_t)window->size, sizeof *members);
    (void)coll_allgather(window->comm->coll, &mine, members, sizeof mine, NULL);
    record_members(window, members);
    info_set_bool(window->hints, "weir_direct", mine.is_direct);

    enum error error;
    if (window->flavor == WINDOW_SHARED && window->node_size < window->size)
        error = error_set(ERR_RMA_SHARED,
                          "only %d of the communicator's %d ranks are on this host; split it with "
                          "MPI_COMM_TYPE_SHARED",
                          window->node_size, window->size);
    else
        error = place_members(window, members);
    free(members);
    return error;
}

void placement_release(struct window *window)
{
    msg_close_memory(window->open_memory);
    /* Their owners may give those pages back, while another window keeps them mapped here. */
    for (int i = 0; i < window->node_size && window->attachment_count > 0 && job.host_count > 1;
         i++) {
        const struct target *target = &window->targets[window->node_ranks[i]];
        if (target->mapped && target->rank != window->rank)
            shared_forget_pages(target->mapped, (size_t)target->bytes);
    }
    if (window->segment.memory)
        shared_detach(window->segment.memory, window->segment.bytes);
    for (int i = 0; i < window->attachment_count; i++)
        arena_detach(window->attachments[i]);
    if (window->flavor == WINDOW_ALLOCATED && window->base)
        (void)heap_free(window->base);
    free(window->attachments);
    free(window->node_ranks);
}
