#include "check/rma/epochs.h"

#include "check/collective.h"
#include "check/effort.h"
#include "check/finding.h"
#include "check/lent.h"
#include "check/rma/lifetime.h"
#include "check/rma/origin.h"
#include "check/rma/phase.h"
#include "check/rma/target.h"
#include "coll/coll.h"
#include "comm/group.h"
#include "comm/info.h"
#include "rma/epoch.h"
#include "rma/inbox.h"

enum { FOLLOWED_POSTS = 8 };

static void tell_pair(const struct check_rule *rule, const struct check_site *earlier,
                      const char *earlier_deed, const struct check_site *site, const char *deed,
                      const char *headline)
{
    struct finding *finding = finding_begin(rule, earlier, site);
    if (!finding)
        return;
    finding_add_party(finding, job.rank, earlier, "%s", earlier_deed);
    finding_add_party(finding, job.rank, site, "%s", deed);
    finding_end(finding, "%s", headline);
}

/* NULL if the window is not checked. `meaningful` are the assertions that the call takes. */
static struct checked_window *begin_call(const struct window *window, unsigned assertions,
                                         unsigned meaningful)
{
    static const struct check_rule rule = {FINDING_NOTE, "rma-assertion",
                                           "Leave it out: other MPIs may refuse it."};
    static const char *const names[] = {"NOCHECK", "NOSTORE", "NOPUT", "NOPRECEDE", "NOSUCCEED"};
    struct checked_window *checked = checked_window_of(window);
    if (!checked)
        return NULL;
    if (checked->sync_count++ < EFFORT_FIRST_CALLS)
        lifetime_check(checked, true);
    checked->latest = (struct sync_call){check_site(), assertions & meaningful};
    if (assertions & ~meaningful)
        finding_tell(&rule, checked->latest.site, "MPI_MODE_%s means nothing to this call",
                     names[__builtin_ctz(assertions & ~meaningful)]);
    return checked;
}

static void enter_collective(struct window *window, unsigned common_assertions)
{
    check_collective_call(window->comm, &(struct collective_call){
                                            .name = call_origin.name,
                                            .is_local = true,
                                            .digested = "MPI_MODE_NOPRECEDE or MPI_MODE_NOSUCCEED",
                                            .digest = 1 + common_assertions});
}

/* Making and freeing. */

static void check_hints(const struct checked_window *checked)
{
    static const struct check_rule rule = {FINDING_ERROR, "rma-assertion", "Leave out that hint."};
    const struct window *window = checked->window;
    const struct target *first = window->targets, *self = window_self(window);
    if (info_get_bool(window->hints, "same_size", false) && self->bytes != first->bytes)
        finding_tell(&rule, checked->created_at,
                     "the hint same_size is true, but this rank has %lld bytes and the first %lld",
                     (long long)self->bytes, (long long)first->bytes);
    if (info_get_bool(window->hints, "same_disp_unit", false) && self->unit != first->unit)
        finding_tell(&rule, checked->created_at,
                     "the hint same_disp_unit is true, but this rank has %lld and the first %lld",
                     (long long)self->unit, (long long)first->unit);
}

void check_rma_created(struct window *window)
{
    if (!check_covers_all(window->comm->local))
        return;
    struct checked_window *checked = checked_window_create(window);
    checked->latest.site = checked->created_at;
    inbox_forgo(window); /* a put that lands in the fence would hide the target's store */
    check_hints(checked);
    phase_end_for_window(checked, false);
}

void check_rma_shared(struct window *window)
{
    struct checked_window *checked = checked_window_of(window);
    if (checked)
        checked_window_share(checked);
}

static void forget(struct checked_window *checked)
{
    own_memory_forget(checked);
    checked_window_destroy(checked);
}

void check_rma_free(struct window *window)
{
    struct checked_window *checked = checked_window_of(window);
    if (!checked)
        return;
    lifetime_check(checked, false);
    checked->latest = (struct sync_call){check_site(), 0};
    enter_collective(window, 0);
    origin_complete(checked, RANK_ANY, false);
    (void)coll_barrier(window->comm->coll, NULL); /* it meets a stray fence as a fence would */
    phase_end_for_window(checked, true);
    forget(checked);
}

/* Fences. */

static bool may_fence(const struct window *window)
{
    return (window->epoch == EPOCH_FENCE || window->epoch == EPOCH_NONE) && !window->is_exposed;
}

void check_rma_fence(struct window *window, unsigned assertions)
{
    static const struct check_rule rule = {FINDING_ERROR, "rma-assertion",
                                           "Leave out MPI_MODE_NOPRECEDE in all ranks."};
    struct checked_window *checked = begin_call(window, assertions, ~(unsigned)ASSERT_NOCHECK);
    if (!checked || !may_fence(window))
        return;
    enter_collective(window, assertions & (ASSERT_NOPRECEDE | ASSERT_NOSUCCEED));
    if ((assertions & ASSERT_NOPRECEDE) && checked->operated_at)
        tell_pair(&rule, checked->operated_at, "begins an operation", checked->latest.site,
                  "asserts MPI_MODE_NOPRECEDE", "a fence completes operations, but denies that");
    checked->operated_at = NULL;
    origin_complete(checked, RANK_ANY, false);
}

void check_rma_fenced(struct window *window)
{
    struct checked_window *checked = checked_window_of(window);
    if (checked && may_fence(window))
        phase_end_for_window(checked, false);
}

/* Post, start, complete and wait. */

static const struct check_rule locked_and_exposed = {
    FINDING_ERROR, "rma-epoch", "End the one epoch, and let the ranks know, before the other."};

static void tell_no_check(const struct checked_window *checked, const struct window_peer *peer,
                          const char *headline)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "rma-assertion",
        "Give MPI_MODE_NOCHECK to both calls or to neither, and only if a message or a barrier "
        "puts the post first."};
    struct finding *finding = finding_begin(&rule, checked->post.site, peer->start.site);
    if (!finding)
        return;
    finding_add_party(finding, job.rank, checked->post.site, "%s MPI_MODE_NOCHECK",
                      checked->post.assertions & ASSERT_NOCHECK ? "asserts" : "does not assert");
    finding_add_party(finding, window_process(checked->window, peer->rank), peer->start.site,
                      "%s it",
                      peer->start.assertions & ASSERT_NOCHECK ? "asserts" : "does not assert");
    finding_end(finding, "%s", headline);
}

/* Once both calls of a pair are known. */
static void compare_no_check(const struct checked_window *checked, const struct window_peer *peer,
                             bool start_came_first)
{
    if (peer->post_count != peer->start_count)
        return;
    if ((checked->post.assertions ^ peer->start.assertions) & ASSERT_NOCHECK)
        tell_no_check(checked, peer, "MPI_Win_post and MPI_Win_start differ in MPI_MODE_NOCHECK");
    else if (start_came_first && (peer->start.assertions & ASSERT_NOCHECK))
        tell_no_check(checked, peer, "an epoch starts before its target has posted");
}

/* NULL, or their ranks in the window, to be freed. */
static int *members_in(const struct window *window, const struct rank_map *group)
{
    if (ranks_count_shared(group, window->comm->local) < group->size)
        return NULL;
    int *ranks = memory_zeroed((size_t)group->size + 1, sizeof *ranks);
    ranks_translate(group, group->size, NULL, window->comm->local, ranks);
    return ranks;
}

void check_rma_post(struct window *window, const struct rank_map *origins, unsigned assertions)
{
    struct checked_window *checked =
        begin_call(window, assertions, ASSERT_NOCHECK | ASSERT_NOSTORE | ASSERT_NOPUT);
    int *ranks = checked && !window->is_exposed ? members_in(window, origins) : NULL;
    if (!ranks)
        return;
    if (lock_holder_count(atomic_load(&window_self(window)->locks->lock)) > 0)
        finding_tell(&locked_and_exposed, checked->latest.site,
                     "a window is exposed while a rank holds a lock on it");
    msg_progress(process_msg);
    checked->post = checked->latest;
    checked->was_exposed = true;
    checked->exposure_began = order_now;
    checked->awaited_origin_count = origins->size;
    checked->received_too_many = false;
    access_list_destroy(&checked->exposure);
    for (int i = 0; i < origins->size; i++) {
        struct window_peer *peer = checked_window_peer(checked, ranks[i]);
        peer->post_count++;
        peer->exposure = checked->exposure_count + 1;
        compare_no_check(checked, peer, true);
    }
    checked->exposure_count++;
    free(ranks);
    if (checked->post.site->call_count <= FOLLOWED_POSTS)
        own_memory_follow(checked);
    else
        own_memory_forget(checked);
}

void check_rma_start(struct window *window, const struct rank_map *targets, unsigned assertions)
{
    struct checked_window *checked = begin_call(window, assertions, ASSERT_NOCHECK);
    int *ranks = checked && epoch_may_open(window) ? members_in(window, targets) : NULL;
    if (!ranks)
        return;
    checked->opened_at = checked->latest.site;
    for (int i = 0; i < targets->size; i++)
        check_packet_send(&(struct check_packet){
            window_process(window, ranks[i]), TOPIC_WINDOW, checked_window_id(checked), TAG_STARTED,
            checked->latest.site, &checked->latest.assertions, sizeof checked->latest.assertions});
    free(ranks);
}

void check_rma_complete(struct window *window)
{
    struct checked_window *checked = checked_window_of(window);
    if (!checked || window->epoch != EPOCH_START)
        return;
    origin_complete(checked, RANK_ANY, false);
    for (int i = 0; i < window->started_count; i++) {
        struct check_packet packet = {window_process(window, window->started[i]), TOPIC_WINDOW,
                                      checked_window_id(checked), .tag = TAG_EXPOSURE_ACCESSES};
        origin_hand_over(checked, checked_window_peer(checked, window->started[i]), true, packet);
        packet.tag = TAG_COMPLETED;
        packet.body = &checked->lacks_accesses;
        packet.bytes = sizeof checked->lacks_accesses;
        check_packet_send(&packet);
    }
}

/* What an origin sends may be overtaken, and is dropped if it is too late. */
static bool exposure_on_packet(struct checked_window *checked, const struct check_packet *packet)
{
    int rank = rank_map_find(checked->window->comm->local, packet->process);
    if (rank == UNDEFINED)
        return false;
    struct window_peer *peer = checked_window_peer(checked, rank);
    if (packet->tag == TAG_STARTED) {
        if (!packet->site || packet->bytes != sizeof peer->start.assertions)
            return false;
        peer->start.site = packet->site;
        memcpy(&peer->start.assertions, packet->body, packet->bytes);
        peer->start_count++;
        if (peer->exposure == checked->exposure_count)
            compare_no_check(checked, peer, false);
        return true;
    }
    if (peer->post_count != peer->start_count || peer->exposure != checked->exposure_count)
        return true;
    if (packet->tag == TAG_EXPOSURE_ACCESSES)
        return target_receive(checked, &checked->exposure, packet);
    checked->awaited_origin_count -= packet->bytes == 1 && !*(const char *)packet->body;
    return packet->tag == TAG_COMPLETED;
}

void check_rma_waited(struct window *window)
{
    struct checked_window *checked = checked_window_of(window);
    if (!checked)
        return;
    struct judgement judgement = {check_site(), .is_exposure = true,
                                  .is_complete = checked->awaited_origin_count == 0 &&
                                                 !checked->received_too_many};
    int64_t began_ns = effort_begin();
    target_judge(checked, &checked->exposure, &judgement, checked->post);
    effort_end(began_ns);
    access_list_destroy(&checked->exposure);
    own_memory_forget(checked);
}

/* Locks. */

void check_rma_lock(struct window *window, int target, bool is_exclusive, unsigned assertions)
{
    static const struct check_rule rule = {FINDING_ERROR, "rma-assertion",
                                           "Leave out the hint no_locks."};
    struct checked_window *checked = begin_call(window, assertions, ASSERT_NOCHECK);
    bool may_lock = epoch_may_open(window) || (window->epoch == EPOCH_LOCK && target != RANK_ANY &&
                                               !window->targets[target].is_open);
    if (!checked || !may_lock)
        return;
    const struct check_site *site = checked->latest.site;
    bool locks_self = target == RANK_ANY || target == window->rank;
    if (site->call_count <= EFFORT_FIRST_CALLS && info_get_bool(window->hints, "no_locks", false))
        tell_pair(&rule, checked->created_at, "makes a window that has the hint no_locks", site,
                  "locks it", "a window is locked that was to have no locks");
    if (locks_self && window->is_exposed)
        tell_pair(&locked_and_exposed, checked->post.site, "exposes its window", site, "locks it",
                  "a window is locked while it is exposed");

    /* With MPI_MODE_NOCHECK, a lock keeps nobody out. */
    uint16_t traits = assertions & ASSERT_NOCHECK
                          ? 0
                          : ACCESS_IS_LOCKED | (is_exclusive ? ACCESS_IS_EXCLUSIVE : 0);
    if (target == RANK_ANY) {
        checked->opened_at = site;
        checked->lock_all_traits = traits;
    } else {
        checked_window_peer(checked, target)->locked_at = site;
        checked_window_peer(checked, target)->lock_traits = traits;
    }
    checked->was_locked = true;
    checked->was_locked_exclusively |= traits & ACCESS_IS_EXCLUSIVE;
    order_now.locks++;

    /* A rank that locks itself again and again may be polling its memory. */
    checked->own_lock_traits |= locks_self ? traits : 0;
    order_now.exchanges += locks_self && checked->own_lock_count++ > 0;
}

void check_rma_unlock(struct window *window, int target)
{
    struct checked_window *checked = checked_window_of(window);
    if (!checked || window->epoch != (target == RANK_ANY ? EPOCH_LOCK_ALL : EPOCH_LOCK))
        return;
    origin_complete(checked, target, false);
    if (target != RANK_ANY) {
        checked_window_peer(checked, target)->locked_at = NULL;
        checked_window_peer(checked, target)->lock_traits = 0;
    }
    order_now.locks++;
}

void check_rma_flush(struct window *window, int target, bool is_local)
{
    struct checked_window *checked = checked_window_of(window);
    if (checked)
        origin_complete(checked, target, is_local);
}

/* Stages. */

static bool on_packet(const struct check_packet *packet)
{
    struct checked_window *checked = checked_window_find(packet->context);
    if (!checked)
        return true;
    if (packet->tag != TAG_PHASE_ACCESSES)
        return exposure_on_packet(checked, packet);
    checked->packet_count++;
    return target_receive(checked, &checked->received, packet);
}

void check_rma_begin(void)
{
    check_packet_listen(TOPIC_WINDOW, on_packet);
}

static void check_closed(const struct checked_window *checked)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "rma-epoch", "End every epoch, and free the window, before finalizing."};
    const struct window *window = checked->window;
    const struct check_site *site = window->is_exposed             ? checked->post.site
                                    : window->epoch == EPOCH_NONE  ? NULL
                                    : window->epoch == EPOCH_FENCE ? checked->operated_at
                                                                   : checked->opened_at;
    for (size_t i = 0; window->epoch == EPOCH_LOCK && i < checked->peers.capacity; i++) {
        const struct window_peer *peer = checked->peers.entries[i].value;
        site = peer && peer->locked_at ? peer->locked_at : site;
    }
    if (site)
        finding_tell(&rule, site, "MPI ends, but the epoch of this call is still open");
}

void check_rma_finalize(void)
{

    LIST_FOR_EACH_SAFE (at, &checked_windows) {
        check_closed(CHECKED_WINDOW_AT(at));
        forget(CHECKED_WINDOW_AT(at));
    }
}
