#include "io/storage.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The prefixes by which MPICH's programs choose a driver, for file systems that POSIX reaches. */
static const char *without_prefix(const char *name)
{
    static const char prefixes[][8] = {
        "ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "beegfs:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return name + strlen(prefixes[i]);
    }
    return name;
}

void storage_init(struct storage *storage, const char *name)
{
    const char *path = without_prefix(name);
    char *folder = *path && *path != '/' ? getcwd(NULL, 0) : NULL;
    struct text absolute = {0};
    text_add(&absolute, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    *storage = (struct storage){.descriptor = -1,
                                .name = string_duplicate(name),
                                .path = absolute.chars,
                                .needs_locks = strncasecmp(name, "nfs:", strlen("nfs:")) == 0,
                                .lock.mutex = PTHREAD_MUTEX_INITIALIZER};
}

void storage_destroy(struct storage *storage)
{
    storage_close(storage);
    free(storage->name);
    free(storage->path);
}

static int failure_of(long result)
{
    return result < 0 ? errno : 0;
}

static bool is_local_system(uint32_t type)
{
    /* The kernel's headers lack the second row's numbers, or did: XFS, ZFS and bcachefs. */
    static const uint32_t types[] = {
        EXT4_SUPER_MAGIC,      BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC,
        OVERLAYFS_SUPER_MAGIC, 0x58465342,        0x2fc12fc1,       0xca451a4e};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i] == type)
            return true;
    }
    return false;
}

static int open_path(const char *path, int flags, mode_t permissions)
{
    return TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC, permissions));
}

int storage_open(struct storage *storage, int flags, mode_t permissions)
{
    /* Data sieving reads in order to write. The file's permissions may forbid that. */
    const char *path = without_prefix(storage->name);
    bool only_writes = (flags & O_ACCMODE) == O_WRONLY;
    storage->descriptor =
        open_path(path, only_writes ? (flags & ~O_ACCMODE) | O_RDWR : flags, permissions);
    storage->is_readable = storage->descriptor >= 0;
    if (only_writes && !storage->is_readable)
        storage->descriptor = open_path(path, flags, permissions);
    struct stat facts;
    if (storage->descriptor < 0 || fstat(storage->descriptor, &facts) != 0)
        return errno;
    struct statfs system;
    if (fstatfs(storage->descriptor, &system) == 0) {
        storage->needs_locks |= system.f_type == NFS_SUPER_MAGIC;
        storage->is_local = S_ISREG(facts.st_mode) && is_local_system((uint32_t)system.f_type);
    }
    return S_ISDIR(facts.st_mode) ? EISDIR : 0;
}

int storage_close(struct storage *storage)
{
    int failure = storage->descriptor < 0 ? 0 : failure_of(close(storage->descriptor));
    storage->descriptor = -1;
    return failure == EINTR ? 0 : failure;
}

int storage_delete(const struct storage *storage)
{
    return failure_of(unlink(storage->path));
}

int storage_sync(struct storage *storage)
{
    if (!atomic_exchange(&storage->dirty, false))
        return 0;
    int failure = failure_of(TEMP_FAILURE_RETRY(fdatasync(storage->descriptor)));
    return failure == EINVAL ? 0 : failure; /* a device such as /dev/null has nothing to sync */
}

int storage_size(const struct storage *storage, int64_t *size)
{
    /* Unlike fstat(), this makes an NFS client ask the server. */
    *size = lseek(storage->descriptor, 0, SEEK_END);
    return failure_of(*size);
}

int storage_resize(struct storage *storage, int64_t size)
{
    storage->dirty = true;
    storage->behind.start = storage->behind.end = MIN(storage->behind.end, size);
    return failure_of(TEMP_FAILURE_RETRY(ftruncate(storage->descriptor, size)));
}

static int reserve_range(const struct storage *storage, int64_t start, int64_t end)
{
    int failure = end > start ? EINTR : 0;
    while (failure == EINTR)
        failure = posix_fallocate(storage->descriptor, start, end - start);
    return failure;
}

int storage_reserve(struct storage *storage, int64_t size)
{
    storage->dirty = true;
    int failure = reserve_range(storage, 0, size);
    if (failure != EBADF)
        return failure;
    /* A file system that cannot reserve, such as NFS 3, has the C library read what is there and
     * fill the rest. If the file cannot be read, its holes stay. */
    int64_t present;
    failure = storage_size(storage, &present);
    return failure ? failure : reserve_range(storage, present, size);
}

int storage_move(struct storage *storage, enum io_direction direction, int64_t offset, void *memory,
                 size_t bytes, size_t *moved)
{
    if (direction == IO_WRITE)
        atomic_store_explicit(&storage->dirty, true, memory_order_relaxed);
    for (*moved = 0; *moved < bytes;) {
        char *next = (char *)memory + *moved;
        int64_t at = offset + (int64_t)*moved;
        ssize_t result = direction == IO_READ
                             ? pread(storage->descriptor, next, bytes - *moved, at)
                             : pwrite(storage->descriptor, next, bytes - *moved, at);
        if (result > 0)
            *moved += (size_t)result;
        else if (result == 0)
            return direction == IO_READ ? 0 : ENOSPC;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

void storage_write_behind(struct storage *storage, int64_t offset, size_t bytes)
{
    struct write_behind *run = &storage->behind;
    int64_t end = offset + (int64_t)bytes;
    if (!run->is_wanted || offset < run->end)
        return;
    if (offset > run->end)
        run->start = offset;
    run->end = end;
    /* The last page may be written again by the next call. */
    int64_t whole_end = end - end % PAGE_BYTES;
    if (whole_end - run->start < WRITE_BEHIND_BYTES - PAGE_BYTES)
        return;
    /* Only a start: a failure is left for the sync to report. */
    sync_file_range(storage->descriptor, run->start, whole_end - run->start, SYNC_FILE_RANGE_WRITE);
    run->start = whole_end;
}

char *storage_printable_name(const struct storage *storage)
{
    char *name = string_duplicate(storage->name);
    text_make_printable(name);
    return name;
}

static const struct cause {
    int failure;
    enum error class;
    char remedy[56];
} causes[] = {
    {ENOENT, ERR_NO_SUCH_FILE, ""},
    {EEXIST, ERR_FILE_EXISTS, "; MPI_MODE_EXCL asks for a new file"},
    {EACCES, ERR_ACCESS, ""},
    {EPERM, ERR_ACCESS, ""},
    {EROFS, ERR_READ_ONLY, ""},
    {ENOSPC, ERR_NO_SPACE, "; free some space, or use another disk"},
    {EFBIG, ERR_NO_SPACE, "; check `ulimit -f` and the file system's limit"},
    {EDQUOT, ERR_QUOTA, ""},
    {ENAMETOOLONG, ERR_BAD_FILE, ""},
    {ENOTDIR, ERR_BAD_FILE, ""},
    {EISDIR, ERR_BAD_FILE, ""},
    {ELOOP, ERR_BAD_FILE, ""},
    {EBUSY, ERR_FILE_IN_USE, ""},
    {ETXTBSY, ERR_FILE_IN_USE, ""},
    {ENOMEM, ERR_NO_MEM, ""},
    {EMFILE, ERR_IO, "; close some files, or raise `ulimit -n`"},
    {ENOLCK, ERR_IO, "; atomic mode and NFS need a mount with file locks"},
    {0, ERR_IO, ""},
};

enum error storage_error(const struct storage *storage, int failure, const char *action)
{
    if (failure == 0)
        return OK;
    const struct cause *cause = causes;
    while (cause->failure != failure && cause->failure != 0)
        cause++;
    char *name = storage_printable_name(storage);
    error_set(cause->class, "could not %s \"%.200s\": %s%s", action, name, strerror(failure),
              cause->remedy);
    free(name);
    return cause->class;
}
