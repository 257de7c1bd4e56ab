#include "rma/active.h"

#include "coll/coll.h"
#include "comm/group.h"
#include "rma/epoch.h"
#include "rma/inbox.h"
#include "rma/passive.h"

/* Notices carry no data; their order in the link is what publishes direct stores. */
static const struct buffer nothing;

enum error active_fence(struct window *window, bool is_last)
{
    window->has_operated = false;
    enum error error = epoch_check_closed(window);
    if (error)
        return error;
    error = passive_flush(window, NULL);
    (void)coll_barrier(window->comm->coll, NULL);
    inbox_drain(window);
    window->epoch = is_last ? EPOCH_NONE : EPOCH_FENCE;
    return error;
}

/* The group's ranks in the window, to be freed; NULL, with the error set, if one has none. */
static int *ranks_in_window(const struct window *window, const struct rank_map *group)
{
    int *ranks = memory_allocate((size_t)(group->size + 1) * sizeof *ranks);
    ranks_translate(group, group->size, NULL, window->comm->local, ranks);
    for (int i = 0; i < group->size; i++) {
        if (ranks[i] == UNDEFINED) {
            free(ranks);
            error_set(ERR_GROUP, "rank %d of the group is no member of the window", i);
            return NULL;
        }
    }
    return ranks;
}

enum error active_post(struct window *window, const struct rank_map *origins, bool is_nocheck)
{
    if (window->is_exposed)
        return epoch_refuse_exposure();
    int *ranks = ranks_in_window(window, origins);
    if (!ranks)
        return ERR_GROUP;
    window->is_exposed = true;
    window->completion_count = origins->size;
    window->completions = memory_allocate((size_t)(origins->size + 1) * sizeof(struct request *));
    for (int i = 0; i < origins->size; i++) {
        struct envelope origin = window_envelope(window, ranks[i], WINDOW_TAG_POST);
        if (!is_nocheck)
            (void)request_free(msg_start_send(&origin, &nothing, SEND_STANDARD));
        origin.tag = WINDOW_TAG_COMPLETE;
        window->completions[i] = msg_start_receive(&origin, &nothing);
    }
    free(ranks);
    return OK;
}

/* Waiting for one notice from each of several ranks. */
struct notice_wait {
    struct request **receives;
    int *count; /* of those still to come, which are the first ones */
    const char *remark;
};

static bool notices_have_come(void *state)
{
    const struct notice_wait *wait = state;
    while (*wait->count > 0 && wait->receives[*wait->count - 1]->complete)
        (void)request_free(wait->receives[--*wait->count]);
    return *wait->count == 0;
}

static void notices_describe(void *state, struct wait_for *wait_for)
{
    const struct notice_wait *wait = state;
    wait_for_set_arguments(wait_for, "%s", wait->remark);
    for (int i = 0; i < *wait->count; i++)
        request_describe(wait->receives[i], wait_for);
}

static void await_posts(const struct window *window, const int *ranks, int count)
{
    struct request **posts = memory_allocate((size_t)(count + 1) * sizeof(struct request *));
    for (int i = 0; i < count; i++) {
        struct envelope target = window_envelope(window, ranks[i], WINDOW_TAG_POST);
        posts[i] = msg_start_receive(&target, &nothing);
    }
    struct notice_wait state = {posts, &count, "until its targets call MPI_Win_post"};
    msg_wait(process_msg, &(struct wait){notices_have_come, notices_describe, &state});
    free(posts);
}

enum error active_start(struct window *window, const struct rank_map *targets, bool is_nocheck)
{
    if (!epoch_may_open(window))
        return epoch_refuse(window);
    int *ranks = ranks_in_window(window, targets);
    if (!ranks)
        return ERR_GROUP;
    window->epoch = EPOCH_START;
    window->started = ranks;
    window->started_count = targets->size;
    if (!is_nocheck)
        await_posts(window, ranks, targets->size);
    for (int i = 0; i < targets->size; i++)
        window->targets[ranks[i]].is_open = true;
    return OK;
}

enum error active_complete(struct window *window)
{
    if (window->epoch != EPOCH_START)
        return error_set(ERR_RMA_SYNC, "there is no epoch to complete; call MPI_Win_start first");
    enum error error = passive_flush(window, NULL);
    for (int i = 0; i < window->started_count; i++) {
        struct envelope target = window_envelope(window, window->started[i], WINDOW_TAG_COMPLETE);
        window->targets[target.rank].is_open = false;
        msg_send(&target, &nothing, SEND_STANDARD);
    }
    free(window->started);
    window->epoch = EPOCH_NONE;
    return error;
}

enum error active_end_exposure(struct window *window, bool *is_over)
{
    if (!window->is_exposed)
        return error_set(ERR_RMA_SYNC, "there is no epoch to end; call MPI_Win_post first");
    struct notice_wait state = {window->completions, &window->completion_count,
                                "until its origins call MPI_Win_complete"};
    struct wait wait = {notices_have_come, notices_describe, &state};
    if (is_over)
        *is_over = msg_poll(process_msg, &wait);
    else
        msg_wait(process_msg, &wait);
    if (!is_over || *is_over) {
        free(window->completions);
        window->is_exposed = false;
    }
    return OK;
}
