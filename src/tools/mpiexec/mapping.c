#include "tools/mpiexec/mapping.h"

#include <string.h>

/* Lists the places that have a CPU within the set. */
static void places_within(const struct places *places, const cpu_set_t *within,
                          struct number_list *found)
{
    found->count = 0;
    for (int at = 0; at < places->count; at++) {
        cpu_set_t both;
        CPU_AND(&both, &places->cpus[at], within);
        if (CPU_COUNT(&both) > 0)
            found->items[found->count++] = at;
    }
}

int mapping_count(const struct mapping_host *host, enum bind_level level)
{
    struct number_list found;
    places_within(host->places(level), &host->usable, &found);
    return found.count;
}

/* Adds the places with those numbers, which count from 0 within the set. */
static enum error add_numbered(const struct mapping_host *host, enum bind_level level,
                               const cpu_set_t *within, const struct number_list *numbers,
                               cpu_set_t *cpus)
{
    const struct places *places = host->places(level);
    struct number_list found;
    places_within(places, within, &found);
    for (int at = 0; at < numbers->count; at++) {
        if (numbers->items[at] >= found.count)
            return error_set(ERR_ARG, "there is no %s %d among the %d that this job may use",
                             level == BIND_PACKAGE ? "socket" : "core", numbers->items[at],
                             found.count);
        CPU_OR(cpus, cpus, &places->cpus[found.items[numbers->items[at]]]);
    }
    return OK;
}

enum error mapping_cores(const struct mapping_host *host, enum bind_level core, const char *list,
                         cpu_set_t *cpus)
{
    struct number_list cores;
    numbers_parse(list, ',', &cores);
    CPU_ZERO(cpus);
    return add_numbered(host, core, &host->usable, &cores, cpus);
}

static enum error add_slots(const struct mapping_host *host, enum bind_level core, const char *list,
                            cpu_set_t *cpus)
{
    enum error error = OK;
    for (; !error && *list; list += *list == ';') {
        struct number_list numbers;
        cpu_set_t within = host->usable;
        list = numbers_parse(list, ',', &numbers);
        if (*list == ':') {
            CPU_ZERO(&within);
            error = add_numbered(host, BIND_PACKAGE, &host->usable, &numbers, &within);
            if (list[1] == '*') {
                CPU_OR(cpus, cpus, &within);
                list += 2;
                continue;
            }
            list = numbers_parse(list + 1, ',', &numbers);
        }
        if (!error)
            error = add_numbered(host, core, &within, &numbers, cpus);
    }
    return error;
}

static enum error add_cpus(const struct mapping_host *host, const char *list, int rank,
                           cpu_set_t *cpus)
{
    int item_count = 1;
    for (const char *at = list; *at; at++)
        item_count += *at == ',';
    for (int item = rank % item_count; item > 0; item--)
        list += strcspn(list, ",") + 1;
    struct number_list numbers;
    numbers_parse(list, '+', &numbers);
    for (int at = 0; at < numbers.count; at++) {
        if (!CPU_ISSET(numbers.items[at], &host->usable))
            return error_set(ERR_ARG, "CPU %d is not among the %d that this job may use",
                             numbers.items[at], CPU_COUNT(&host->usable));
        CPU_SET(numbers.items[at], cpus);
    }
    return OK;
}

struct domain_seat {
    int domain, index; /* the rank's place among those of its domain */
};

static struct domain_seat seat_find(const struct map_policy *mapping, int domain_count,
                                    int rank_count, int rank)
{
    int each = mapping->ranks_each;
    if (each > 0 && mapping->order == ORDER_CYCLE)
        domain_count = MIN(domain_count, (rank_count - 1) / each + 1);
    else if (each > 0)
        return (struct domain_seat){rank / each % domain_count,
                                    rank % each + rank / each / domain_count * each};
    if (mapping->order != ORDER_FILL)
        return (struct domain_seat){rank % domain_count, rank / domain_count};
    for (int domain = 0;; domain++) {
        int share = rank_count / domain_count + (domain < rank_count % domain_count);
        if (rank < share)
            return (struct domain_seat){domain, rank};
        rank -= share;
    }
}

/* Returns the rank's place among those of the domain. */
static int domain_find(const struct mapping_host *host, const struct map_policy *mapping, int rank,
                       cpu_set_t *domain)
{
    const struct places *places = host->places(mapping->level);
    struct number_list found;
    places_within(places, &host->usable, &found);
    if (found.count == 0)
        return rank;
    int group = MIN(MAX(mapping->group, 1), found.count);
    struct domain_seat seat = seat_find(mapping, found.count / group, host->rank_count, rank);
    CPU_ZERO(domain);
    for (int at = 0; at < group; at++)
        CPU_OR(domain, domain, &places->cpus[found.items[seat.domain * group + at]]);
    CPU_AND(domain, domain, &host->usable);
    return seat.index;
}

static void add_by_level(const struct mapping_host *host, const struct map_policy *mapping,
                         enum bind_level level, int width, int rank, cpu_set_t *cpus)
{
    /* A rank that needs several cores cannot be mapped to one. */
    bool has_domains = mapping->level && (width == 1 || mapping->level > level || mapping->group);
    cpu_set_t domain = host->usable;
    int64_t index = has_domains ? domain_find(host, mapping, rank, &domain) : rank;
    if (level == BIND_AUTO) {
        *cpus = domain;
        return;
    }
    const struct places *places = host->places(level);
    struct number_list found;
    places_within(places, &domain, &found);
    for (int at = 0; at < MIN(width, found.count); at++)
        CPU_OR(cpus, cpus, &places->cpus[found.items[(index * width + at) % found.count]]);
}

enum error mapping_cpus(const struct mapping_host *host, const struct map_policy *mapping,
                        const struct bind_policy *binding, int rank, cpu_set_t *cpus)
{
    enum bind_level core = mapping->counts_threads ? BIND_THREAD : BIND_CORE;
    enum error error = OK;
    CPU_ZERO(cpus);
    if (binding->list_kind == LIST_OF_CPUS) {
        error = add_cpus(host, binding->list, rank, cpus);
    } else if (binding->list_kind == LIST_OF_SLOTS) {
        error = add_slots(host, core, binding->list, cpus);
    } else if (binding->list_kind == LIST_IN_ORDER && mapping->cores) {
        struct number_list cores;
        numbers_parse(mapping->cores, ',', &cores);
        *cpus = host->places(core)->cpus[cores.items[rank % cores.count]];
    } else if (binding->level != BIND_NONE) {
        bool wants_cores = binding->level == BIND_AUTO && (binding->width || !mapping->level);
        add_by_level(host, mapping, wants_cores ? core : binding->level, MAX(binding->width, 1),
                     rank, cpus);
    }
    CPU_AND(cpus, cpus, &host->usable);
    return error;
}
