#include "os/python.h"

#include "os/library_names.h"

#include <dlfcn.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TURN_PATIENCE_MS = 200, CHILD_STACK_BYTES = 64 * KIB };

static struct {
    int (*is_initialized)(void);
    int (*add_pending_call)(int (*function)(void *), void *argument);
    void *(*import)(const char *name);
    void *(*call_method)(void *object, const char *name, const char *format, ...);
    void (*release)(void *object);
    void (*clear_error)(void);
} python;

/* faulthandler offers its dump only as a signal handler. So one is registered, and at once taken
 * off its signal again, to be called as a function. */
struct dumper {
    int signal;
    void (*_Atomic handler)(int signal);
};

static struct dumper one_thread, all_threads;
static int file = -1; /* which both write */
static struct stat file_identity;
static atomic_flag file_is_taken = ATOMIC_FLAG_INIT;

static void borrow_handler(void *module, struct dumper *dumper, int signal)
{
    struct sigaction before, borrowed;
    if (sigaction(signal, NULL, &before) != 0 || before.sa_handler != SIG_DFL)
        return;
    void *result =
        python.call_method(module, "register", "iii", signal, file, dumper == &all_threads);
    sigaction(signal, &before, &borrowed);
    python.release(result);
    python.clear_error();
    dumper->signal = signal;
    dumper->handler = result ? borrowed.sa_handler : NULL;
}

static int borrow_handlers(void *unused)
{
    (void)unused;
    void *module = python.import("faulthandler");
    if (module) {
        borrow_handler(module, &one_thread, SIGRTMAX - 2);
        borrow_handler(module, &all_threads, SIGRTMAX - 3);
    }
    python.release(module);
    python.clear_error();
    return 0;
}

static bool find(void *function, const char *name)
{
    return (*(void **)function = dlsym(RTLD_DEFAULT, name));
}

bool python_attach(void)
{
    if (file >= 0)
        return true;
    if (!find(&python.is_initialized, "Py_IsInitialized") ||
        !find(&python.add_pending_call, "Py_AddPendingCall") ||
        !find(&python.import, "PyImport_ImportModule") ||
        !find(&python.call_method, "PyObject_CallMethod") || !find(&python.release, "Py_DecRef") ||
        !find(&python.clear_error, "PyErr_Clear")) {
        dlerror(); /* which the program would take for its own */
        return false;
    }
    if (!python.is_initialized() || (file = memfd_create("weir-python", MFD_CLOEXEC)) < 0)
        return false;
    fstat(file, &file_identity);
    python.add_pending_call(borrow_handlers, NULL); /* runs before the script's next line */
    return true;
}

/* Dumping. */

static int call_handler(void *state)
{
    struct dumper *dumper = state;
    dumper->handler(dumper->signal);
    return 0;
}

static int call_handler_as_child(void *dumper)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = _exit}, NULL);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = _exit}, NULL);
    return call_handler(dumper);
}

/* Another thread's frames may be half written. A child that shares this memory reads them, so that
 * a fault ends only the child. It has no exit signal, which keeps it from the program's sight. */
static int call_handler_apart(void *dumper)
{
    static _Alignas(16) char stack[CHILD_STACK_BYTES];
    pid_t child =
        clone(call_handler_as_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK, dumper);
    return child > 0 ? waitpid(child, NULL, __WALL) : -1;
}

/* The program may have closed the descriptor, and opened a file of its own. */
static bool file_is_ours(void)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_dev == file_identity.st_dev &&
           status.st_ino == file_identity.st_ino;
}

static bool dump_with(struct dumper *dumper, int (*call)(void *), char *dump, size_t dump_bytes)
{
    if (!dumper->handler || !python.is_initialized() || !file_is_ours())
        return false;
    for (int waited_ms = 0; atomic_flag_test_and_set(&file_is_taken); waited_ms++) {
        if (waited_ms == TURN_PATIENCE_MS) /* a signal may have interrupted the holder */
            return false;
        poll(NULL, 0, 1);
    }
    lseek(file, 0, SEEK_SET);
    call(dumper);
    size_t written = (size_t)lseek(file, 0, SEEK_CUR);
    ssize_t got = pread(file, dump, MIN(written, dump_bytes - 1), 0);
    atomic_flag_clear(&file_is_taken);
    dump[MAX(got, 0)] = '\0';
    return got > 0;
}

bool python_dump_thread(char *dump, size_t dump_bytes)
{
    return dump_with(&one_thread, call_handler, dump, dump_bytes);
}

bool python_dump_all_threads(char *dump, size_t dump_bytes)
{
    return dump_with(&all_threads, call_handler_apart, dump, dump_bytes);
}

/* Reading a dump, which has for each thread:
 *
 *     Thread 0x00007f0a1c2d3740 (most recent call first):
 *       File "/home/solver.py", line 15 in step
 */

/* The number is a pthread_t: the address of a structure of a few KiB. */
const char *python_find_thread(const char *dump, uintptr_t within_handle)
{
    for (const char *at = dump; (at = strstr(at, "hread 0x")); at++)
        if (within_handle - strtoull(at + strlen("hread "), NULL, 16) < 4 * KIB)
            return at;
    return NULL;
}

static char *write_utf8(char *to, unsigned long code)
{
    int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *to++ = (char)(following ? 0xff80U >> following | code >> 6 * following : code);
    while (following-- > 0)
        *to++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return to;
}

/* All but ASCII is written as \xe9, \u4e2d or \U0001f600. */
static void unescape(const char *from, const char *end, char *to, size_t to_bytes)
{
    for (const char *last = to + to_bytes - sizeof "four"; from < end && to <= last;) {
        int digits = *from != '\\'    ? 0
                     : from[1] == 'x' ? 2
                     : from[1] == 'u' ? 4
                                      : 8 * (from[1] == 'U');
        if (!digits || from + 2 + digits > end) {
            *to++ = *from++;
            continue;
        }
        char number[9] = "";
        memcpy(number, from + 2, (size_t)digits);
        to = write_utf8(to, strtoul(number, NULL, 16));
        from += 2 + digits;
    }
    *to = '\0';
}

bool python_next_frame(const char **dump, struct python_frame *frame)
{
    const char *start = strchr(*dump, '\n');
    const char *path = start ? text_after(start + 1, "  File \"") : NULL;
    const char *end = path ? strchr(path, '\n') : NULL;
    const char *line = end ? memmem(path, (size_t)(end - path), "\", line ", 8) : NULL;
    const char *function = line ? memmem(line, (size_t)(end - line), " in ", 4) : NULL;
    if (!function)
        return false;
    unescape(path, line, frame->file, sizeof frame->file);
    unescape(function + 4, end, frame->function, sizeof frame->function);
    frame->line = (unsigned)strtoul(line + 8, NULL, 10);
    *dump = end;
    return true;
}
