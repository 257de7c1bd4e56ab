/* All that the engine needs of the world. msg/process.c gives it the real one; the simulator runs
 * many engines in one process, on a world of its own. */
#ifndef MSG_CORE_PLATFORM_H
#define MSG_CORE_PLATFORM_H

#include "job/process_table.h"
#include "link/link.h"
#include "os/disk.h"
#include "os/settings.h"
#include "os/stack_names.h"
#include "os/work.h"
#include "watch/profile.h"

/* There is a NOTICE_SPILL for each of so many sizes. */
enum notice {
    NOTICE_SPILL_FAILED,
    NOTICE_GUESS_LIMIT,
    NOTICE_SUSPECTED,
    NOTICE_JOB_LOST,
    NOTICE_SPILL
};
enum { NOTICE_SPILL_LEVELS = 16 };

struct analysis;

struct platform {
    int process, process_count;
    struct link *local, *remote; /* `remote` is NULL in a lone job on one host */
    struct disk *disk;
    size_t spill_block_bytes;
    _Atomic uint64_t *guessed_bytes; /* of disk, by all the ranks of the host */
    bool threaded;                   /* other threads may call the engine while one waits */
    bool oversubscribed;             /* as of the latest housekeep() */
    bool settled; /* `oversubscribed` is final, so housekeep() need not run at every tick */

    bool (*is_local)(struct platform *platform, int process);
    int64_t (*now_ns)(struct platform *platform);
    int64_t (*processor_time_ns)(struct platform *platform);

    /* Lets other threads into the engine, and with `yield`, other processes onto the processor. */
    void (*give_way)(struct platform *platform, bool yield);

    /* Whether a rank that yields would wait long for its next turn: see msg_count_parked(). */
    bool (*many_are_parked)(struct platform *platform);

    /* The doorbell. Every arm() is ended by one disarm(), with at most one sleep() between. */
    uint32_t (*arm)(struct platform *platform);
    void (*sleep)(struct platform *platform, uint32_t ticket, int64_t timeout_ns);
    void (*disarm)(struct platform *platform);
    void (*wake)(struct platform *platform, int process);

    /* The byte that a process of this host has for its send with that id, shared by the host and 0
     * at first; NULL for ids past the last. See msg/protocol/claim.h. */
    _Atomic uint8_t *(*send_claim)(struct platform *platform, int process, uint32_t id);

    /* Has a thread make progress; see msg/background.h. Called only once that is allowed. */
    void (*rouse_background)(struct platform *platform);

    /* Runs every few milliseconds while the rank is in MPI. */
    void (*housekeep)(struct platform *platform, int64_t now_ns);

    /* The program's threads, as in os/threads.h. Called only if `threaded`. */
    int (*thread_count)(void);
    enum thread_activity (*thread_activity)(struct thread_set ignored);

    /* As in os/work.h. All three are NULL if the program's work cannot be measured. */
    void (*note_poll)(int64_t now_ns, int64_t period_ns);
    int64_t (*polls_without_work_ns)(int64_t since_ns);
    struct work_survey (*survey_threads)(struct thread_set waiting, int64_t now_ns);

    /* As in os/stack.h and os/stack_names.h. */
    void (*take_stack)(const void *site, const char *callee, struct stack *stack);
    void (*name_stack)(const struct stack *stack, struct named_stack *named);

    /* True for the first rank of a host to ask. */
    bool (*claim_notice)(struct platform *platform, enum notice notice);
    void (*print)(struct platform *platform, const char *text);
    void (*end_job)(struct platform *platform, int status);

    /* How many processes have exited without ever starting MPI. May be NULL. */
    int (*gone_count)(struct platform *platform);

    /* Zeros until this process first meets another job; see msg/joined.h. From then on, some
     * indices below `process_count` may be vacant. hold_group() is told as each context opens and
     * goes. */
    const struct process_table *processes;
    void (*hold_group)(const struct rank_map *group, int change);
    bool (*on_parting)(int process, const struct packet *packet);
    int joined_neighbour_count, joined_processor_count; /* on this host */

    /* For tools. These may be NULL. conclude() may move packets. */
    struct rank_status *status;
    void (*conclude)(enum ending_kind kind, const char *text);
    bool (*on_note)(int process, const void *note, size_t bytes);

    /* For --check; NULL without it. */
    bool (*on_check)(int process, struct packet_view view);
    void (*on_held)(const struct analysis *analysis, bool is_proven);
};

static inline bool platform_is_joined(const struct platform *platform)
{
    return platform->processes && platform->processes->connected_count > 0;
}

/* How many processes the own job has. */
static inline int platform_own_count(const struct platform *platform)
{
    return platform->processes ? platform->processes->own_count : platform->process_count;
}

static inline bool platform_reaches(const struct platform *platform, int process)
{
    return !platform->processes || process_table_reaches(platform->processes, process);
}

static inline struct process_text platform_name(const struct platform *platform, int process)
{
    return process_table_text(platform->processes, process);
}

static inline int64_t platform_now_ns(struct platform *platform)
{
    return platform->now_ns(platform);
}

#endif
