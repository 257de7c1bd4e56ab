#include "check/rma/target.h"

#include "check/rma/conflict.h"

struct trial {
    const struct window *window;
    bool locks_order;
};

/* A write may tell of itself, to an origin that reads the window. */
static bool may_precede(const struct byte_access *one, const struct byte_access *other,
                        bool locks_order)
{
    if (!(one->traits & ACCESS_IS_COMPLETE))
        return (one->traits & ACCESS_WRITES) && (other->before & DID_FETCH);
    bool is_seen = (one->traits & ACCESS_WRITES) && (other->traits & ACCESS_IS_LOCAL) &&
                   (other->before & DID_EXCHANGE);
    return is_seen || order_is_possible(one->after, other->before, locks_order);
}

/* An origin has compared its own. Passive and active epochs are never concurrent. */
static void judge_pair(void *state, const struct byte_access *one, const struct byte_access *other)
{
    const struct trial *trial = state;
    if (one->process == other->process || ((one->traits ^ other->traits) & ACCESS_IS_PASSIVE))
        return;
    if ((one->traits & ACCESS_IS_PASSIVE) && (traits_exclude(one->traits, other->traits) ||
                                              may_precede(one, other, trial->locks_order) ||
                                              may_precede(other, one, trial->locks_order)))
        return;
    conflict_judge(trial->window, trial->window->rank, one, other);
}

static void check_no_put(const struct window *window, const struct access_list *accesses,
                         const struct check_site *site)
{
    static const struct check_rule rule = {FINDING_ERROR, "rma-assertion",
                                           "Leave out MPI_MODE_NOPUT in this rank."};
    for (size_t i = 0; i < accesses->count; i++) {
        const struct byte_access *access = &accesses->items[i];
        if ((access->traits & (ACCESS_WRITES | ACCESS_IS_LOCAL | ACCESS_IS_PASSIVE)) !=
            ACCESS_WRITES)
            continue;
        struct finding *finding = finding_begin(&rule, site, access->site);
        if (!finding)
            continue;
        finding_add_party(finding, job.rank, site, "asserts MPI_MODE_NOPUT");
        finding_add_access(finding, window, access);
        finding_end(finding, "a window is written in an epoch that was to have no puts");
    }
}

void target_judge(struct checked_window *checked, struct access_list *accesses,
                  const struct judgement *judgement, struct sync_call opening)
{
    access_list_visit_overlaps(accesses, judge_pair,
                               &(struct trial){checked->window, judgement->locks_order});
    if (opening.assertions & ASSERT_NOPUT)
        check_no_put(checked->window, accesses, opening.site);
    own_memory_judge(checked, accesses, judgement);
}
