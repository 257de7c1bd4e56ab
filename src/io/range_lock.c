#include "io/range_lock.h"

#include "base/memory.h"
#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

/* Data sieving holds a range for about 100 microseconds, which is less than a sleep takes. */
#define YIELDING_NS (300 * MICROSECOND_NS)
#define LONGEST_PAUSE_NS (2 * MILLISECOND_NS)
#define PATIENCE_NS (10 * SECOND_NS)

/* These locks belong to the open file, so closing another descriptor does not drop them. */
static int control(const struct storage *storage, int command, struct flock *range)
{
    return TEMP_FAILURE_RETRY(fcntl(storage->descriptor, command, range)) < 0 ? errno : 0;
}

static struct flock range_of(short type, int64_t first, int64_t end)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = end - first};
}

static bool is_conflict(int failure)
{
    return failure == EAGAIN || failure == EACCES;
}

static void drop_all(const struct storage *storage)
{
    control(storage, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_whence = SEEK_SET});
}

bool range_locks_work(const struct storage *storage)
{
    struct flock unused = range_of(F_WRLCK, FILE_OFFSET_LIMIT, FILE_OFFSET_LIMIT + 1);
    int failure = control(storage, F_OFD_SETLK, &unused);
    drop_all(storage);
    return !failure || is_conflict(failure);
}

int range_lock(struct storage *storage, enum io_direction direction, int64_t first, int64_t end)
{
    pthread_mutex_lock(&storage->lock.mutex);
    struct flock range = range_of(direction == IO_READ ? F_RDLCK : F_WRLCK, first, end);
    return control(storage, F_OFD_SETLKW, &range) ? ENOLCK : 0;
}

/* The kernel names no process for Weir's locks, and none of them goes to the end of the file. */
static bool is_programs(const struct flock *held)
{
    return held->l_type != F_UNLCK && (held->l_pid >= 0 || held->l_len == 0);
}

/* Waits are by polling: one in the kernel would go on if the program took the range meanwhile. */
static void pause_for_holder(struct storage *storage, int64_t *since_ns)
{
    int64_t now_ns = clock_now_ns();
    *since_ns = *since_ns ? *since_ns : now_ns;
    int64_t waited_ns = now_ns - *since_ns;
    if (waited_ns > PATIENCE_NS && !storage->lock.has_told) {
        storage->lock.has_told = true;
        char *name = storage_printable_name(storage);
        notice("a write to \"%.200s\" is waiting for an fcntl() lock; /proc/locks lists them",
               name);
        free(name);
    }
    if (waited_ns < YIELDING_NS)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = MIN(waited_ns / 4, LONGEST_PAUSE_NS)}, NULL);
}

void range_guard(struct storage *storage, bool rewrites_gaps, int64_t first, int64_t end)
{
    pthread_mutex_lock(&storage->lock.mutex);
    /* A shared lock needs a descriptor that can read. */
    short type = rewrites_gaps || !storage->is_readable ? F_WRLCK : F_RDLCK;
    for (int64_t since_ns = 0;; pause_for_holder(storage, &since_ns)) {
        struct flock range = range_of(type, first, end);
        int failure = control(storage, F_OFD_SETLK, &range);
        if (!failure)
            return;
        if (!is_conflict(failure) || control(storage, F_OFD_GETLK, &range) || is_programs(&range))
            break;
    }
    storage->lock.is_unguarded = true;
}

void range_unlock(struct storage *storage)
{
    drop_all(storage);
    storage->lock.is_unguarded = false;
    pthread_mutex_unlock(&storage->lock.mutex);
}

/* Returns once each byte of the range has been seen free of data sieving, which cannot hold what
 * the program holds. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void outlast_sieving(struct storage *storage, int64_t first, int64_t end)
{
    for (int64_t since_ns = 0; first < end;) {
        struct flock held = range_of(F_RDLCK, first, end);
        if (control(storage, F_OFD_GETLK, &held) || held.l_type == F_UNLCK)
            return;
        if (is_programs(&held)) {
            outlast_sieving(storage, first, held.l_start);
            bool covers_rest = held.l_len == 0 || held.l_len >= end - held.l_start;
            first = covers_rest ? end : held.l_start + held.l_len;
        } else {
            pause_for_holder(storage, &since_ns);
        }
    }
}

/* False too if the file cannot be read, or has been cut short. */
static bool differs(struct storage *storage, int64_t position, const char *memory, size_t bytes)
{
    char present[16 << 10];
    for (size_t at = 0, got = sizeof present; at < bytes && got == sizeof present; at += got) {
        storage_move(storage, IO_READ, position + (int64_t)at, present,
                     MIN(bytes - at, sizeof present), &got);
        if (memcmp(present, memory + at, got) != 0)
            return true;
    }
    return false;
}

/* Sieving that began before the write may put the old bytes back. Any that begins later keeps what
 * it finds. */
int range_write(struct storage *storage, int64_t position, void *memory, size_t bytes,
                size_t *moved)
{
    for (;;) {
        int failure = storage_move(storage, IO_WRITE, position, memory, bytes, moved);
        if (failure || !storage->lock.is_unguarded) {
            storage_write_behind(storage, position, *moved);
            return failure;
        }
        outlast_sieving(storage, position, position + (int64_t)bytes);
        if (!differs(storage, position, memory, bytes))
            return 0;
    }
}
