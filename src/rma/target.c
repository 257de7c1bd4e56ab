#include "rma/target.h"

#include "job/job.h"
#include "os/clock.h"
#include "rma/direct.h"

enum { SERVICE_CONTEXT_ID = CONTEXT_FIRST_FRESH_ID - 1 };

static struct {
    struct context *context; /* its ranks are processes; open until the engine stops */
    struct request *receive; /* posted while any window has joined */
    int window_count;
    struct am_fragment fragment;
} service;

/* Replies. */

static void forget_send(struct request *send)
{
    free(send->state);
    (void)request_free(send);
}

/* Freeing the request early would have msg/ copy the data, as it does for a program that floods. */
void target_send(const struct envelope *to, const struct buffer *data, void *allocation)
{
    struct request *send = msg_start_send(to, data, SEND_STANDARD);
    attend_to_window_message(process_msg);
    if (send->complete) {
        free(allocation);
        (void)request_free(send);
    } else {
        send->state = allocation;
        send->on_complete = forget_send;
    }
}

static void reply(const struct envelope *to, const void *data, size_t bytes, void *allocation)
{
    struct buffer buffer = buffer_of_bytes(data, bytes);
    target_send(to, &buffer, allocation);
}

static void acknowledge(const struct envelope *to, bool is_accepted)
{
    static const char accepted = 1;
    reply(to, &accepted, is_accepted, NULL);
}

/* Locks. */

/* Relief looks at longer waits only, and a lock that changes hands faster is not announced. */
#define ANNOUNCE_AFTER_NS (100 * MILLISECOND_NS)

struct lock_request {
    struct list link;
    enum lock_mode mode;
    struct envelope origin;
    uint64_t known_word;        /* what the origin takes the lock to be; 0 if it knows no holder */
    struct request *retraction; /* the last LOCK_RELEASED; no LOCK_HELD follows until it has left */
};

static void answer_lock(const struct envelope *to, enum lock_status status, uint64_t word)
{
    struct lock_answer *answer = memory_allocate(sizeof *answer);
    *answer = (struct lock_answer){status, word};
    reply(to, answer, sizeof *answer, answer);
}

static bool grant_lock(struct window *window, const struct envelope *origin, enum lock_mode mode)
{
    uint64_t word;
    if (!target_try_lock(window_self(window)->locks, mode, origin->rank, &word))
        return false;
    window->targets[origin->rank].granted_mode = (uint8_t)mode;
    answer_lock(origin, LOCK_GRANTED, word);
    return true;
}

static void dequeue_lock(struct window *window, struct lock_request *request)
{
    window->targets[request->origin.rank].is_queued = false;
    atomic_fetch_sub(&window_self(window)->locks->waiters, 1);
    if (request->retraction)
        (void)request_free(request->retraction);
    list_remove(&request->link);
    free(request);
    if (list_is_empty(&window->lock_queue))
        msg_remove_hook(process_msg, &window->lock_hook);
}

static bool grant_queued_locks(struct window *window)
{
    bool granted = false;
    LIST_FOR_EACH_SAFE (at, &window->lock_queue) {
        struct lock_request *request = CONTAINER_OF(at, struct lock_request, link);
        if (!lock_admits(atomic_load(&window_self(window)->locks->lock), LOCK_MODE_SHARED))
            break;
        if (grant_lock(window, &request->origin, request->mode)) {
            dequeue_lock(window, request);
            granted = true;
        }
    }
    return granted;
}

static bool announce_holder(struct lock_request *request, uint64_t word)
{
    if (request->known_word || (request->retraction && !request->retraction->complete))
        return false;
    answer_lock(&request->origin, LOCK_HELD, word);
    request->known_word = word;
    return true;
}

static bool retract_holder(struct lock_request *request, uint64_t word)
{
    static const struct lock_answer released = {LOCK_RELEASED, 0};
    struct buffer data = buffer_of_bytes(&released, sizeof released);
    if (!request->known_word || request->known_word == word)
        return false;
    if (request->retraction)
        (void)request_free(request->retraction);
    request->retraction = msg_start_send(&request->origin, &data, SEND_STANDARD);
    request->known_word = 0;
    return true;
}

/* Naming a holder may be late, but taking that back may not: a deadlock's proof rests on it. */
static bool update_queued_origins(struct window *window)
{
    uint64_t word = atomic_load(&window_self(window)->locks->lock);
    int64_t now_ns = clock_now_ns();
    bool has_changed = word != window->watched_lock, sent = false;
    if (!has_changed && (now_ns < window->announce_ns || lock_holder_count(word) != 1))
        return false;
    window->watched_lock = word;
    window->announce_ns = now_ns + ANNOUNCE_AFTER_NS;
    LIST_FOR_EACH (at, &window->lock_queue) {
        struct lock_request *request = CONTAINER_OF(at, struct lock_request, link);
        sent |= has_changed ? retract_holder(request, word) : announce_holder(request, word);
    }
    return sent;
}

/* A hook, because a holder on this host takes and releases the lock without a message. */
static bool serve_lock_queue(struct hook *hook)
{
    struct window *window = CONTAINER_OF(hook, struct window, lock_hook);
    bool granted = grant_queued_locks(window);
    return update_queued_origins(window) || granted;
}

static void serve_lock(struct window *window, const struct am_header *header,
                       const struct envelope *origin)
{
    struct target_locks *locks = window_self(window)->locks;
    struct target *requester = &window->targets[origin->rank];
    if (requester->is_queued || requester->granted_mode) {
        acknowledge(origin, false);
    } else if (header->kind == AM_TRY_LOCK) {
        /* Those who wait already go first. */
        if (atomic_load(&locks->waiters) || !grant_lock(window, origin, header->mode))
            answer_lock(origin, LOCK_REFUSED, atomic_load(&locks->lock));
    } else {
        struct lock_request *request = memory_allocate(sizeof *request);
        *request = (struct lock_request){
            .mode = header->mode, .origin = *origin, .known_word = header->known_word};
        window->watched_lock = UINT64_MAX; /* no lock is that, so the hook checks the newcomer */
        if (list_is_empty(&window->lock_queue))
            msg_add_hook(process_msg, &window->lock_hook);
        list_append(&window->lock_queue, &request->link);
        requester->is_queued = true;
        atomic_fetch_add(&locks->waiters, 1);
    }
}

static void serve_flush(struct window *window, const struct am_header *header,
                        const struct envelope *origin)
{
    struct target *requester = &window->targets[origin->rank];
    if (header->kind == AM_UNLOCK && requester->granted_mode) {
        window_release(window, window_self(window), requester->granted_mode, origin->rank);
        requester->granted_mode = LOCK_MODE_NONE;
    } else {
        /* Ranks of this host that the origin tells next must find the data there. */
        atomic_thread_fence(memory_order_seq_cst);
    }
    acknowledge(origin, !requester->was_refused);
    requester->was_refused = false;
}

/* Data. */

static bool window_covers(const void *state, int64_t offset, uint64_t bytes)
{
    const struct window *window = state;
    if (window->flavor == WINDOW_DYNAMIC)
        return attached_covers(&window->attached, (uintptr_t)offset, bytes);
    return offset >= 0 && offset <= window->bytes && bytes <= (uint64_t)(window->bytes - offset);
}

static void serve_fragment(struct window *window, struct am_fragment *fragment,
                           const struct envelope *origin)
{
    const struct am_header *header = &fragment->header;
    struct target_locks *locks = window_self(window)->locks;
    char *old = header->reply_tag ? memory_allocate(header->bytes) : NULL;
    if (header->kind == AM_COMPARE_SWAP) {
        direct_swap(locks, address_add(window->base, header->offset), fragment->body,
                    fragment->body + header->bytes, old, header->bytes);
    } else if (header->element) {
        accumulate_lock(locks, ALL_STRIPES);
        fragment_apply(fragment, window->base, old);
        accumulate_unlock(locks, ALL_STRIPES);
    } else {
        fragment_apply(fragment, window->base, old);
    }
    if (old)
        reply(origin, old, header->bytes, old);
}

static void finish_bulk_put(struct request *receive)
{
    atomic_thread_fence(memory_order_seq_cst);
    acknowledge(receive->state, receive->outcome.error == OK);
    free(receive->state);
    (void)request_free(receive);
}

/* Refused data is received into no room at all, which drops it and counts as an error. */
static void serve_bulk_put(const struct buffer *room, const struct envelope *origin)
{
    struct envelope from = {origin->context, origin->rank, origin->tag + 1};
    struct request *receive = msg_start_receive(&from, room);
    receive->state = memory_duplicate(origin, sizeof *origin);
    if (receive->complete)
        finish_bulk_put(receive);
    else
        receive->on_complete = finish_bulk_put;
}

static void serve_data(struct window *window, struct am_fragment *fragment,
                       const struct envelope *origin)
{
    const struct am_header *header = &fragment->header;
    bool fits = fragment_fits(fragment, window_covers, window);
    struct buffer bulk = {0};
    if (fits)
        bulk = buffer_of_bytes(address_add(window->base, header->offset), header->bytes);

    if (header->kind == AM_BULK_PUT)
        serve_bulk_put(&bulk, origin);
    else if (header->kind == AM_BULK_GET)
        reply(origin, bulk.base, bulk.bytes, NULL);
    else if (fits)
        serve_fragment(window, fragment, origin);
    else if (header->reply_tag)
        acknowledge(origin, false);
    else
        window->targets[origin->rank].was_refused = true;
}

/* Receiving. */

static void serve(const struct request *receive, struct am_fragment *fragment)
{
    const struct outcome *outcome = &receive->outcome;
    struct window *window = window_at((uint32_t)outcome->tag);
    const struct am_header *header = &fragment->header;
    if (outcome->error || !fragment_is_valid(fragment, outcome->bytes) || !window ||
        !window->is_served || (unsigned)header->origin >= (unsigned)window->size ||
        window_process(window, header->origin) != receive->process) {
        notice("rank %d dropped a malformed window command from rank %d", job.rank,
               outcome->source);
        return;
    }
    struct envelope origin = window_envelope(window, header->origin, header->reply_tag);
    if (header->kind == AM_TRY_LOCK || header->kind == AM_LOCK)
        serve_lock(window, header, &origin);
    else if (header->kind == AM_FLUSH || header->kind == AM_UNLOCK)
        serve_flush(window, header, &origin);
    else
        serve_data(window, fragment, &origin);
}

/* Serves `receive`, if any, and all that has come since. */
static void serve_and_listen(struct request *receive)
{
    struct envelope anybody = {service.context, RANK_ANY, TAG_ANY};
    struct buffer room = buffer_of_bytes(&service.fragment, sizeof service.fragment);
    do {
        if (receive) {
            attend_to_window_message(process_msg);
            serve(receive, &service.fragment);
            (void)request_free(receive);
        }
        receive = msg_start_receive(&anybody, &room);
    } while (receive->complete);
    receive->on_complete = serve_and_listen;
    service.receive = receive;
}

void target_join(struct window *window)
{
    window->lock_hook.progress = serve_lock_queue;
    window->lock_hook.runs_in_background = true;
    if (!service.context) {
        struct rank_map *everybody = rank_map_create_strided(job.size, 0, 1);
        service.context =
            context_open(process_msg, SERVICE_CONTEXT_ID, CONTEXT_INTERNAL, everybody, job.rank);
        context_set_name(service.context, "one-sided operations");
        rank_map_release(everybody);
    }
    if (service.window_count++ == 0)
        serve_and_listen(NULL);
    msg_want_background(process_msg);
}

void target_leave(struct window *window)
{
    LIST_FOR_EACH_SAFE (at, &window->lock_queue)
        dequeue_lock(window, CONTAINER_OF(at, struct lock_request, link));
    if (--service.window_count > 0)
        return;
    service.receive->on_complete = NULL;
    (void)request_cancel(service.receive);
    (void)request_free(service.receive);
}

void target_stop(void)
{
    service.context = NULL;
    service.receive = NULL;
    service.window_count = 0;
}

struct envelope target_envelope(const struct window *window, const struct target *target)
{
    return (struct envelope){service.context, window_process(window, target->rank),
                             (int)target->index};
}
