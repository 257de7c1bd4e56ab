#include "tools/mpiexec/placement.h"

#include "base/memory.h"
#include "tools/mpiexec/allocation.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/rank_file.h"
#include "tools/mpiexec/text_file.h"

#include <limits.h>
#include <unistd.h>

enum { JOB_RANK_LIMIT = 1 << 24 };

/* A name without its domain is the same host as the name with it. */
static bool is_same_host(const char *one, const char *other)
{
    size_t shorter = MIN(strlen(one), strlen(other));
    return strncasecmp(one, other, shorter) == 0 &&
           (one[shorter] == other[shorter] || one[shorter] == '.' || other[shorter] == '.');
}

static bool is_this_host(const char *name)
{
    static char own[HOST_NAME_MAX + 1];
    if (!*own)
        gethostname(own, sizeof own - 1);
    return is_same_host(own, name) || is_same_host("localhost", name) ||
           strcmp(name, "127.0.0.1") == 0;
}

/* With a host file, a list of hosts chooses among its lines, as with Open MPI. */
static void host_file_read(struct program *program)
{
    size_t bytes;
    char *contents = text_file_read("host file", program->host_file, &bytes);
    struct host_list lines = {0};
    if (hosts_parse_file(&lines, contents, bytes) != OK)
        tool_fail(STATUS_USAGE, "in the host file %s: %s", program->host_file, error_text());
    free(contents);
    struct host_list *listed = &program->hosts;
    if (listed->count == 0) {
        *listed = lines;
        return;
    }
    struct host_list known = hosts_merged(&lines);
    for (struct host_entry *host = listed->items; host < listed->items + listed->count; host++) {
        const struct host_entry *line = known.items;
        while (line < known.items + known.count && !is_same_host(line->name, host->name))
            line++;
        if (line == known.items + known.count)
            tool_fail(STATUS_USAGE, "the host %s is not in the host file %s; give only one of them",
                      host->name, program->host_file);
        host->slots = host->slots ? host->slots : line->slots;
        host->most_slots = line->most_slots;
        host->binding = line->binding ? string_duplicate(line->binding) : NULL;
    }
    hosts_destroy(&known);
    hosts_destroy(&lines);
}

static void rank_file_read(const char *path, struct host_list *hosts)
{
    size_t bytes;
    char *contents = text_file_read("rank file", path, &bytes);
    struct host_list known = hosts_merged(hosts);
    if (known.count == 0 && !allocation_is_slurms())
        hosts_add(&known, "localhost", strlen("localhost"), 1);
    else if (known.count == 0 && memchr(contents, '+', bytes))
        allocation_list_slurms(&known);
    hosts_destroy(hosts);
    if (rank_file_parse(hosts, &known, contents, bytes) != OK)
        tool_fail(STATUS_USAGE, "in the rank file %s: %s", path, error_text());
    hosts_destroy(&known);
    free(contents);
}

bool placement_cycles(const struct map_policy *mapping)
{
    return mapping->order == ORDER_CYCLE_HOSTS ||
           (mapping->order == ORDER_USUAL && mapping->spreads_over_hosts);
}

/* Gives every entry the slots, and the limit, that the flags leave it. */
static void slots_settle(const struct map_policy *mapping, struct host_list *hosts)
{
    /* Batch systems list a host once for each of its cores. */
    if (mapping->ranks_per_host || mapping->spreads_over_hosts || placement_cycles(mapping)) {
        struct host_list merged = hosts_merged(hosts);
        hosts_destroy(hosts);
        *hosts = merged;
    }
    size_t kept = 0;
    for (size_t at = 0; at < hosts->count; at++) {
        struct host_entry host = hosts->items[at];
        host.slots = mapping->takes_one_per_line ? 1 : MAX(host.slots, 1);
        if (mapping->keeps_to_slots)
            host.most_slots = host.slots;
        if (mapping->ranks_per_host)
            host.slots = mapping->ranks_per_host;
        if (!mapping->avoids_this_host || !is_this_host(host.name))
            hosts->items[kept++] = host;
    }
    if (kept == 0 && mapping->avoids_this_host)
        tool_fail(STATUS_USAGE, "--nolocal leaves no host; name others with --hosts");
    hosts->count = kept;
}

static int64_t default_rank_count(const struct launch_plan *plan, const struct host_list *hosts)
{
    if (plan->program_count > 1)
        return 1;
    int width = MAX(plan->binding.width, 1);
    int64_t slots = 0;
    for (size_t at = 0; at < hosts->count; at++)
        slots += hosts->items[at].slots;
    int nodes = MAX(slurm_count("SLURM_JOB_NUM_NODES"), 1);
    if (slots == 0)
        slots = (int64_t)plan->mapping.ranks_per_host * nodes;
    if (slots == 0)
        slots = slurm_count("SLURM_NTASKS");
    if (slots == 0)
        slots = nodes > 1 ? nodes : binding_place_count(plan, BIND_CORE) / width;
    return MAX(slots, 1);
}

/* Where the next rank goes. After the last host comes the first again, as with MPICH. */
struct placement_cursor {
    const struct host_list *hosts;
    int *placed; /* on each entry so far */
    size_t at;
    int round; /* in which an entry's slots are filled once more */
};

static struct placement_cursor cursor_start(const struct host_list *hosts)
{
    return (struct placement_cursor){hosts, memory_zeroed(hosts->count + 1, sizeof(int)), 0, 1};
}

static int64_t room_at(const struct placement_cursor *cursor, size_t at)
{
    const struct host_entry *host = &cursor->hosts->items[at];
    int64_t slots = (int64_t)host->slots * cursor->round;
    return (host->most_slots ? MIN(slots, host->most_slots) : slots) - cursor->placed[at];
}

/* Moves to an entry that has room. */
static void cursor_find_room(const struct launch_plan *plan, struct placement_cursor *cursor)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        for (size_t step = 0; step < cursor->hosts->count; step++) {
            if (room_at(cursor, cursor->at) > 0)
                return;
            cursor->at = (cursor->at + 1) % cursor->hosts->count;
        }
        cursor->at = 0;
        cursor->round++;
    }
    tool_fail(STATUS_USAGE, "%d ranks are more than %s; ask for fewer with -n", plan->rank_count,
              plan->mapping.rank_file        ? "the rank file places"
              : plan->mapping.keeps_to_slots ? "the slots, to which --nooversubscribe keeps"
                                             : "the hosts' max-slots allow");
}

static void turn_add(struct host_list *turns, const struct host_entry *host, int ranks)
{
    struct host_entry *last = turns->count > 0 ? &turns->items[turns->count - 1] : NULL;
    if (last && strcmp(last->name, host->name) == 0 &&
        strcmp(last->binding ? last->binding : "", host->binding ? host->binding : "") == 0) {
        last->slots += ranks;
    } else if (ranks > 0) {
        hosts_add(turns, host->name, strlen(host->name), ranks);
        turns->items[turns->count - 1].binding =
            host->binding ? string_duplicate(host->binding) : NULL;
    }
}

/* The policy first decides how many ranks each host gets, and then their numbers. */
static void place(const struct launch_plan *plan, struct placement_cursor *cursor, int count,
                  struct host_list *turns)
{
    const struct host_list *hosts = cursor->hosts;
    bool spreads = plan->mapping.spreads_over_hosts;
    bool cycles = placement_cycles(&plan->mapping);
    int *shares = memory_zeroed(hosts->count, sizeof *shares);
    int unnumbered = spreads || cycles ? count : 0;
    while (count > 0) {
        cursor_find_room(plan, cursor);
        int ranks = spreads ? 1 : (int)MIN(count, room_at(cursor, cursor->at));
        if (unnumbered == 0)
            turn_add(turns, &hosts->items[cursor->at], ranks);
        shares[cursor->at] += ranks;
        cursor->placed[cursor->at] += ranks;
        count -= ranks;
        if (spreads)
            cursor->at = (cursor->at + 1) % hosts->count;
    }
    for (size_t at = 0; unnumbered > 0; at = (at + 1) % hosts->count) {
        int ranks = cycles ? MIN(shares[at], 1) : shares[at];
        turn_add(turns, &hosts->items[at], ranks);
        shares[at] -= ranks;
        unnumbered -= ranks;
    }
    free(shares);
}

static void hosts_gather(struct launch_plan *plan)
{
    struct map_policy *mapping = &plan->mapping;
    /* The other hosts are taken to be like this one. */
    if (mapping->ranks_each) {
        int64_t ranks = (int64_t)mapping->ranks_each * binding_place_count(plan, mapping->level);
        mapping->ranks_per_host = (int)MIN(ranks, JOB_RANK_LIMIT);
    }
    for (struct program *at = plan->programs; at < plan->programs + plan->program_count; at++) {
        bool is_first = at == plan->programs;
        if (at->host_file)
            host_file_read(at);
        if (is_first && at->hosts.count == 0)
            allocation_read(&at->hosts);
        if (is_first && mapping->rank_file)
            rank_file_read(mapping->rank_file, &at->hosts);
        else if (mapping->rank_file)
            hosts_destroy(&at->hosts);
        else if (is_first || at->hosts.count > 0)
            slots_settle(mapping, &at->hosts);
    }
    if (mapping->rank_file) {
        mapping->spreads_over_hosts = false;
        mapping->order = ORDER_USUAL;
    }
}

struct placement placement_choose(struct launch_plan *plan)
{
    struct placement placement = {0};
    hosts_gather(plan);
    /* A program that names no hosts goes on where the one before it stopped. */
    struct placement_cursor cursor = cursor_start(&plan->programs[0].hosts);
    for (struct program *at = plan->programs; at < plan->programs + plan->program_count; at++) {
        if (at->hosts.count > 0 && cursor.hosts->count == 0)
            hosts_add(&placement.turns, "localhost", strlen("localhost"), plan->rank_count);
        if (at->hosts.count > 0) {
            free(cursor.placed);
            cursor = cursor_start(&at->hosts);
        }
        int64_t count = at->rank_count ? at->rank_count : default_rank_count(plan, cursor.hosts);
        if (plan->rank_count + count > JOB_RANK_LIMIT)
            tool_fail(STATUS_USAGE, "a job can have at most %d ranks", JOB_RANK_LIMIT);
        at->rank_count = (int)count;
        plan->rank_count += at->rank_count;
        if (cursor.hosts->count > 0)
            place(plan, &cursor, at->rank_count, &placement.turns);
    }
    free(cursor.placed);

    placement.stays_here = plan->starter == STARTER_AUTO;
    for (size_t at = 0; placement.stays_here && at < placement.turns.count; at++)
        placement.stays_here = is_this_host(placement.turns.items[at].name);
    if (placement.turns.count == 0 && allocation_is_slurms())
        placement.stays_here = false;
    return placement;
}
