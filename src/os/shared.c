#include "os/shared.h"

#include "base/text.h"
#include "os/isolation.h"
#include "os/memcheck.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum error shared_file_map(int descriptor, size_t offset, size_t bytes, void **memory)
{
    *memory =
        mmap(NULL, MAX(bytes, 1), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    if (*memory != MAP_FAILED)
        return OK;
    *memory = NULL;
    return error_set(ERR_NO_MEM, "cannot map %s of shared memory: %s; check `ulimit -v`",
                     size_text(bytes).chars, strerror(errno));
}

enum error shared_file_resize(int descriptor, size_t bytes)
{
    /* Past this limit ftruncate() raises SIGXFSZ, which would kill the rank without a word. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return error_set(ERR_NO_MEM, "%s of shared memory is over `ulimit -f`; raise that limit",
                         size_text(bytes).chars);
    if (ftruncate(descriptor, (off_t)bytes) != 0)
        return error_set(ERR_NO_MEM, "cannot make %s of shared memory: %s", size_text(bytes).chars,
                         strerror(errno));
    return OK;
}

enum error shared_file_create(const char *label, int *descriptor)
{
    *descriptor = memfd_create(label, MFD_CLOEXEC);
    if (*descriptor < 0)
        return error_set(ERR_NO_MEM, "cannot make shared memory: %s; check `ulimit -n`",
                         strerror(errno));
    fchmod(*descriptor, S_IRUSR | S_IWUSR);
    return OK;
}

enum error shared_create(const char *label, size_t bytes, struct shared_name *name, void **memory)
{
    int descriptor;
    enum error error = shared_file_create(label, &descriptor);
    if (error)
        return error;
    error = shared_file_resize(descriptor, bytes);
    if (error == OK)
        error = shared_file_map(descriptor, 0, bytes, memory);
    if (error == OK)
        *name =
            (struct shared_name){.pid = isolation_id(), .descriptor = descriptor, .bytes = bytes};
    else
        close(descriptor);
    return error;
}

int shared_open_descriptor(int pid, int descriptor, int flags)
{
    return isolation_open(pid, descriptor, flags);
}

enum error shared_attach_at(const struct shared_name *name, size_t offset, void **memory)
{
    int descriptor = shared_open_descriptor(name->pid, name->descriptor, O_RDWR);
    if (descriptor < 0)
        return error_set(
            ERR_OTHER,
            "cannot open the shared memory of process %d: %s; the ranks of a host need /proc, "
            "room under `ulimit -n`, and in containers the host's network namespace and the "
            "launcher's variables",
            name->pid, strerror(errno));
    enum error error = shared_file_map(descriptor, offset, name->bytes, memory);
    close(descriptor);
    return error;
}

enum error shared_attach(const struct shared_name *name, void **memory)
{
    return shared_attach_at(name, 0, memory);
}

void shared_withdraw(const struct shared_name *name)
{
    close(name->descriptor);
}

void shared_forget_pages(void *memory, size_t bytes)
{
    size_t skipped = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise((char *)memory - skipped, skipped + bytes, MADV_DONTNEED);
}

void shared_detach(void *memory, size_t bytes)
{
    memcheck_track(memory, MAX(bytes, 1));
    munmap(memory, MAX(bytes, 1));
}
