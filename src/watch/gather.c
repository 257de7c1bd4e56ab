#include "watch/gather.h"

#include "base/memory.h"
#include "stall/range.h"

enum { PIECE_BYTES = 12 * KIB, HOSTS_AT_ONCE = 4 };

/* A query for this has an empty answer, which shows that the rank is in MPI. */
enum { PART_NOTHING = PART_COUNT };

#define PATIENCE_NS (100 * MILLISECOND_NS)

enum gather_kind { GATHER_ASK, GATHER_PIECE };

struct gather_head {
    uint32_t kind, part;
    int32_t root, speaker, subject;
    uint32_t offset, total_bytes; /* of a piece, and its copy */
};

struct owed_answer {
    int subject;
    size_t total_bytes;
    struct packed_copy copy;
};

struct host_progress {
    int next;        /* the rank on that host whose copy is wanted; its size when done */
    int tried_count; /* of its ranks, for that one */
    int64_t asked_ns;
};

struct host_group {
    int first, end, open_count;
    int relay;       /* or NO_RANK */
    int tried_count; /* of its ranks, in the search for a relay */
    bool is_in_doubt;
    int64_t quiet_since_ns, advanced_ns;
};

/* One fetching of all the copies. Without relays, all hosts are one group. */
struct sweep {
    enum segment_part part;
    uint32_t serial;
    bool has_relays;
    int group_size, group_count, open_count;
    struct host_group *groups;
    struct host_progress hosts[];
};

static int rank_count(const struct gather *gather)
{
    return gather->layout->host_starts[gather->layout->host_count];
}

static int host_size(const struct gather *gather, int host)
{
    return gather->layout->host_starts[host + 1] - gather->layout->host_starts[host];
}

static bool share_a_host(const struct gather *gather, int one, int other)
{
    return gather->layout->host_of[one] == gather->layout->host_of[other];
}

static void sweep_end(struct gather *gather, enum segment_part part)
{
    if (gather->sweeps[part])
        free(gather->sweeps[part]->groups);
    free(gather->sweeps[part]);
    gather->sweeps[part] = NULL;
}

void gather_destroy(struct gather *gather)
{
    for (int part = 0; part < PART_COUNT; part++)
        sweep_end(gather, part);
    for (size_t at = 0; at < gather->owed.capacity; at++) {
        struct owed_answer *owed = gather->owed.entries[at].value;
        if (owed)
            free(owed->copy.data);
        free(owed);
    }
    map_destroy(&gather->owed);
}

/* Asking. */

static uint64_t owed_key(const struct gather *gather, uint32_t part, int way, int speaker)
{
    return ((uint64_t)way * (uint64_t)rank_count(gather) + (uint64_t)speaker) * (PART_NOTHING + 1) +
           part;
}

/* The `way` is a relay, or the speaker itself. */
static void ask(struct gather *gather, uint32_t part, int way, int speaker, int subject)
{
    uint64_t key = owed_key(gather, part, way, speaker);
    if (map_get(&gather->owed, key))
        return;
    struct owed_answer owed = {.subject = subject};
    map_set(&gather->owed, key, memory_duplicate(&owed, sizeof owed));
    struct gather_head head = {GATHER_ASK, part, gather->rank, speaker, .subject = subject};
    gather->hooks->send(gather, way, &head, sizeof head);
}

void gather_hurry(struct gather *gather, enum segment_part part, int process)
{
    ask(gather, part, process, process, process);
}

static bool is_open(const struct gather *gather, const struct sweep *sweep, int host)
{
    return sweep->hosts[host].next < host_size(gather, host);
}

static int wanted_of(const struct gather *gather, const struct sweep *sweep, int host)
{
    return gather->layout->processes[gather->layout->host_starts[host] + sweep->hosts[host].next];
}

static void ask_for_next(struct gather *gather, const struct sweep *sweep, int speaker)
{
    int host = gather->layout->host_of[speaker];
    int way = sweep->has_relays ? sweep->groups[host / sweep->group_size].relay : speaker;
    if (way != NO_RANK)
        ask(gather, sweep->part, way, share_a_host(gather, way, speaker) ? way : speaker,
            wanted_of(gather, sweep, host));
}

/* Ranks of some hosts, to be tried in waves that grow fourfold. */
struct wave {
    int first_host, host_count, limit, end;
};

/* The budget is shared by `search_count` such searches. */
static struct wave wave_after(const struct gather *gather, int tried_count, int first_host,
                              int end_host, int search_count)
{
    const int *starts = gather->layout->host_starts;
    int count = starts[end_host] - starts[first_host];
    int limit = MIN(MAX(GATHER_CONTACT_BUDGET / search_count, GATHER_LEAST_TRIES), count);
    return (struct wave){first_host, end_host - first_host, limit, MIN(4 * tried_count + 1, limit)};
}

/* They are spread over the hosts, and over the places on a host: either may decide who computes. */
static int wave_rank(const struct gather *gather, struct wave wave, int index)
{
    int host = wave.first_host + index * MAX(wave.host_count / wave.limit, 1) % wave.host_count;
    int place = index * host_size(gather, host) / wave.limit;
    return gather->layout->processes[gather->layout->host_starts[host] + place];
}

static void try_more_speakers(struct gather *gather, struct sweep *sweep, int host, int64_t now_ns)
{
    struct host_progress *progress = &sweep->hosts[host];
    struct wave wave = wave_after(gather, progress->tried_count, host, host + 1,
                                  sweep->group_size - !sweep->has_relays);
    for (; progress->tried_count < wave.end; progress->asked_ns = now_ns)
        ask_for_next(gather, sweep, wave_rank(gather, wave, progress->tried_count++));
}

/* Silent hosts look like a silent relay, so that is first asked whether it is still there. */
static void look_for_relay(struct gather *gather, const struct sweep *sweep,
                           struct host_group *group, int64_t now_ns)
{
    if (now_ns - group->quiet_since_ns < PATIENCE_NS + (now_ns - group->advanced_ns) / 4)
        return;
    group->quiet_since_ns = now_ns;
    if (group->relay != NO_RANK && !group->is_in_doubt) {
        group->is_in_doubt = true;
        ask(gather, PART_NOTHING, group->relay, group->relay, group->relay);
        return;
    }
    group->relay = NO_RANK;
    struct wave wave =
        wave_after(gather, group->tried_count, group->first, group->end, sweep->group_count);
    while (group->tried_count < wave.end) {
        int rank = wave_rank(gather, wave, group->tried_count++);
        if (!share_a_host(gather, rank, gather->rank))
            ask(gather, PART_NOTHING, rank, rank, rank);
        else if (wave.end < wave.limit)
            wave.end++;
    }
}

static void advance(struct gather *gather, struct sweep *sweep, struct host_group *group,
                    int64_t now_ns)
{
    if (group->open_count > 0 && sweep->has_relays)
        look_for_relay(gather, sweep, group, now_ns);
    if (group->open_count == 0 || (sweep->has_relays && group->relay == NO_RANK))
        return;
    int room = sweep->has_relays ? HOSTS_AT_ONCE : sweep->group_size;
    for (int host = group->first; host < group->end; host++)
        room -= is_open(gather, sweep, host) && sweep->hosts[host].tried_count <= 1 &&
                now_ns - sweep->hosts[host].asked_ns < PATIENCE_NS;
    for (int host = group->first; host < group->end; host++)
        if (is_open(gather, sweep, host) && now_ns - sweep->hosts[host].asked_ns >= PATIENCE_NS &&
            (sweep->hosts[host].tried_count > 0 || room-- > 0))
            try_more_speakers(gather, sweep, host, now_ns);
}

void gather_tick(struct gather *gather, int64_t now_ns)
{
    for (int part = 0; part < PART_COUNT; part++) {
        struct sweep *sweep = gather->sweeps[part];
        for (int at = 0; sweep && at < sweep->group_count; at++)
            advance(gather, sweep, &sweep->groups[at], now_ns);
    }
}

void gather_begin(struct gather *gather, enum segment_part part, uint32_t serial, int64_t now_ns)
{
    int host_count = gather->layout->host_count, own = gather->layout->host_of[gather->rank];
    sweep_end(gather, part);
    struct sweep *sweep = gather->sweeps[part] =
        memory_zeroed(1, sizeof *sweep + (size_t)host_count * sizeof *sweep->hosts);
    bool has_relays = host_count > GATHER_DIRECT_HOST_LIMIT;
    int size = has_relays ? 1 : host_count;
    while (size * size < host_count)
        size++;
    int count = (host_count + size - 1) / size;
    *sweep = (struct sweep){part,
                            serial,
                            has_relays,
                            size,
                            count,
                            host_count - 1,
                            memory_zeroed((size_t)count, sizeof *sweep->groups)};
    for (int at = 0; at < count; at++) {
        int first = at * size, end = MIN(first + size, host_count);
        sweep->groups[at] = (struct host_group){first, end, end - first - (own / size == at),
                                                NO_RANK, .advanced_ns = now_ns};
    }
    sweep->hosts[own].next = host_size(gather, own);
}

/* Answers, in the root. */

static void note_heard(struct gather *gather, struct sweep *sweep, int from, int64_t now_ns)
{
    struct host_group *group = &sweep->groups[gather->layout->host_of[from] / sweep->group_size];
    if (group->relay != from && group->relay != NO_RANK)
        return;
    group->quiet_since_ns = now_ns;
    group->is_in_doubt = false;
    if (group->relay == from)
        return;
    group->relay = from;
    group->tried_count = 0;
    for (int host = group->first; host < group->end; host++)
        sweep->hosts[host] = (struct host_progress){.next = sweep->hosts[host].next};
    advance(gather, sweep, group, now_ns);
}

static void on_copy(struct gather *gather, const struct gather_head *head, struct packed_copy copy,
                    int64_t now_ns)
{
    bool is_taken = gather->hooks->deliver(gather, head->part, head->subject, copy);
    struct sweep *sweep = gather->sweeps[head->part];
    int host = gather->layout->host_of[head->subject];
    if (!sweep || !is_open(gather, sweep, host))
        return;
    struct host_progress *progress = &sweep->hosts[host];
    if (head->subject != wanted_of(gather, sweep, host)) {
        /* A late answer to an old query shows a rank that is free again. */
        if (progress->tried_count > 0)
            ask_for_next(gather, sweep, head->speaker);
        return;
    }
    struct host_group *group = &sweep->groups[host / sweep->group_size];
    group->advanced_ns = now_ns;
    *progress = (struct host_progress){progress->next + is_taken, 0, now_ns};
    if (!is_taken)
        return;
    if (is_open(gather, sweep, host)) {
        ask_for_next(gather, sweep, head->speaker);
    } else if (--sweep->open_count > 0) {
        group->open_count--;
        advance(gather, sweep, group, now_ns);
    } else {
        gather->hooks->finish(gather, sweep->part, sweep->serial);
        sweep_end(gather, sweep->part);
    }
}

static bool on_piece(struct gather *gather, int from, const struct gather_head *head,
                     const void *piece, size_t bytes, int64_t now_ns)
{
    uint64_t key = owed_key(gather, head->part, from, head->speaker);
    struct owed_answer *owed = map_get(&gather->owed, key);
    if (!owed || owed->subject != head->subject || head->total_bytes > PACKED_COPY_LIMIT_BYTES)
        return false;
    if (!owed->copy.data)
        owed->copy.data = memory_allocate(owed->total_bytes = head->total_bytes);
    if (head->offset != owed->copy.bytes || bytes > owed->total_bytes - head->offset)
        return false;
    memcpy((char *)owed->copy.data + head->offset, piece, bytes);
    owed->copy.bytes += bytes;
    if (owed->copy.bytes == owed->total_bytes) {
        map_remove(&gather->owed, key);
        if (head->part != PART_NOTHING)
            on_copy(gather, head, owed->copy, now_ns);
        free(owed->copy.data);
        free(owed);
    }
    for (int part = 0; part < PART_COUNT; part++)
        if (gather->sweeps[part] && gather->sweeps[part]->has_relays)
            note_heard(gather, gather->sweeps[part], from, now_ns);
    return true;
}

/* Answering, and relaying. */

static void answer(struct gather *gather, int to, struct gather_head head)
{
    struct packed_copy copy = {0};
    if (head.part != PART_NOTHING)
        copy = gather->hooks->pack(gather, head.part, head.subject);
    head.kind = GATHER_PIECE;
    head.total_bytes = (uint32_t)copy.bytes;
    head.offset = 0;
    do {
        char message[sizeof head + PIECE_BYTES];
        size_t bytes = MIN(copy.bytes - head.offset, PIECE_BYTES);
        memcpy(message, &head, sizeof head);
        if (copy.data)
            memcpy(message + sizeof head, (char *)copy.data + head.offset, bytes);
        gather->hooks->send(gather, to, message, sizeof head + bytes);
        head.offset += PIECE_BYTES;
    } while (head.offset < copy.bytes);
    free(copy.data);
}

static bool is_rank(const struct gather *gather, int process)
{
    return process >= 0 && process < rank_count(gather);
}

bool gather_on_message(struct gather *gather, int from, const void *message, size_t bytes,
                       int64_t now_ns)
{
    struct gather_head head;
    if (bytes < sizeof head || bytes > sizeof head + PIECE_BYTES)
        return false;
    memcpy(&head, message, sizeof head);
    if (head.kind >= GATHER_KIND_COUNT || head.part > PART_NOTHING || !is_rank(gather, from) ||
        !is_rank(gather, head.root) || !is_rank(gather, head.speaker) ||
        !is_rank(gather, head.subject) || !share_a_host(gather, head.speaker, head.subject))
        return false;
    int to = head.kind == GATHER_ASK ? head.speaker : head.root;
    /* Every hop is between hosts, since only that link takes so long a piece. */
    if (share_a_host(gather, from, gather->rank) ||
        (to != gather->rank && share_a_host(gather, to, gather->rank)))
        return false;
    if (to != gather->rank)
        gather->hooks->send(gather, to, message, bytes);
    else if (head.kind == GATHER_ASK)
        answer(gather, from, head);
    else
        return on_piece(gather, from, &head, (const char *)message + sizeof head,
                        bytes - sizeof head, now_ns);
    return true;
}
