#include "os/disk.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "os/memcheck.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#define GREATEST_RESERVE_BYTES (2 * GIB)
enum { RESERVE_DIVISOR = 10, RIVAL_LIMIT = 1024, LEAST_STEP_BYTES = 16 * KIB };

struct disk_file {
    struct disk disk;
    int descriptor;
    uint64_t bytes;
};

static struct disk_file *file_of(struct disk *disk)
{
    return CONTAINER_OF(disk, struct disk_file, disk);
}

static bool is_real_disk(const char *folder)
{
    struct statfs about;
    return folder && access(folder, W_OK | X_OK) == 0 && statfs(folder, &about) == 0 &&
           about.f_type != TMPFS_MAGIC && about.f_type != RAMFS_MAGIC;
}

static const char *choose_folder(void)
{
    const char *folders[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "."};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (is_real_disk(folders[i]))
            return folders[i];
    return NULL;
}

static int create(struct disk_file *file)
{
    if (!file->disk.folder)
        file->disk.folder = choose_folder();
    if (!file->disk.folder)
        return DISK_ONLY_MEMORY;
    file->descriptor = open(file->disk.folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file->descriptor < 0 && errno == EOPNOTSUPP) { /* network file systems */
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/weir-spill-XXXXXX", file->disk.folder);
        file->descriptor = mkostemp(path, O_CLOEXEC);
        if (file->descriptor >= 0)
            unlink(path);
    }
    return file->descriptor < 0 ? errno : 0;
}

/* What is free beyond the reserve; negative if some of that has gone. */
static int measure_surplus(const struct disk_file *file, int64_t *bytes)
{
    struct statvfs about;
    if (fstatvfs(file->descriptor, &about) != 0)
        return errno;
    uint64_t size = (uint64_t)about.f_blocks * about.f_frsize;
    uint64_t reserve = MIN(size / RESERVE_DIVISOR, GREATEST_RESERVE_BYTES);
    uint64_t available = MIN((uint64_t)about.f_bavail * about.f_frsize, INT64_MAX);
    /* Some file systems, such as ramfs, state no size. */
    *bytes = size ? (int64_t)available - (int64_t)reserve : INT64_MAX;
    return 0;
}

/* Other ranks may be growing too, unseen. So each step takes only a small part of the surplus, and
 * is followed by another look: together they can pass into the reserve only slightly, and whoever
 * sees that gives its part back. A lock would let one stopped rank hold up the others. */
static int grow(const struct disk_file *file, uint64_t bytes)
{
    for (uint64_t at = file->bytes, step;; at += step) {
        int64_t surplus = 0;
        int error = measure_surplus(file, &surplus);
        if (error)
            return error;
        if (surplus < 0 || (uint64_t)surplus < bytes - at)
            return DISK_AT_RESERVE;
        if (at == bytes)
            return 0;
        step = MIN(round_up((uint64_t)surplus / RIVAL_LIMIT + 1, LEAST_STEP_BYTES), bytes - at);
        error = posix_fallocate(file->descriptor, (off_t)at, (off_t)step);
        if (error == EINTR)
            step = 0;
        else if (error)
            return error;
    }
}

static int file_resize(struct disk *disk, uint64_t bytes)
{
    struct disk_file *file = file_of(disk);
    int error = file->descriptor < 0 ? create(file) : 0;
    if (error)
        return error;

    /* Growing past this limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return EFBIG;

    if (bytes > file->bytes)
        error = grow(file, bytes);
    if (!error)
        file->bytes = bytes;
    /* Also after a failure, which may have taken part of the room. */
    if ((error || bytes == 0) && ftruncate(file->descriptor, (off_t)file->bytes) != 0)
        return errno;
    return error;
}

static int transfer(struct disk *disk, bool writing, uint64_t offset, char *memory, size_t bytes)
{
    int descriptor = file_of(disk)->descriptor;
    for (size_t done = 0; done < bytes;) {
        off_t at = (off_t)(offset + done);
        ssize_t moved = writing ? pwrite(descriptor, memory + done, bytes - done, at)
                                : pread(descriptor, memory + done, bytes - done, at);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EINTR)
            return moved == 0 ? EIO : errno;
    }
    return 0;
}

static int file_read(struct disk *disk, uint64_t offset, void *to, size_t bytes)
{
    return transfer(disk, false, offset, to, bytes);
}

static int file_write(struct disk *disk, uint64_t offset, const void *from, size_t bytes)
{
    memcheck_mute();
    int error = transfer(disk, true, offset, (char *)from, bytes);
    memcheck_unmute();
    return error;
}

static void file_close(struct disk *disk)
{
    struct disk_file *file = file_of(disk);
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file);
}

enum error disk_settle_folder(const char **folder)
{
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/.", *folder);
    bool is_usable = access(inside, W_OK | X_OK) == 0;
    const char *settled = is_usable && **folder != '/' ? realpath(*folder, NULL) : *folder;
    if (is_usable && settled) {
        *folder = settled;
        return OK;
    }
    int failure = errno;
    snprintf(inside, sizeof inside, "%s", *folder);
    text_make_printable(inside);
    return error_set(
        ERR_OTHER,
        "cannot write in the spill folder %.200s: %s; make it on every host, or change "
        "WEIR_SPILL_FOLDER",
        inside, strerror(failure));
}

void disk_check(const struct disk *disk, int error)
{
    if (error)
        fatal("the spill file in %s failed: %s; set WEIR_SPILL_FOLDER to a sound disk",
              disk->folder, strerror(error));
}

struct disk *disk_open(const char *folder)
{
    struct disk_file *file = memory_allocate(sizeof *file);
    *file = (struct disk_file){{file_resize, file_read, file_write, file_close, folder}, -1, 0};
    return &file->disk;
}
