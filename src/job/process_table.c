#include "job/process_table.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>

struct process_table process_table_of_job(int size, const int *hosts, int host_count)
{
    return (struct process_table){.own_hosts = hosts, .own_count = size, .host_count = host_count};
}

void process_table_destroy(struct process_table *table)
{
    for (int at = 0; at < table->job_count; at++)
        free(table->jobs[at]);
    free(table->jobs);
    free(table->host_keys);
    *table = (struct process_table){0};
}

void process_table_open(struct process_table *table, uint64_t own_id, uint64_t *host_keys)
{
    table->own_id = own_id;
    table->host_keys = host_keys;
}

/* Finding. */

static struct joined_job *job_of(const struct process_table *table, int process)
{
    for (int low = 0, high = table->job_count; low < high;) {
        int middle = (low + high) / 2;
        struct joined_job *job = table->jobs[middle];
        if (process < job->first)
            high = middle;
        else if (process >= job->first + job->size)
            low = middle + 1;
        else
            return job;
    }
    return NULL;
}

static struct joined_job *job_with_id(const struct process_table *table, uint64_t id)
{
    for (int at = 0; at < table->job_count; at++)
        if (table->jobs[at]->id == id)
            return table->jobs[at];
    return NULL;
}

const struct joined_job *process_table_job_of(const struct process_table *table, int process)
{
    return job_of(table, process);
}

const struct joined_job *process_table_find_job(const struct process_table *table, uint64_t id)
{
    return job_with_id(table, id);
}

int process_table_end(const struct process_table *table)
{
    for (int at = table->job_count; at-- > 0;)
        if (table->jobs[at]->connected_count > 0)
            return table->jobs[at]->first + table->jobs[at]->size;
    return table->own_count;
}

bool process_table_reaches(const struct process_table *table, int process)
{
    const struct joined_job *job = job_of(table, process);
    return job ? job->ranks[process - job->first].is_connected : process < table->own_count;
}

int process_table_find(const struct process_table *table, struct process_name name)
{
    if (name.job_id == table->own_id)
        return name.rank >= 0 && name.rank < table->own_count ? name.rank : PROCESS_UNKNOWN;
    const struct joined_job *job = job_with_id(table, name.job_id);
    return job && name.rank >= 0 && name.rank < job->size && job->ranks[name.rank].is_connected
               ? job->first + name.rank
               : PROCESS_UNKNOWN;
}

struct process_name process_table_name(const struct process_table *table, int process)
{
    const struct joined_job *job = job_of(table, process);
    return job ? (struct process_name){job->id, process - job->first, job->size}
               : (struct process_name){table->own_id, process, table->own_count};
}

int process_table_host(const struct process_table *table, int process)
{
    if (process < table->own_count)
        return table->own_hosts[process];
    const struct joined_job *job = job_of(table, process);
    return job->ranks[process - job->first].host;
}

bool process_table_precedes(const struct process_table *table, int process, int other)
{
    struct process_name one = process_table_name(table, process);
    struct process_name two = process_table_name(table, other);
    return one.job_id != two.job_id ? one.job_id < two.job_id : one.rank < two.rank;
}

/* Changing. */

/* It gets the first gap that is wide enough. */
static struct joined_job *job_add(struct process_table *table, struct process_name name)
{
    int place = 0, first = table->own_count;
    for (; place < table->job_count && table->jobs[place]->first - first < name.job_size; place++)
        first = table->jobs[place]->first + table->jobs[place]->size;
    struct joined_job *job =
        memory_zeroed(1, sizeof *job + (size_t)name.job_size * sizeof *job->ranks);
    *job = (struct joined_job){.id = name.job_id, .first = first, .size = name.job_size};

    table->jobs =
        memory_resize(table->jobs, (size_t)table->job_count + 1, sizeof(struct joined_job *));
    for (int at = table->job_count++; at > place; at--)
        table->jobs[at] = table->jobs[at - 1];
    return table->jobs[place] = job;
}

static int host_with_key(struct process_table *table, uint64_t key)
{
    for (int host = 0; host < table->host_count; host++)
        if (table->host_keys[host] == key)
            return host;
    table->host_keys = memory_resize(table->host_keys, (size_t)table->host_count + 1, sizeof key);
    table->host_keys[table->host_count] = key;
    return table->host_count++;
}

int process_table_connect(struct process_table *table, struct process_name name, uint64_t host_key,
                          const char *job_name, enum kinship kinship)
{
    assert(name.job_id != table->own_id);
    struct joined_job *job = job_with_id(table, name.job_id);
    if (!job) {
        job = job_add(table, name);
        job->kinship = kinship;
        snprintf(job->name, sizeof job->name, "%.*s", JOB_NAME_BYTES - 1, job_name);
        text_make_printable(job->name);
    }
    assert(name.rank >= 0 && name.rank < job->size);
    if (!job->ranks[name.rank].is_connected) {
        job->ranks[name.rank] = (struct joined_rank){host_with_key(table, host_key), true};
        job->connected_count++;
        table->connected_count++;
    }
    return job->first + name.rank;
}

void process_table_disconnect(struct process_table *table, int process)
{
    struct joined_job *job = job_of(table, process);
    job->ranks[process - job->first].is_connected = false;
    job->connected_count--;
    table->connected_count--;
}

void process_table_prune(struct process_table *table, bool (*is_named)(int first, int count))
{
    int kept = 0;
    for (int at = 0; at < table->job_count; at++) {
        struct joined_job *job = table->jobs[at];
        if (job->connected_count > 0 || is_named(job->first, job->size))
            table->jobs[kept++] = job;
        else
            free(job);
    }
    table->job_count = kept;
}

/* Words. */

struct process_text joined_job_text(const char *name, enum kinship kinship)
{
    static const char *const adjectives[] = {"", "parent ", "child "};
    struct process_text text;
    snprintf(text.chars, sizeof text.chars, " of %sjob %s", adjectives[kinship], name);
    return text;
}

struct process_text process_table_text(const struct process_table *table, int process)
{
    const struct joined_job *job = table ? job_of(table, process) : NULL;
    struct process_text text;
    snprintf(text.chars, sizeof text.chars, "rank %d%.*s", job ? process - job->first : process,
             JOB_NAME_BYTES + 20, job ? joined_job_text(job->name, job->kinship).chars : "");
    return text;
}
