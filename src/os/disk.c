#include "os/disk.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

struct file {
    struct disk disk;
    int descriptor;
    uint64_t bytes;
};

static struct file *file_of(struct disk *disk)
{
    return CONTAINER_OF(disk, struct file, disk);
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
    return "/tmp";
}

static int create(struct file *file)
{
    if (!file->disk.folder)
        file->disk.folder = choose_folder();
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

static int file_resize(struct disk *disk, uint64_t bytes)
{
    struct file *file = file_of(disk);
    int error = file->descriptor < 0 ? create(file) : 0;
    if (error)
        return error;

    /* Growing past this limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return EFBIG;

    if (bytes > file->bytes)
        error = posix_fallocate(file->descriptor, (off_t)file->bytes, (off_t)(bytes - file->bytes));
    if (!error)
        file->bytes = bytes;
    /* Also after a failure, which may have taken the last of the disk. */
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
    return transfer(disk, true, offset, (char *)from, bytes);
}

static void file_close(struct disk *disk)
{
    struct file *file = file_of(disk);
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file);
}

struct disk *disk_open(const char *folder)
{
    struct file *file = memory_allocate(sizeof *file);
    *file = (struct file){{file_resize, file_read, file_write, file_close, folder}, -1, 0};
    return &file->disk;
}
