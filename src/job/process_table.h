/* Every process that this one knows of. The library's `int process` is an index into this table,
 * and means nothing to another job: between jobs, a process goes by its job's id and its rank.
 *
 * The own job comes first, so that index and rank are equal, and takes no memory here. Each job
 * that has been joined has a block of indices, one for each of its ranks, though only some of those
 * may be connected. A block goes to another job once nothing names its processes. */
#ifndef JOB_PROCESS_TABLE_H
#define JOB_PROCESS_TABLE_H

#include "base/common.h"

enum { PROCESS_UNKNOWN = -1, JOB_NAME_BYTES = 64 };

struct process_name {
    uint64_t job_id; /* never 0 */
    int32_t rank, job_size;
};

/* What another job is to this one. */
enum kinship { KINSHIP_NONE, KINSHIP_PARENT, KINSHIP_CHILD };

struct joined_job {
    uint64_t id;
    int first, size;
    int connected_count;
    enum kinship kinship;
    char name[JOB_NAME_BYTES];
    struct joined_rank {
        int host;
        bool is_connected;
    } ranks[];
};

/* Changing it needs the library's lock. `own_hosts` and `own_count` never change, so any thread may
 * read them. */
struct process_table {
    const int *own_hosts; /* by rank */
    int own_count;
    int host_count;

    /* The rest is set by process_table_open(), and changes as jobs are joined. */
    uint64_t own_id;
    uint64_t *host_keys;      /* by host; the own job's come first */
    struct joined_job **jobs; /* in the order of their blocks */
    int job_count;
    int connected_count; /* of other jobs' processes */
};

/* `hosts` is not copied. */
struct process_table process_table_of_job(int size, const int *hosts, int host_count);
void process_table_destroy(struct process_table *table);

/* Call once, before adding any process. It takes over the keys of the own job's hosts. */
void process_table_open(struct process_table *table, uint64_t own_id, uint64_t *host_keys);

/* Finds or adds a process of another job, and marks it as connected. Processes with the same
 * `host_key` share a host. The first to be added gives its job's name and kinship. */
int process_table_connect(struct process_table *table, struct process_name name, uint64_t host_key,
                          const char *job_name, enum kinship kinship);
void process_table_disconnect(struct process_table *table, int process);

/* Frees the blocks of jobs that have no connected process, unless `is_named` says otherwise. */
void process_table_prune(struct process_table *table, bool (*is_named)(int first, int count));

/* One more than the highest index that is the own job's, or lies in the block of a connected one.
 */
int process_table_end(const struct process_table *table);

/* NULL for the own job, and for an index or id that no job has. */
const struct joined_job *process_table_job_of(const struct process_table *table, int process);
const struct joined_job *process_table_find_job(const struct process_table *table, uint64_t id);

/* Whether the index is that of a rank of the own job, or of a connected process. */
bool process_table_reaches(const struct process_table *table, int process);

/* PROCESS_UNKNOWN unless the table reaches that process. */
int process_table_find(const struct process_table *table, struct process_name name);

struct process_name process_table_name(const struct process_table *table, int process);
int process_table_host(const struct process_table *table, int process);

/* An order on which all jobs agree. */
bool process_table_precedes(const struct process_table *table, int process, int other);

/* "rank 3", "rank 0 of child job 4711"; and for a job, the part from " of" on. No table stands for
 * one with no other job. */
struct process_text {
    char chars[JOB_NAME_BYTES + 40];
};
struct process_text process_table_text(const struct process_table *table, int process);
struct process_text joined_job_text(const char *name, enum kinship kinship);

#endif
