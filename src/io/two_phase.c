#include "io/two_phase.h"

#include "coll/coll.h"
#include "io/background.h"
#include "io/domain.h"
#include "io/sieve.h"
#include "io/tags.h"

/* Extents this large cost more to pass between ranks than their system calls do. */
enum { LARGE_EXTENT_BYTES = 16 << 10, SAMPLE_RUNS = 64 };

/* Rounds walk the whole stretch of the file, so they do not pay if the data is a sliver of it. */
enum { SPARSENESS_LIMIT = 16 };

/* This many ranks sieve the same stretch of a local file faster than they pass extents around. */
enum { SIEVING_RANKS = 4 };

/* The ranks learn the greatest of each. */
enum vote {
    VOTE_NEXT, /* negated: the lowest position that has yet to move */
    VOTE_FAILURE,
    ROUND_VOTES, /* the rest are only cast once */
    VOTE_END = ROUND_VOTES,
    VOTE_BYTES,
    VOTE_NEEDS_MERGING,
    VOTE_BUFFERING,
    VOTE_DOMAIN_BYTES,
    VOTE_DOMAINS,
    VOTE_COUNT,
};

#define NOTHING_LEFT (-INT64_MAX)

enum stage { QUEUED, DECIDING, MOVING_ALONE, COUNTING, EXCHANGING, REGROUPING, FINISHED };

/* A rank sends lists as a client, and may take them in as an aggregator. Neither side waits. */
struct exchange_side {
    struct extent_list *list;
    struct request *sending, *receiving;
};

struct two_phase {
    struct list link;
    struct file *file;
    struct transfer transfer;
    struct request *request;
    char *text; /* of its error */
    bool blocks;
    struct request *alone; /* this rank's transfer, while the worker has it */

    enum stage stage;
    struct request *collective;
    int64_t votes[VOTE_COUNT];
    int failure;

    size_t domain_bytes;
    int domain_count;
    int64_t origin; /* of this round's first domain */
    size_t *cuts;   /* the offsets in the view at which this round's domains start, and one more */
    int64_t *client_counts;

    struct exchange_side client;
    int turn;      /* how many domains the client is done with */
    size_t posted; /* how much of its share of the next has gone in extent lists */

    struct exchange_side aggregator;
    int own_domain; /* -1 for none */
    int64_t clients_left;
    struct file_domain domain;
};

static bool is_writing(const struct two_phase *io)
{
    return io->transfer.direction == IO_WRITE;
}

static size_t transfer_end(const struct two_phase *io)
{
    return io->transfer.offset + io->transfer.bytes;
}

/* The aggregators are spread evenly, and so over the hosts. */
static int domain_aggregator(const struct two_phase *io, int domain)
{
    return (int)((int64_t)domain * io->file->comm->size / io->domain_count);
}

static int64_t domain_origin(const struct two_phase *io, int domain)
{
    return io->origin + domain * (int64_t)io->domain_bytes;
}

static struct envelope envelope_for(const struct two_phase *io, int rank, int tag)
{
    return (struct envelope){io->file->comm->context, rank, tag};
}

/* Whether the request is gone: it is retired here once it is complete. */
static bool reap(struct request **request, struct outcome *outcome)
{
    if (*request && (*request)->complete) {
        if (outcome)
            *outcome = (*request)->outcome;
        request_retire(*request);
        *request = NULL;
    }
    return !*request;
}

/* The client. */

static void send_extent_list(struct two_phase *io, int domain)
{
    struct exchange_side *side = &io->client;
    struct extent_list *list = side->list;
    size_t offset = io->cuts[domain] + io->posted;
    extent_list_fill(list, &io->file->view, offset, io->cuts[domain + 1],
                     domain_origin(io, domain));

    struct envelope peer = envelope_for(io, domain_aggregator(io, domain), TAG_EXTENTS_REPLY);
    struct buffer data = buffer_of_bytes(extent_list_data(list), list->data_bytes);
    struct buffer message = buffer_of_bytes(list, (size_t)(data.base - (char *)list));
    if (is_writing(io)) {
        buffer_read(&io->transfer.data, offset - io->transfer.offset, data.base, data.bytes);
        message.bytes += data.bytes;
    } else {
        side->receiving = msg_start_receive(&peer, &data);
    }
    peer.tag = TAG_EXTENTS;
    side->sending = msg_start_send(&peer, &message, SEND_STANDARD);
}

/* Like serve(), takes one step if it can, and returns whether it did. */
static bool deliver(struct two_phase *io)
{
    struct exchange_side *side = &io->client;
    if (io->turn == io->domain_count)
        return false;
    /* Each rank starts at a domain of its own, so that they do not all queue at one. */
    int domain = (io->turn + io->file->comm->rank) % io->domain_count;
    size_t offset = io->cuts[domain] + io->posted;

    if (side->sending) {
        if (!side->sending->complete || (side->receiving && !side->receiving->complete))
            return false;
        struct outcome moved = {.bytes = side->list->data_bytes};
        reap(&side->sending, NULL);
        reap(&side->receiving, &moved);
        if (!is_writing(io))
            buffer_write(&io->transfer.data, offset - io->transfer.offset,
                         extent_list_data(side->list), moved.bytes);
        io->transfer.data_done += moved.bytes;
        io->posted += side->list->data_bytes;
    } else if (offset < io->cuts[domain + 1]) {
        send_extent_list(io, domain);
    } else {
        io->turn++;
        io->posted = 0;
    }
    return true;
}

/* The aggregator. */

static void open_domain(struct two_phase *io)
{
    io->clients_left = io->own_domain < 0 ? 0 : io->client_counts[io->own_domain];
    if (io->clients_left == 0)
        return;
    io->domain.origin = domain_origin(io, io->own_domain);
    io->domain.length = MIN(io->domain_bytes, (size_t)(io->votes[VOTE_END] - io->domain.origin));
    if (!is_writing(io))
        io->failure = domain_read(&io->domain);
}

static void handle_extent_list(struct two_phase *io, int client)
{
    struct extent_list *list = io->aggregator.list;
    io->clients_left -= list->is_last;
    if (is_writing(io)) {
        domain_scatter(&io->domain, list);
        if (io->clients_left == 0)
            io->failure = domain_write(&io->domain);
    } else {
        struct envelope to = envelope_for(io, client, TAG_EXTENTS_REPLY);
        struct buffer data =
            buffer_of_bytes(extent_list_data(list), domain_gather(&io->domain, list));
        io->aggregator.sending = msg_start_send(&to, &data, SEND_STANDARD);
    }
}

static bool serve(struct two_phase *io)
{
    struct exchange_side *side = &io->aggregator;
    if (side->sending)
        return reap(&side->sending, NULL);
    if (io->clients_left == 0)
        return false;
    if (!side->receiving) {
        struct envelope from = envelope_for(io, RANK_ANY, TAG_EXTENTS);
        struct buffer room = buffer_of_bytes(side->list, EXTENT_LIST_BYTES);
        side->receiving = msg_start_receive(&from, &room);
        return true;
    }
    struct outcome arrival = OUTCOME_EMPTY;
    if (!reap(&side->receiving, &arrival))
        return false;
    handle_extent_list(io, arrival.source);
    return true;
}

/* The stages. Each starts what the next one waits for. */

static void combine(struct two_phase *io, int64_t *values, size_t count,
                    enum coll_combination combination, enum stage stage)
{
    coll_allreduce(io->file->comm->coll, values, count, combination, &io->collective);
    io->stage = stage;
}

/* Whether this rank would be slow on its own. */
static bool needs_merging(const struct file *file, const struct transfer *transfer)
{
    if (transfer->bytes == 0)
        return false;
    struct run runs[SAMPLE_RUNS];
    size_t count = view_runs(&file->view, transfer->offset, transfer->bytes, runs, SAMPLE_RUNS);
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += runs[i].bytes;
    if (count == 1 || bytes / count >= LARGE_EXTENT_BYTES)
        return false;
    if (!file->storage.is_local || !transfer->may_sieve ||
        !view_ascends(&file->view, transfer->offset, transfer->bytes))
        return true;

    size_t piece = bytes / count;
    size_t gap =
        ((size_t)(runs[count - 1].offset - runs[0].offset) + runs[count - 1].bytes - bytes) /
        (count - 1);
    size_t sharing_ranks = MIN((size_t)file->comm->size, 1 + gap / piece);
    return sharing_ranks > SIEVING_RANKS || !sieve_pays(&file->storage, piece, gap, piece);
}

static void cast_votes(struct two_phase *io)
{
    const struct file *file = io->file;
    const struct transfer *transfer = &io->transfer;
    int64_t *votes = io->votes;
    votes[VOTE_NEXT] = NOTHING_LEFT;
    votes[VOTE_BYTES] = (int64_t)transfer->bytes;
    votes[VOTE_BUFFERING] = file->hints.buffering[transfer->direction];
    votes[VOTE_DOMAIN_BYTES] = file->hints.domain_bytes;
    votes[VOTE_DOMAINS] = file->hints.aggregator_count;
    if (transfer->bytes > 0) {
        view_enclose(&file->view, transfer->offset, transfer->bytes, &votes[VOTE_NEXT],
                     &votes[VOTE_END]);
        votes[VOTE_NEXT] = -votes[VOTE_NEXT];
        votes[VOTE_NEEDS_MERGING] = needs_merging(file, transfer);
        if (!view_ascends(&file->view, transfer->offset, transfer->bytes))
            votes[VOTE_BUFFERING] = HINT_DISABLE;
    }
    combine(io, votes, VOTE_COUNT, COLL_MAX, DECIDING);
}

static bool buffering_pays(const struct two_phase *io)
{
    const int64_t *votes = io->votes;
    if (votes[VOTE_BYTES] == 0 || votes[VOTE_BUFFERING] != HINT_AUTOMATIC)
        return votes[VOTE_BYTES] > 0 && votes[VOTE_BUFFERING] == HINT_ENABLE;
    int64_t share = (votes[VOTE_END] + votes[VOTE_NEXT]) / io->file->comm->size;
    return votes[VOTE_NEEDS_MERGING] && votes[VOTE_BYTES] >= share / SPARSENESS_LIMIT;
}

static void prepare_rounds(struct two_phase *io)
{
    const int64_t *votes = io->votes;
    size_t count = (size_t)votes[VOTE_DOMAINS];
    size_t share = (size_t)(votes[VOTE_END] + votes[VOTE_NEXT]) / count + 1;
    io->domain_count = (int)count;
    io->domain_bytes = MIN(round_up(share, PAGE_BYTES), (size_t)votes[VOTE_DOMAIN_BYTES]);
    io->cuts = memory_zeroed(count + 1, sizeof *io->cuts);
    io->cuts[count] = io->transfer.offset;
    io->client_counts = memory_zeroed(count, sizeof *io->client_counts);
    io->client.list = memory_allocate(EXTENT_LIST_BYTES);

    io->own_domain = io->domain_count - 1;
    while (io->own_domain >= 0 && domain_aggregator(io, io->own_domain) != io->file->comm->rank)
        io->own_domain--;
    if (io->own_domain >= 0) {
        io->aggregator.list = memory_allocate(EXTENT_LIST_BYTES);
        domain_init(&io->domain, &io->file->storage, &io->transfer, io->domain_bytes);
    }
}

static void start_round(struct two_phase *io)
{
    /* On page boundaries, two hosts never write to one page of their caches. */
    int64_t next = -io->votes[VOTE_NEXT];
    io->origin = next - next % (int64_t)MIN(io->domain_bytes, PAGE_BYTES);
    io->cuts[0] = io->cuts[io->domain_count];
    for (int i = 0; i < io->domain_count; i++) {
        io->cuts[i + 1] =
            view_search(&io->file->view, domain_origin(io, i + 1), io->cuts[i], transfer_end(io));
        io->client_counts[i] = io->cuts[i + 1] > io->cuts[i];
    }
    io->turn = 0;
    combine(io, io->client_counts, (size_t)io->domain_count, COLL_SUM, COUNTING);
}

static bool exchange(struct two_phase *io)
{
    bool moved = deliver(io);
    if (serve(io) || moved)
        return true;
    if (io->turn < io->domain_count || io->clients_left > 0 || io->aggregator.sending)
        return false;

    size_t next = io->cuts[io->domain_count];
    io->votes[VOTE_NEXT] =
        next < transfer_end(io) ? -view_position(&io->file->view, next) : NOTHING_LEFT;
    io->votes[VOTE_FAILURE] = io->failure;
    combine(io, io->votes, ROUND_VOTES, COLL_MAX, REGROUPING);
    return true;
}

/* Keeps the first error. */
static void note_result(struct two_phase *io, size_t bytes, enum error error)
{
    io->request->outcome.bytes += bytes;
    if (error && !io->text) {
        io->request->outcome.error = error;
        io->text = string_duplicate(error_text());
    }
}

static void conclude(struct two_phase *io, enum error error)
{
    note_result(io, io->transfer.data_done, error);
    io->stage = FINISHED;
}

/* If the worker takes the transfer, this rank goes on as one with no data. */
static void hand_over(struct two_phase *io)
{
    io->alone = io->blocks ? NULL : background_start(io->file, &io->transfer);
    if (io->alone)
        io->transfer.bytes = 0;
}

static void regroup(struct two_phase *io)
{
    int failure = (int)io->votes[VOTE_FAILURE];
    if (failure)
        io->transfer.data_done = 0; /* no rank knows whose data got through */
    if (failure || io->votes[VOTE_NEXT] == NOTHING_LEFT)
        conclude(io, storage_error(&io->file->storage, failure,
                                   direction_action(io->transfer.direction)));
    else
        start_round(io);
}

/* Takes one step if it can, and returns whether it did. */
static bool advance(struct two_phase *io)
{
    if (io->alone && io->alone->complete)
        note_result(io, io->alone->outcome.bytes, request_result(io->alone));
    if (!reap(&io->alone, NULL) || !reap(&io->collective, NULL))
        return false;
    if (io->stage == EXCHANGING)
        return exchange(io);
    if (io->stage == QUEUED) {
        cast_votes(io);
    } else if (io->stage == DECIDING && buffering_pays(io)) {
        prepare_rounds(io);
        start_round(io);
    } else if (io->stage == DECIDING) {
        hand_over(io);
        io->stage = MOVING_ALONE;
    } else if (io->stage == MOVING_ALONE) {
        conclude(io, transfer_run(io->file, &io->transfer));
    } else if (io->stage == COUNTING) {
        open_domain(io);
        io->stage = EXCHANGING;
    } else {
        regroup(io);
    }
    return true;
}

/* The queue. */

static struct two_phase *running_access(const struct file *file)
{
    return CONTAINER_OF(file->collectives.next, struct two_phase, link);
}

static void dismiss(struct two_phase *io)
{
    list_remove(&io->link);
    datatype_release(io->transfer.type);
    domain_destroy(&io->domain);
    free(io->client.list);
    free(io->aggregator.list);
    free(io->client_counts);
    free(io->cuts);
    request_complete(io->request);
}

static bool queue_progress(struct hook *hook)
{
    struct file *file = CONTAINER_OF(hook, struct file, hook);
    bool moved = false;
    while (!list_is_empty(&file->collectives) && advance(running_access(file))) {
        moved = true;
        if (running_access(file)->stage == FINISHED)
            dismiss(running_access(file));
    }
    if (list_is_empty(&file->collectives))
        msg_remove_hook(process_msg, hook);
    return moved;
}

static void file_describe(void *file, struct wait_for *wait_for)
{
    const struct two_phase *io = running_access(file);
    const struct request *pending[] = {io->alone,
                                       io->collective,
                                       io->client.sending,
                                       io->client.receiving,
                                       io->aggregator.sending,
                                       io->aggregator.receiving};
    if (io->stage == EXCHANGING)
        wait_for_any(wait_for);
    for (size_t i = 0; i < COUNT_OF(pending); i++) {
        if (pending[i])
            request_describe(pending[i], wait_for);
    }
}

static void queue_describe(struct hook *hook, struct wait_for *wait_for)
{
    file_describe(CONTAINER_OF(hook, struct file, hook), wait_for);
}

static void two_phase_describe(const struct request *request, struct wait_for *wait_for)
{
    file_describe(((const struct two_phase *)request->state)->file, wait_for);
}

static enum error two_phase_result(struct request *request)
{
    const struct two_phase *io = request->state;
    return io->text ? error_set(request->outcome.error, "%s", io->text) : OK;
}

static enum error two_phase_destroy(struct request *request)
{
    struct two_phase *io = request->state;
    free(io->text);
    free(io);
    return OK;
}

/* In atomic mode each rank's access must be whole, and converted data is staged rank by rank. */
bool two_phase_is_possible(const struct file *file)
{
    return file->comm->size > 1 && !file->is_atomic && !file->view.datarep->convert;
}

struct request *two_phase_start(struct file *file, const struct transfer *transfer, bool blocks)
{
    static const struct request_kind kind = {
        .describe = two_phase_describe, .result = two_phase_result, .destroy = two_phase_destroy};
    struct two_phase *io = memory_zeroed(1, sizeof *io);
    io->file = file;
    io->transfer = *transfer;
    io->request = request_create(process_msg, &kind, file->comm->context, io);
    io->blocks = blocks;
    datatype_hold(transfer->type);
    enum hint_mode buffering = file->hints.buffering[transfer->direction];
    if (buffering == HINT_DISABLE ||
        (buffering == HINT_AUTOMATIC && !needs_merging(file, transfer)))
        hand_over(io);
    if (list_is_empty(&file->collectives)) {
        file->hook = (struct hook){.progress = queue_progress, .describe = queue_describe};
        msg_add_hook(process_msg, &file->hook);
        if (!io->alone)
            cast_votes(io);
    }
    list_append(&file->collectives, &io->link);
    return io->request;
}

static bool is_idle(void *file)
{
    return list_is_empty(&((struct file *)file)->collectives);
}

void two_phase_finish_all(struct file *file)
{
    if (!is_idle(file))
        msg_wait(process_msg, &(struct wait){is_idle, file_describe, file});
}
