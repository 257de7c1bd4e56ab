#include "check/rma/origin.h"

#include "check/effort.h"
#include "check/fingerprint.h"
#include "check/lent.h"
#include "check/rma/conflict.h"
#include "os/cross_memory.h"
#include "rma/epoch.h"
#include "rma/origin.h"
#include "type/op.h"

/* For one window and phase. */
enum { ACCESS_LIMIT = 1 << 14 };

enum { SAMPLE_BYTES = 16 * KIB };

/* Completing. */

struct target_of_pair {
    const struct window *window;
    int target;
};

static void judge_pair(void *state, const struct byte_access *one, const struct byte_access *other)
{
    const struct target_of_pair *place = state;
    conflict_judge(place->window, place->target, one, other);
}

/* Whatever is pending was begun before any of it completed. */
static void judge_pending(const struct checked_window *checked, struct window_peer *peer)
{
    if (peer->fetching.count + peer->writing.count < 2)
        return;
    struct access_list all = {0};
    for (size_t i = 0; i < peer->writing.count; i++)
        access_list_add(&all, &peer->writing.items[i]);
    for (size_t i = 0; i < peer->fetching.count; i++)
        access_list_add(&all, &peer->fetching.items[i]);
    access_list_visit_overlaps(&all, judge_pair,
                               &(struct target_of_pair){checked->window, peer->rank});
    access_list_destroy(&all);
}

static void note_loss(struct checked_window *checked)
{
    checked->lacks_accesses = true;
    checked->has_lost_active |= checked->window->epoch == EPOCH_FENCE;
}

static void keep_as_done(struct checked_window *checked, struct window_peer *peer,
                         struct byte_access access)
{
    access.traits |= ACCESS_IS_COMPLETE;
    access.completed = order_now;
    if (checked->access_count++ < ACCESS_LIMIT)
        access_list_add(&peer->done, &access);
    else
        note_loss(checked);
}

static void complete_list(struct checked_window *checked, struct window_peer *peer,
                          struct access_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        keep_as_done(checked, peer, list->items[i]);
    list->count = 0;
}

/* An operation whose result has come has had its effect. */
static void complete_peer(struct checked_window *checked, struct window_peer *peer, bool is_local)
{
    if (is_local && peer->fetching.count == 0)
        return;
    if (!is_local || effort_allows(peer->writing.count))
        judge_pending(checked, peer);
    complete_list(checked, peer, &peer->fetching);
    if (!is_local)
        complete_list(checked, peer, &peer->writing);
    if (peer->writing.count == 0)
        list_detach(&peer->in_pending);
}

void origin_complete(struct checked_window *checked, int target, bool is_local)
{
    int64_t began_ns = effort_begin();
    lent_end(checked, target);
    if (target != RANK_ANY)
        complete_peer(checked, checked_window_peer(checked, target), is_local);
    else
        LIST_FOR_EACH_SAFE (at, &checked->pending)
            complete_peer(checked, CONTAINER_OF(at, struct window_peer, in_pending), is_local);
    order_now.fetches += checked->has_fetched;
    checked->has_fetched &= target != RANK_ANY && !list_is_empty(&checked->pending);
    effort_end(began_ns);
}

/* Recording. */

static struct byte_access begin_access(struct checked_window *checked, int rank,
                                       const struct check_site *site)
{
    struct byte_access access = {.site = site, .process = job.rank, .phase = checked->phase};
    if (epoch_is_passive(checked->window)) {
        access.traits = ACCESS_IS_PASSIVE | checked_window_lock_traits(checked, rank);
        access.before = order_deeds(checked->phase_began, order_now);
    } else if (checked->window->epoch == EPOCH_FENCE) {
        access.before = order_deeds(checked->fence_began, order_now);
    } else {
        access.before = DID_EXCHANGE; /* perhaps before MPI_Win_start(), yet after the post */
    }
    access.before |= order_is_hidden() ? DID_FETCH : 0;
    return access;
}

static bool read_target(const struct target *target, int64_t offset, void *to, size_t bytes)
{
    if (target->direct)
        memcpy(to, target->direct + offset, bytes);
    return target->direct ||
           (target->pid &&
            cross_memory_read(target->pid, to, target->address + (uint64_t)offset, bytes, 0, NULL));
}

/* The target can then tell whether anything else has changed these bytes. */
static void take_sample(const struct rma_operation *operation, struct byte_access *access)
{
    size_t bytes = MIN(operation->layout.bytes, SAMPLE_BYTES);
    char *contents = memory_allocate(2 * bytes), *operand = contents + bytes;
    access->sampled_bytes = (uint16_t)bytes;
    bool is_known = read_target(operation->target, access->first, contents, bytes);
    if (is_known) {
        access->found = access_checksum(contents, bytes);
        access->traits |= ACCESS_HAS_FOUND;
    }
    if (operation->op == OP_REPLACE) {
        buffer_read(&operation->source, 0, contents, bytes);
        is_known = true;
    } else if (operation->op != OP_NO_OP) {
        /* Longer elements may have padding. */
        is_known &= operation->op != OP_COMPARE_AND_SWAP && operation->element->size <= 8;
        buffer_read(&operation->source, 0, operand, bytes);
        if (is_known)
            op_accumulate(&op_predefined[operation->op], operation->element,
                          &(struct buffer){contents, bytes, NULL}, 0, operand, bytes);
    }
    if (is_known) {
        access->left = access_checksum(contents, bytes);
        access->traits |= ACCESS_HAS_LEFT;
    }
    free(contents);
}

static void record(struct checked_window *checked, const struct rma_operation *operation,
                   const struct check_site *site)
{
    struct window_peer *peer = checked_window_peer(checked, operation->target->rank);
    struct byte_access access = begin_access(checked, peer->rank, site);
    access.traits |= (operation->op != OP_NO_OP ? ACCESS_WRITES : 0) |
                     (operation->result.bytes ? ACCESS_FETCHES : 0);
    access.op = operation->element ? operation->op : 0;
    access.element = operation->element ? (uint8_t)operation->element->index : 0;
    struct access_list *list = operation->result.bytes ? &peer->fetching : &peer->writing;
    if (list_is_empty(&peer->in_pending))
        list_append(&checked->pending, &peer->in_pending);

    const struct buffer *layout = &operation->layout;
    struct run runs[64] = {{0, layout->bytes}};
    size_t done = 0;
    while (done < layout->bytes && list->count < ACCESS_LIMIT) {
        size_t count = layout->type ? datatype_runs(layout->type, done, layout->bytes - done, runs,
                                                    COUNT_OF(runs))
                                    : 1;
        for (size_t i = 0; i < count; done += runs[i++].bytes) {
            access.first = (intptr_t)layout->base + runs[i].offset;
            access.end = access.first + (int64_t)runs[i].bytes;
            if (!layout->type && site->call_count <= EFFORT_FIRST_CALLS &&
                checked->window->flavor != WINDOW_DYNAMIC)
                take_sample(operation, &access);
            access_list_add(list, &access);
        }
    }
    if (done < layout->bytes)
        note_loss(checked);
}

/* A buffer in this rank's own part of the window is open to other origins. It counts as complete at
 * once, which errs towards order. Nothing ties it to an exposure epoch. */
static void record_local(struct checked_window *checked, const struct buffer *buffer,
                         bool is_written, const struct check_site *site)
{
    const struct window *window = checked->window;
    uintptr_t offset = (uintptr_t)buffer->base - (uintptr_t)window->base;
    if (buffer->bytes == 0 || offset >= (uintptr_t)window->bytes || window->epoch == EPOCH_START)
        return;
    if (buffer->type) {
        if (is_written)
            note_loss(checked);
        return;
    }
    struct byte_access access = begin_access(checked, window->rank, site);
    access.traits |= ACCESS_IS_LOCAL | (is_written ? ACCESS_WRITES : 0);
    access.first = (int64_t)offset;
    access.end = (int64_t)(offset + buffer->bytes);
    keep_as_done(checked, checked_window_peer(checked, window->rank), access);
}

static void check_epoch(const struct rma_operation *operation, const struct check_site *site)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "rma-epoch",
        "Use the call that has no request, or open the epoch with MPI_Win_lock or "
        "MPI_Win_lock_all."};
    if (operation->wants_request && !epoch_is_passive(operation->window))
        finding_tell(&rule, site, "an operation with a request is made in an active target epoch");
}

static void follow_buffers(struct checked_window *checked, const struct rma_operation *operation,
                           const struct check_site *site)
{
    struct loan loan = {checked, operation->target->rank, operation->wants_request, site,
                        .is_final = true};
    lent_add(&operation->source, loan);
    loan.is_written = true;
    loan.is_final = origin_is_idle(operation->window) && !operation->request;
    lent_add(&operation->result, loan);
}

enum error check_rma_operation(const struct check_site *site, struct rma_operation *operation,
                               enum error (*start)(struct rma_operation *operation, void *state),
                               void *state)
{
    struct checked_window *checked = checked_window_of(operation->window);
    if (!checked)
        return start(operation, state);
    check_epoch(operation, site);
    bool is_passive = epoch_is_passive(operation->window);
    bool is_recorded = effort_allows(site->call_count);
    if (is_recorded) {
        int64_t began_ns = effort_begin();
        record(checked, operation, site);
        record_local(checked, &operation->source, false, site);
        record_local(checked, &operation->result, true, site);
        effort_end(began_ns);
    } else {
        note_loss(checked);
    }
    if (operation->window->epoch == EPOCH_FENCE)
        checked->operated_at = site;
    order_now.signals += is_passive && operation->op != OP_NO_OP;
    checked->has_fetched |= is_passive && operation->result.bytes;

    enum error error = start(operation, state);
    if (!error && is_recorded) {
        int64_t began_ns = effort_begin();
        follow_buffers(checked, operation, site);
        effort_end(began_ns);
    }
    if (operation->wants_request && operation->result.bytes) {
        complete_peer(checked, checked_window_peer(checked, operation->target->rank), true);
        order_now.fetches++;
    }
    return error;
}

void check_rma_types(const struct check_site *site, const struct typed_array *origin,
                     const struct datatype *target_type, size_t bytes)
{
    if (!effort_allows(site->call_count))
        return;
    check_array(site, origin);
    if (origin->type == target_type)
        return;
    int64_t began_ns = effort_begin();
    struct fingerprint own = fingerprint_of(origin->type, bytes);
    struct fingerprint theirs = fingerprint_of(target_type, bytes);
    const struct check_rule *rule = fingerprints_clash(&own, &theirs);
    effort_end(began_ns);
    if (rule)
        finding_tell(rule, site, "a one-sided operation has %s at its origin, and %s at its target",
                     fingerprint_text(&own).chars, fingerprint_text(&theirs).chars);
}

/* Handing over. */

/* One that is still pending belongs to the next phase as well, as if it began with that. */
static void carry_over(struct access_list *pending, struct access_list *outgoing)
{
    for (size_t i = 0; i < pending->count; i++) {
        struct byte_access *access = &pending->items[i];
        if (!(access->traits & ACCESS_IS_PASSIVE))
            continue;
        access_list_add(outgoing, access);
        access->traits &= ~(ACCESS_HAS_FOUND | ACCESS_HAS_LEFT);
        access->before = 0;
    }
}

int origin_hand_over(struct checked_window *checked, struct window_peer *peer, bool ends_epoch,
                     struct check_packet model)
{
    bool is_exposure = checked->window->epoch == EPOCH_START && ends_epoch;
    uint8_t hidden = order_is_hidden() ? DID_SIGNAL : 0;
    struct access_list outgoing = {0};
    size_t kept_count = 0;
    for (size_t i = 0; i < peer->done.count; i++) {
        struct byte_access access = peer->done.items[i];
        if (access.traits & ACCESS_IS_PASSIVE ? is_exposure : !ends_epoch) {
            peer->done.items[kept_count++] = access;
            continue;
        }
        access.after = order_deeds(access.completed, order_before_call) | hidden;
        access_list_add(&outgoing, &access);
    }
    checked->access_count -= MIN(checked->access_count, peer->done.count - kept_count);
    peer->done.count = kept_count;
    if (!ends_epoch && !hidden && effort_allows(peer->fetching.count + peer->writing.count)) {
        carry_over(&peer->fetching, &outgoing);
        carry_over(&peer->writing, &outgoing);
    }
    model.process = window_process(checked->window, peer->rank);
    int packet_count = access_list_send(&outgoing, model);
    access_list_destroy(&outgoing);
    return packet_count;
}
