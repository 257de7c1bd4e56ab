#include "check/rma/phase.h"

#include "check/effort.h"
#include "check/finding.h"
#include "check/rma/origin.h"
#include "check/rma/target.h"
#include "check/threads.h"
#include "coll/coll.h"
#include "comm/group.h"
#include "rma/epoch.h"

enum { RECEIVED_LIMIT = 1 << 17, FOLLOWED_CALLS = 8 };

/* What the ranks vote on. One vote is enough. */
enum vote { VOTE_HAS_WORK, VOTE_LACKS_ACCESSES, VOTE_LOCKS_ORDER, VOTE_COUNT };

/* Another thread may make or free windows while this one waits, so they are named by id. */
struct phase_end {
    const struct comm *comm;
    const struct check_site *site;
    uint64_t *ids;
    int window_count;
    bool ends_epoch, is_last;
    int64_t votes[VOTE_COUNT];
    int64_t awaited_count; /* of packets */
};

static struct checked_window *window_of(const struct phase_end *ending, int place)
{
    return checked_window_find(ending->ids[place]);
}

/* Packets. */

bool target_receive(struct checked_window *checked, struct access_list *list,
                    const struct check_packet *packet)
{
    size_t first = list->count;
    checked->received_too_many |= first >= RECEIVED_LIMIT;
    if (first < RECEIVED_LIMIT && !access_list_receive(list, packet))
        return false;
    for (size_t i = first; i < list->count; i++)
        if (list->items[i].element >= TYPE_PREDEFINED_END)
            return false;
    return true;
}

/* Threads may be in barriers in different orders in different ranks, so theirs may never come. */
static bool packets_have_come(void *state)
{
    const struct phase_end *ending = state;
    int64_t count = 0;
    for (int i = 0; i < ending->window_count; i++)
        count += window_of(ending, i) ? window_of(ending, i)->packet_count : 0;
    return count >= ending->awaited_count || check_threads_are_several();
}

static void describe_packets(void *state, struct wait_for *wait_for)
{
    (void)state;
    wait_for_unknown(wait_for);
}

/* The steps. */

static bool wants_to_follow(const struct phase_end *ending, const struct checked_window *checked)
{
    return !ending->is_last && checked->window->bytes > 0 && !checked->window->is_exposed &&
           (ending->site->call_count <= FOLLOWED_CALLS ||
            (ending->site->call_count & (ending->site->call_count - 1)) == 0);
}

static void vote(struct phase_end *ending, const struct checked_window *checked)
{
    int64_t *votes = ending->votes;
    votes[VOTE_HAS_WORK] |= checked->access_count > 0 || !list_is_empty(&checked->pending) ||
                            wants_to_follow(ending, checked);
    votes[VOTE_LACKS_ACCESSES] |= checked->lacks_accesses || order_is_hidden();
    votes[VOTE_LOCKS_ORDER] |= checked->was_locked_exclusively;
}

static void hand_over(const struct phase_end *ending, struct checked_window *checked,
                      int64_t *counts)
{
    struct check_packet model = {
        .topic = TOPIC_WINDOW, checked_window_id(checked), .tag = TAG_PHASE_ACCESSES};
    for (size_t i = 0; i < checked->peers.capacity; i++) {
        struct window_peer *peer = checked->peers.entries[i].value;
        int count = peer ? origin_hand_over(checked, peer, ending->ends_epoch, model) : 0;
        if (count > 0)
            counts[rank_map_find(ending->comm->local,
                                 window_process(checked->window, peer->rank))] += count;
    }
}

static void exchange(struct phase_end *ending)
{
    int64_t *counts = memory_zeroed((size_t)ending->comm->size, sizeof *counts);
    int64_t began_ns = effort_begin();
    for (int i = 0; i < ending->window_count; i++)
        if (window_of(ending, i))
            hand_over(ending, window_of(ending, i), counts);
    effort_end(began_ns);
    (void)coll_allreduce(ending->comm->coll, counts, (size_t)ending->comm->size, COLL_SUM, NULL);
    ending->awaited_count = counts[ending->comm->rank];
    free(counts);
    msg_wait(process_msg, &(struct wait){packets_have_come, describe_packets, ending});
}

static void check_no_store(const struct checked_window *checked)
{
    static const struct check_rule rule = {FINDING_ERROR, "rma-assertion",
                                           "Leave out MPI_MODE_NOSTORE in this rank."};
    int64_t offset;
    if (!(checked->latest.assertions & ASSERT_NOSTORE) || !checked->fence.site ||
        checked->was_locked || checked->was_exposed ||
        !own_memory_was_stored(checked, &checked->received, &offset))
        return;
    struct finding *finding = finding_begin(&rule, checked->fence.site, checked->latest.site);
    if (!finding)
        return;
    finding_add_party(finding, job.rank, checked->fence.site, "begins an epoch");
    finding_add_party(finding, job.rank, checked->latest.site, "asserts MPI_MODE_NOSTORE");
    finding_end(finding, "byte %lld of a window has changed locally, where that was denied",
                (long long)offset);
}

static void judge(const struct phase_end *ending, struct checked_window *checked)
{
    struct judgement judgement = {
        ending->site,
        .is_complete = !ending->votes[VOTE_LACKS_ACCESSES] && !checked->received_too_many,
        .locks_order = ending->votes[VOTE_LOCKS_ORDER],
    };
    if (!check_threads_are_several() || ending->ends_epoch)
        target_judge(checked, &checked->received, &judgement, checked->fence);
    if (ending->ends_epoch && judgement.is_complete)
        check_no_store(checked);
}

static void begin_phase(const struct phase_end *ending, struct checked_window *checked)
{
    const struct window *window = checked->window;
    if (wants_to_follow(ending, checked))
        own_memory_follow(checked);
    else if (!window->is_exposed)
        own_memory_forget(checked);
    access_list_destroy(&checked->received);
    checked->packet_count = 0;
    checked->received_too_many &= window->is_exposed;
    checked->phase++;
    checked->phase_began = order_now;
    if (ending->ends_epoch) {
        checked->fence_began = order_now;
        checked->fence = checked->window->epoch == EPOCH_FENCE ? checked->latest : checked->fence;
        checked->has_lost_active = false;
        checked->access_count = 0;
    }

    /* What is still open belongs to the new phase too. */
    checked->lacks_accesses &= checked->has_lost_active || !list_is_empty(&checked->pending) ||
                               window->epoch == EPOCH_START;
    checked->was_exposed = window->is_exposed;
    checked->was_locked = epoch_is_passive(window);
    checked->was_locked_exclusively &= checked->was_locked;
    checked->own_lock_traits = checked_window_lock_traits(checked, window->rank);
    checked->own_lock_count = 0;
}

static void end_phase(struct phase_end *ending)
{
    for (int i = 0; i < ending->window_count; i++)
        vote(ending, window_of(ending, i));
    (void)coll_allreduce(ending->comm->coll, ending->votes, VOTE_COUNT, COLL_MAX, NULL);
    bool has_work = ending->votes[VOTE_HAS_WORK];
    if (has_work)
        exchange(ending);

    int64_t began_ns = effort_begin();
    for (int i = 0; i < ending->window_count; i++) {
        struct checked_window *checked = window_of(ending, i);
        if (checked && has_work)
            judge(ending, checked);
        if (checked)
            begin_phase(ending, checked);
    }
    effort_end(began_ns);
    if (has_work)
        (void)coll_barrier(ending->comm->coll, NULL);
}

/* A lock on any other window may be held by a rank that has no vote. */
static void vote_on_others(struct phase_end *ending, const struct checked_window *other)
{
    ending->votes[VOTE_LOCKS_ORDER] |= other->was_locked;
}

void phase_end_for_window(struct checked_window *checked, bool is_last)
{
    uint64_t id = checked_window_id(checked);
    struct phase_end ending = {checked->window->comm, checked->latest.site, &id, 1,
                               .ends_epoch = true,    .is_last = is_last};
    if (checked->was_locked)
        LIST_FOR_EACH (at, &checked_windows)
            if (at != &checked->link)
                vote_on_others(&ending, CHECKED_WINDOW_AT(at));
    end_phase(&ending);
}

void check_rma_barrier(const struct comm *comm)
{
    if (comm->is_inter || !check_covers_all(comm->local))
        return;
    struct phase_end ending = {.comm = comm};
    LIST_FOR_EACH (at, &checked_windows) {
        const struct checked_window *checked = CHECKED_WINDOW_AT(at);
        const struct rank_map *members = checked->window->comm->local;
        if (comm->size < job.size && ranks_count_shared(members, comm->local) < members->size) {
            vote_on_others(&ending, checked);
            continue;
        }
        if (ending.window_count % 64 == 0)
            ending.ids =
                memory_resize(ending.ids, (size_t)ending.window_count + 64, sizeof *ending.ids);
        ending.ids[ending.window_count++] = checked_window_id(checked);
    }
    ending.site = ending.window_count > 0 ? check_site() : NULL;
    end_phase(&ending);
    free(ending.ids);
}
