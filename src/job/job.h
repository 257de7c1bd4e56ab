/* Who this process is, who shares its host, and the launcher's key exchange. */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include "base/error.h"
#include "job/attendance.h"
#include "job/process_table.h"

struct job {
    int rank, size;
    int appnum;     /* which of the launcher's programs this is */
    int host_count; /* hosts are numbered in the order of their lowest ranks */
    int host;
    int host_rank, host_size;  /* among the processes of this host, in rank order */
    int host_leader;           /* the process that makes the memory that this host shares */
    bool is_open;              /* this start; see job_enter() */
    char name[JOB_NAME_BYTES]; /* the same in every rank; what `weir ps` takes as JOB */
    bool has_other_launcher;   /* than Weir's mpiexec, or none */
    int launcher_pid;          /* of its process on this host; 0 if that is unknown */
    struct process_table processes;
    void (*on_abort)(int status); /* may be set; it must be safe in a signal handler */
};

extern struct job job;

/* Joins the launcher's job, or makes a job of one, and configures fatal(). It waits for no other
 * process, and gives the rank, the size and the name. It does nothing while this process is in the
 * job already.
 *
 * A start is closed, and collective over the job, unless the first rank to enter wants it open and
 * the launcher can do that, as only Weir's mpiexec can. In an open start, that rank is the host's
 * leader, and the others join it at any time or never. */
enum error job_enter(bool wants_open_start);

/* Enters if need be, finds the hosts, and makes the table of processes. Finding the hosts may be
 * collective, and is done once. A stop drops the table, and leaves the keys free for reuse. */
enum error job_start(void);
void job_stop(void);

/* Both tell the launcher that this rank may end in good order. After the first, it may also enter
 * again. */
void job_leave(void);
void job_finish(void);

/* Whether no rank may enter again before all of its host have left. A PMIx server drops a client
 * from any fence during which it disconnects. */
bool job_needs_joint_leave(void);

/* In a closed start, job_fence(). In an open one it waits only for the leader, so only the leader's
 * keys may be got. */
void job_meet(void);

/* These two are for an open start. Both ask the launcher. It ends the job if one of the ranks that
 * are needed, `count` from `first`, has exited without joining, or later does. */
struct attendance job_attendance(void);
void job_need(int first, int count);

/* Ends every rank, and makes the launcher exit with `status`. Works before job_start() too. */
_Noreturn void job_abort(int status);

/* If set, job_abort() calls it before it tells the launcher. */
extern void (*job_on_abort)(void);

/* Reads this process's. */
struct host_identity job_host_identity(void);

/* How many ranks the launcher has room for; 0 if it does not say. */
int job_launcher_slot_count(void);

/* Has another's launcher start a job, and returns once it has agreed to. */
struct launch_request;
enum error job_launch(const struct launch_request *request);

/* What that was given as the port, in the job that it started. Valid until the next call here. */
const char *job_parent_port(void);

/* Only a process of this job has a rank on its host. */
int job_host_of(int process);
int job_host_rank_of(int process);

/* The process that has `host_rank` on `host`, and how many that host has. */
int job_process_at(int host, int host_rank);
int job_host_size(int host);

/* All of that, from the first job_start() on. */
const struct job_layout *job_layout(void);

/* What a process puts before the collective job_fence(), any process may get at any time after it.
 * Values are bytes, and the reader knows their length. A process puts a key once for each start;
 * keys have up to 30 letters, digits and underscores, and begin with a letter; job_* are taken.
 * Losing the launcher is fatal. */
void job_put(const char *key, const void *value, size_t bytes);
void job_fence(void);
void job_get(int process, const char *key, void *value, size_t bytes);

#endif
