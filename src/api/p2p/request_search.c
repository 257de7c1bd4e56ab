#include "api/p2p/request_search.h"

#include <sched.h>

/* An array up to this long is simply read from its start; a longer one, this much at a time. */
enum { STRETCH_LENGTH = 64 };

/* Reading this many takes about as long as a wait spins. Then the sender may need the processor. */
enum { YIELD_LENGTH = 128 * STRETCH_LENGTH };

struct request_search {
    const MPI_Request *handles;
    int count;
    int place;           /* of the first that may be pending, or of the one that was found */
    uint64_t hint_count; /* when a long array was last known to have nothing ready */
};

static void search_describe_from(const struct request_search *search, int first,
                                 struct wait_for *wait_for)
{
    int pending_count = 0;
    for (int i = first; i < search->count; i++)
        pending_count += request_readiness(search->handles[i]) == REQUEST_PENDING;
    if (search->count > 1)
        wait_for_set_prefix(wait_for, "%d of %d requests%s: ", pending_count, search->count,
                            pending_count > 1 ? ", the first" : "");
    for (int i = first; i < search->count; i++)
        if (request_readiness(search->handles[i]) == REQUEST_PENDING)
            request_describe(request_of_handle(search->handles[i]), wait_for);
}

/* All. */

static void all_describe(void *state, struct wait_for *wait_for)
{
    const struct request_search *search = state;
    search_describe_from(search, search->place, wait_for);
}

static ALWAYS_INLINE bool next_is_over(void *state)
{
    const struct request_search *search = state;
    return request_readiness(search->handles[search->place]) != REQUEST_PENDING;
}

static bool all_is_over(void *state)
{
    struct request_search *search = state;
    while (search->place < search->count && next_is_over(search))
        search->place++;
    return search->place == search->count;
}

void requests_wait_next(const MPI_Request *handles, int count, int place)
{
    struct request_search search = {.handles = handles, .count = count, .place = place};
    msg_wait(process_msg, &(struct wait){next_is_over, all_describe, &search});
}

HOT NOINLINE bool requests_test_all(const MPI_Request *handles, int count)
{
    struct request_search search = {.handles = handles, .count = count};
    return msg_poll(process_msg, &(struct wait){all_is_over, all_describe, &search});
}

/* Any, in a short array. */

static void any_describe(void *state, struct wait_for *wait_for)
{
    wait_for_any(wait_for);
    search_describe_from(state, 0, wait_for);
}

static bool short_is_over(void *state)
{
    struct request_search *search = state;
    search->place = FOUND_NONE_ACTIVE;
    for (int i = 0; i < search->count; i++) {
        enum readiness readiness = request_readiness(search->handles[i]);
        if (readiness == REQUEST_READY) {
            search->place = i;
            return true;
        }
        if (readiness == REQUEST_PENDING)
            search->place = FOUND_NONE_READY;
    }
    return search->place == FOUND_NONE_ACTIVE;
}

/* Any, in a long array.
 *
 * A scan goes on from where the last one stopped, and asks each pending request that it passes to
 * leave a hint of its place when it completes. The program may change the array between calls, so a
 * hint is only a place to look first, and "nothing is ready" always rests on a whole lap. Progress
 * runs during the lap and a hint cuts it short, so it fills only time that would be spent idle. */

static struct {
    const MPI_Request *handles; /* of the latest search; only compared */
    int cursor, found;
} latest;

/* Each watched request leaves one hint, and a scan starts only when all have been tried, so there
 * are never more of either than the program has had requests at once. */
static struct {
    int *places_by_request;
    size_t request_capacity;
    int *queue;
    size_t first, end, capacity;
    uint64_t count; /* ever */
} hints;

static void hint_add(int place)
{
    if (hints.end == hints.capacity) {
        size_t length = hints.end - hints.first;
        if (length > 0)
            memmove(hints.queue, hints.queue + hints.first, length * sizeof *hints.queue);
        hints.first = 0;
        hints.end = length;
        hints.capacity = 2 * length + STRETCH_LENGTH;
        hints.queue = memory_resize(hints.queue, hints.capacity, sizeof *hints.queue);
    }
    hints.queue[hints.end++] = place;
    hints.count++;
}

static void hint_on_complete(struct request *request)
{
    request->on_complete = NULL;
    hint_add(hints.places_by_request[request->index]);
}

static int hints_find(const struct request_search *search)
{
    while (hints.first < hints.end) {
        int place = hints.queue[hints.first++];
        if (place < search->count && request_readiness(search->handles[place]) == REQUEST_READY)
            return place;
    }
    return FOUND_NONE_READY;
}

static enum readiness search_visit(const struct request_search *search, int place)
{
    enum readiness readiness = request_readiness(search->handles[place]);
    if (readiness != REQUEST_PENDING)
        return readiness;
    struct request *request = request_of_handle(search->handles[place]);
    if (request->index >= hints.request_capacity) {
        hints.request_capacity = 2 * (size_t)request->index;
        hints.places_by_request =
            memory_resize(hints.places_by_request, hints.request_capacity, sizeof(int));
    }
    hints.places_by_request[request->index] = place;
    request->on_complete = hint_on_complete;
    return readiness;
}

static int long_scan(const struct request_search *search)
{
    bool is_any_pending = false;
    for (int visited = 0; visited < search->count; visited++) {
        if (visited % STRETCH_LENGTH == 0 && is_any_pending) {
            msg_progress(process_msg);
            int place = hints_find(search);
            if (place >= 0)
                return place;
            if (visited % YIELD_LENGTH == 0)
                sched_yield();
        }
        int place = latest.cursor < search->count ? latest.cursor : 0;
        latest.cursor = place + 1;
        enum readiness readiness = search_visit(search, place);
        if (readiness == REQUEST_READY)
            return place;
        is_any_pending |= readiness == REQUEST_PENDING;
    }
    return is_any_pending ? FOUND_NONE_READY : FOUND_NONE_ACTIVE;
}

static int long_find(struct request_search *search)
{
    /* A server puts a new request in the place that it was last given. */
    if (latest.handles != search->handles)
        latest.cursor = 0;
    else if (latest.found >= 0 && latest.found < search->count &&
             search_visit(search, latest.found) == REQUEST_READY)
        hint_add(latest.found);
    latest.handles = search->handles;

    latest.found = hints_find(search);
    if (latest.found < 0)
        latest.found = long_scan(search);
    search->hint_count = hints.count;
    return latest.found;
}

/* Another thread may take the hint, so what counts is that there has been one. */
static bool long_is_over(void *state)
{
    const struct request_search *search = state;
    return hints.count != search->hint_count;
}

int requests_wait_any(const MPI_Request *handles, int count)
{
    struct request_search search = {.handles = handles, .count = count};
    if (count <= STRETCH_LENGTH) {
        if (!short_is_over(&search))
            msg_wait(process_msg, &(struct wait){short_is_over, any_describe, &search});
        return search.place;
    }
    int place;
    while ((place = long_find(&search)) == FOUND_NONE_READY)
        msg_wait(process_msg, &(struct wait){long_is_over, any_describe, &search});
    return place;
}

static NOINLINE int long_test(const MPI_Request *handles, int count)
{
    struct request_search search = {.handles = handles, .count = count};
    int place = long_find(&search);
    if (place == FOUND_NONE_READY &&
        msg_poll(process_msg, &(struct wait){long_is_over, any_describe, &search}))
        place = long_find(&search);
    return place;
}

HOT NOINLINE int requests_test_any(const MPI_Request *handles, int count)
{
    if (count > STRETCH_LENGTH)
        return long_test(handles, count);
    struct request_search search = {.handles = handles, .count = count};
    msg_poll(process_msg, &(struct wait){short_is_over, any_describe, &search});
    return search.place;
}
