/* Preloaded into a program, makes one of its allocations fail: the one whose number, counted from
 * 1, is in WEIR_TEST_FAILING_ALLOCATION. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *old, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

static long countdown;

__attribute__((constructor)) static void read_number(void)
{
    const char *number = getenv("WEIR_TEST_FAILING_ALLOCATION");
    countdown = number ? strtol(number, NULL, 10) : 0;
}

static bool fails(void)
{
    static const char note[] = "an allocation failed\n";
    if (--countdown != 0 || write(STDOUT_FILENO, note, sizeof note - 1) < 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t bytes)
{
    return fails() ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return fails() ? NULL : __libc_calloc(count, bytes);
}

void *realloc(void *old, size_t bytes)
{
    return fails() ? NULL : __libc_realloc(old, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return fails() ? NULL : __libc_memalign(alignment, bytes);
}

int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    *memory = aligned_alloc(alignment, bytes);
    return *memory ? 0 : ENOMEM;
}

void *mmap(void *address, size_t bytes, int access, int flags, int descriptor, off_t offset)
{
    return fails() ? MAP_FAILED
                   : (void *)syscall(SYS_mmap, address, bytes, access, flags, descriptor, offset);
}
