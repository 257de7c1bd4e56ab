#include "link/shm/shm.h"

#include "job/job.h"
#include "link/shm/bulk.h"
#include "link/shm/reader.h"
#include "os/cross_memory.h"
#include "os/settings.h"

static struct route *shm_connect(struct link *link, int process)
{
    struct shm *shm = shm_of(link);
    struct shm_route *to = memory_zeroed(1, sizeof *to);
    bool self = process == job.rank;
    to->route = (struct route){
        .link = link,
        .process = process,
        .payload_limit_bytes = CELL_BYTES,
        .piece_bytes = CELL_PIECE_BYTES,
        .long_piece_bytes = CELL_BYTES,
        .eager_limit_bytes =
            self ? settings.self_eager_limit_bytes : settings.shm_eager_limit_bytes,
    };
    to->host_rank = job_host_rank_of(process);
    to->mailbox = &shm->host->mailboxes[to->host_rank];
    to->inbox = (struct ring_writer){
        .ring = host_inbox(shm->host, to->host_rank), .bell = &to->mailbox->bell, .from = job.rank};
    to->ring_index = NO_RING;
    list_init(&to->blocked);
    list_init(&to->lender);
    shm_set_bulk_sizes(to);
    shm->routes[to->host_rank] = to;
    return &to->route;
}

/* Packets win while a message and the cells that it goes through fit the core's own cache. */
static size_t choose_put_minimum(struct shm *shm)
{
    /* Only packets make trials, so they get a turn now and then, in case the verdict was wrong. */
    enum { RETRIAL_PERIOD = 32 };
    return ++shm->housekeeping_count % RETRIAL_PERIOD && line_copy_favours_kernel()
               ? processor_own_cache_bytes() / 16 * 11
               : SIZE_MAX;
}

void shm_housekeep(struct link *link, bool oversubscribed)
{
    struct shm *shm = shm_of(link);
    shm->oversubscribed = oversubscribed;
    /* Ranks that share cores lend no cells. */
    if (!shm->cells_are_resident && !oversubscribed && shm->host->size > 1) {
        host_populate_first_cells(shm->host, job.host_rank);
        shm->cells_are_resident = true;
    }
    shm_return_cells(shm);
    size_t put_minimum_bytes = choose_put_minimum(shm);
    if (shm->put_minimum_bytes == put_minimum_bytes)
        return;
    shm->put_minimum_bytes = put_minimum_bytes;
    for (int host_rank = 0; host_rank < shm->host->size; host_rank++)
        if (shm->routes[host_rank])
            shm_set_bulk_sizes(shm->routes[host_rank]);
}

static void shm_close(struct link *link)
{
    struct shm *shm = shm_of(link);
    for (int host_rank = 0; host_rank < shm->host->size; host_rank++)
        free(shm->routes[host_rank]);
    free(shm->routes);
    free(shm);
}

static const struct link_ops shm_ops = {
    .connect = shm_connect,
    .claim = shm_claim,
    .commit = shm_commit,
    .peek = shm_peek,
    .release = shm_release,
    .get = shm_get,
    .expose = shm_expose,
    .put = shm_put,
    .close = shm_close,
};

struct link *shm_open_link(struct host *host)
{
    struct shm *shm = memory_zeroed(1, sizeof *shm);
    shm->link.ops = &shm_ops;
    shm->host = host;
    shm->mailbox = &host->mailboxes[job.host_rank];
    shm->queues[0] =
        (struct shm_queue){{.ring = host_inbox(host, job.host_rank)}, NULL, NO_RING, 0};
    shm->end = shm->queues + 1;
    list_init(&shm->with_ring);
    list_init(&shm->blocked);
    list_init(&shm->lenders);
    shm->put_minimum_bytes = choose_put_minimum(shm);
    shm->own_cells = ~(cell_set)0;
    shm->routes = memory_zeroed((size_t)host->size, sizeof(struct shm_route *));
    return &shm->link;
}
