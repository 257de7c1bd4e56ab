/* large_report RANKS FOLDER: gathers the profiles of a job of that size on a simulated network, and
 * has the report's writer make FOLDER/job.json and FOLDER/job.html of them. It checks that every
 * rank that can be reached is copied, and each rank's contacts and memory.
 *
 * In the job, ranks have deadlocked in a ring. Before that each sent `rank + 1` messages to the
 * next, odd ranks waited for the even ones before them, and the seventh from last queued the most.
 */
#include "base/memory.h"
#include "heap_account.h"
#include "tools/weir/document.h"
#include "tools/weir/names.h"
#include "watch/gather.h"

#include <jansson.h>
#include <stdio.h>

enum { RANKS_PER_HOST = 100, SITE_COUNT = 40, LEAST_RANKS = 10000 };
enum { CONTACT_LIMIT = 700, RANK_BYTES = 4 * MIB };
enum { WRITER_BYTES = 32 * MIB, WRITER_BYTES_PER_RANK = 400 };

/* A rank takes 20 µs for a message. */
enum { READS_PER_STEP = 5, STEPS_PER_TICK = 50 };
#define STEP_NS (100 * MICROSECOND_NS)
#define RUN_NS (64 * SECOND_NS)

struct situation {
    const char *name;
    int ranks_per_host;
    bool is_recorded;           /* otherwise copies are tiny, and go to no writer */
    bool (*computes)(int rank); /* for ever, outside MPI */
    int stay_count;             /* if not 0, a rank leaves MPI once it has read so many messages */
};

/* It counts as its sender's memory until it is read. */
struct sent_message {
    struct sent_message *next;
    int from;
    size_t bytes;
    char content[];
};

static struct simulated_rank {
    struct gather gather;
    struct heap_account heap;
    struct sent_message *first, *last;
    int read_count, contact_count;
    bool is_copied;
} * ranks;

static const struct situation *situation;
static int size;
static int64_t clock_ns;
static bool is_finished;
static struct map contacts;
static int *readers, reader_count; /* ranks that have messages */
static struct handoff handoff;
static struct heap_account writers_heap;

/* The job. */

static void describe_status(int rank, struct rank_status *status)
{
    *status = (struct rank_status){.state = STATUS_WAITING,
                                   .described = true,
                                   .pid = 1000 + rank,
                                   .program = "model",
                                   .fabric = {"verbs", "mlx5_0"},
                                   .updated_ns = clock_now_ns() + RUN_NS,
                                   .figures.budget_bytes = 16 * MIB,
                                   .call = "MPI_Recv",
                                   .record.edge_count = 1};
    status->figures.unexpected_peak_bytes = rank == size - 7 ? 2 * MIB : KIB;
    snprintf(status->host, sizeof status->host, "n%d", rank / RANKS_PER_HOST);
    int source = (rank + size - 1) % size;
    status->record.edges[0] = (struct wait_edge){source, source, 1, EDGE_EACH};
    for (uint64_t frame = 1; frame <= 8; frame++)
        stack_add_frame(&status->description.stack, FRAME_PROGRAM, frame * 64, "/none/model", "");
}

static void describe_profile(int rank, uint64_t peak_bytes, struct profile *profile)
{
    memset(profile, 0, offsetof(struct profile, sites));
    profile_init(profile, size);
    profile_add_sample(profile, RUN_NS, (struct usage_sample){100, 0},
                       (struct usage_sample){peak_bytes, 0});
    const struct tally sent = {(uint64_t)rank + 1, ((uint64_t)rank + 1) * 8};
    profile->sizes[profile_size_class(8)] = sent;
    profile->targets[(rank + 1) % size >> profile->target_shift] = sent;
    snprintf(profile->modules[profile->module_count++], sizeof *profile->modules, "/none/model");
    for (uint64_t at = 1; at <= SITE_COUNT; at++)
        profile->sites[profile->site_count++] = (struct site){
            .calls = at, .busy_ns = 1000, .module = 1, .address = at * 64, .call = "MPI_Recv"};
    if (rank % 2)
        blame_add(&profile->sites[0].waited, rank - 1, rank == size - 1 ? RUN_NS : RUN_NS / 2);
    if (rank == size / 2)
        profile_note_ending(profile, ENDING_DEADLOCKED, "deadlock: no rank can continue");
}

static struct packed_copy pack(struct gather *gather, enum segment_part part, int process)
{
    (void)gather, (void)part;
    if (!situation->is_recorded)
        return (struct packed_copy){memory_duplicate(&process, sizeof process), sizeof process};
    static struct rank_copy copy;
    describe_status(process, &copy.status);
    describe_profile(process, copy.status.figures.unexpected_peak_bytes, &copy.profile);
    return rank_copy_pack(&copy.status, &copy.sample, &copy.profile, size);
}

/* The root and the writer. */

static bool deliver(struct gather *gather, enum segment_part part, int process,
                    struct packed_copy copy)
{
    (void)part;
    assert(gather->rank == 0);
    assert(situation->is_recorded || memcmp(copy.data, &process, sizeof process) == 0);
    bool is_taken = !situation->is_recorded || handoff_post(&handoff, process, copy, clock_ns);
    ranks[process].is_copied |= is_taken;
    return is_taken;
}

static void finish(struct gather *gather, enum segment_part part, uint32_t serial)
{
    (void)gather, (void)part, (void)serial;
    is_finished = true;
}

static void keep(void *archive, int process, struct packed_copy copy, int64_t arrived_ns)
{
    archive_put(archive, process, copy, arrived_ns);
}

/* The network. */

static bool is_in_mpi(int rank)
{
    return rank == 0 ||
           !((situation->computes && situation->computes(rank)) ||
             (situation->stay_count && ranks[rank].read_count >= situation->stay_count));
}

static void note_contact(int one, int other)
{
    uint64_t key = (uint64_t)MIN(one, other) << 32 | (uint64_t)MAX(one, other);
    if (map_get(&contacts, key))
        return;
    struct heap_account *payer = heap_payer;
    heap_payer = NULL;
    map_set(&contacts, key, ranks);
    heap_payer = payer;
    ranks[one].contact_count++;
    ranks[other].contact_count++;
}

static void send_message(struct gather *gather, int to, const void *content, size_t bytes)
{
    note_contact(gather->rank, to);
    struct sent_message *message = memory_allocate(sizeof *message + bytes);
    *message = (struct sent_message){NULL, gather->rank, bytes};
    memcpy(message->content, content, bytes);
    if (!ranks[to].first)
        readers[reader_count++] = to;
    *(ranks[to].first ? &ranks[to].last->next : &ranks[to].first) = message;
    ranks[to].last = message;
}

static void drop_message(struct simulated_rank *rank)
{
    struct sent_message *message = rank->first;
    rank->first = message->next;
    heap_payer = &ranks[message->from].heap;
    free(message);
}

static void step(void)
{
    int count = reader_count, kept = 0;
    for (int at = 0; at < count; at++) {
        struct simulated_rank *rank = &ranks[readers[at]];
        for (int reads = 0; reads < READS_PER_STEP && rank->first && is_in_mpi(readers[at]);
             reads++) {
            heap_payer = &rank->heap;
            bool is_sound = gather_on_message(&rank->gather, rank->first->from,
                                              rank->first->content, rank->first->bytes, clock_ns);
            assert(is_sound);
            rank->read_count++;
            drop_message(rank);
        }
        if (rank->first && is_in_mpi(readers[at]))
            readers[kept++] = readers[at];
    }
    memmove(readers + kept, readers + count, (size_t)(reader_count - count) * sizeof *readers);
    reader_count -= count - kept;
}

/* The writer stalls at first, so that the handoff overflows. */
static void gather_all(struct archive *archive)
{
    heap_payer = &ranks[0].heap;
    gather_begin(&ranks[0].gather, PART_PROFILES, 1, clock_ns);
    for (int64_t steps = 0; !is_finished && steps * STEP_NS < 20 * SECOND_NS; steps++) {
        heap_payer = &ranks[0].heap;
        if (steps % STEPS_PER_TICK == 0)
            gather_tick(&ranks[0].gather, clock_ns);
        step();
        heap_payer = &writers_heap;
        if (archive && (is_finished || steps * STEP_NS > 50 * MILLISECOND_NS))
            handoff_empty(&handoff, 0, keep, archive);
        clock_ns += STEP_NS;
    }
}

/* Checks. */

static bool can_be_reached(const struct job_layout *layout, int rank)
{
    int host = layout->host_of[rank];
    return !situation->computes || !situation->computes(layout->host_starts[host + 1] - 1);
}

static bool check(struct situation chosen, struct archive *archive)
{
    static const struct gather_hooks hooks = {send_message, pack, deliver, finish};
    situation = &chosen;
    clock_ns = SECOND_NS;
    is_finished = false;
    reader_count = 0;
    struct job_layout layout;
    layout_create(&layout,
                  &(struct layout_run){0, size / chosen.ranks_per_host, chosen.ranks_per_host}, 1,
                  size);
    ranks = memory_zeroed((size_t)size, sizeof *ranks);
    for (int rank = 0; rank < size; rank++)
        ranks[rank].gather = (struct gather){&hooks, &layout, .rank = rank};
    gather_all(archive);

    int most_contacts = 0, missing_count = 0;
    int64_t most_bytes = 0;
    for (int rank = 0; rank < size; rank++) {
        most_contacts = MAX(most_contacts, ranks[rank].contact_count);
        most_bytes = MAX(most_bytes, ranks[rank].heap.peak_bytes);
        missing_count +=
            layout.host_of[rank] > 0 && can_be_reached(&layout, rank) && !ranks[rank].is_copied;
        while (ranks[rank].first)
            drop_message(&ranks[rank]);
        heap_payer = NULL;
        gather_destroy(&ranks[rank].gather);
    }
    printf("%s: %d contacts, %lld KiB, %d ranks missed", chosen.name, most_contacts,
           (long long)most_bytes / KIB, missing_count);
    printf(is_finished ? ", done after %.1f s\n" : "\n",
           (double)(clock_ns - SECOND_NS) / SECOND_NS);
    free(ranks);
    map_destroy(&contacts);
    layout_destroy(&layout);
    return most_contacts <= CONTACT_LIMIT && most_bytes <= RANK_BYTES && missing_count == 0 &&
           (is_finished || chosen.computes);
}

/* As a sweep early in the run leaves them: shorter, and all to be replaced. */
static void keep_earlier_copies(struct archive *archive)
{
    static struct rank_copy early = {.status.state = STATUS_RUNNING};
    struct packed_copy copy = rank_copy_pack(&early.status, &early.sample, &early.profile, size);
    for (int rank = RANKS_PER_HOST; rank < size; rank++)
        archive_put(archive, rank, copy, 1);
    free(copy.data);
}

static bool check_report(const char *folder)
{
    struct archive archive;
    heap_payer = &writers_heap;
    archive_open(&archive, size, folder);
    keep_earlier_copies(&archive);
    heap_payer = NULL;
    const struct situation all_wait = {"all ranks wait", RANKS_PER_HOST, .is_recorded = true};
    bool is_right = check(all_wait, &archive);

    situation = &all_wait;
    heap_payer = &writers_heap;
    for (int rank = 0; rank < RANKS_PER_HOST; rank++) {
        struct packed_copy copy = pack(NULL, PART_PROFILES, rank);
        archive_put(&archive, rank, copy, 0);
        free(copy.data);
    }
    const struct segment_header header = {
        .job_size = size, .host_count = size / RANKS_PER_HOST, .job_name = "1"};
    struct recording recording;
    recording_read(&recording, &header, &archive, false);
    static const char *const endings[] = {"json", "html"};
    for (size_t at = 0; at < COUNT_OF(endings); at++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/job.%s", folder, endings[at]);
        if (document_write(&recording, path) != OK)
            fatal("%s", error_text());
    }
    printf("the writer: %lld KiB, and %lld KiB of disk\n", (long long)writers_heap.peak_bytes / KIB,
           (long long)archive.disk_used_bytes / KIB);
    recording_destroy(&recording);
    archive_close(&archive);
    heap_payer = NULL;
    return is_right &&
           writers_heap.peak_bytes <= WRITER_BYTES + (int64_t)size * WRITER_BYTES_PER_RANK;
}

static bool is_any(int rank)
{
    (void)rank;
    return true;
}

static bool is_in_third_host_or_first_half(int rank)
{
    return rank / RANKS_PER_HOST % 3 == 0 || rank % RANKS_PER_HOST < RANKS_PER_HOST / 2;
}

int main(int argc, char **argv)
{
    size = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (size < LEAST_RANKS || size % RANKS_PER_HOST != 0) {
        fprintf(stderr, "usage: large_report RANKS FOLDER, with a multiple of %d from %d up\n",
                RANKS_PER_HOST, LEAST_RANKS);
        return 2;
    }
    setlinebuf(stdout);
    json_set_alloc_funcs(malloc, free);
    names_start();
    readers = memory_zeroed(2 * (size_t)size, sizeof *readers);
    static const struct situation situations[] = {
        {"one rank on each host", .ranks_per_host = 1},
        {"relays leave MPI", RANKS_PER_HOST, .stay_count = 900},
        {"two thirds compute", RANKS_PER_HOST, .computes = is_in_third_host_or_first_half},
        {"all others compute", RANKS_PER_HOST, .computes = is_any},
    };
    bool is_right = check_report(argv[2]);
    for (size_t at = 0; at < COUNT_OF(situations); at++)
        is_right &= check(situations[at], NULL);
    free(readers);
    if (!is_right)
        puts("FAILED");
    return !is_right;
}
