#include "os/isolation.h"

#include "os/library_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_ALIAS = 1 << 22 }; /* see pid_max in proc(5) */
enum { ALIAS_ATTEMPTS = 8 };

static struct isolation_bridge bridge;
static bool is_bridged;
static int alias, listener;

static uint64_t namespace_number(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

struct isolation isolation_read(void)
{
    return (struct isolation){namespace_number("/proc/self/ns/pid"),
                              namespace_number("/proc/self/ns/user"), geteuid(),
                              prctl(PR_GET_DUMPABLE) != 1};
}

bool isolation_permits(const struct isolation *one, const struct isolation *other)
{
    return !one->is_hidden && memcmp(one, other, sizeof *one) == 0;
}

static int own_descriptor(int owner, int number)
{
    (void)owner;
    return fcntl(number, F_DUPFD_CLOEXEC, 0);
}

static void *serve(void *unused)
{
    struct pollfd event = {listener, POLLIN, 0};
    while (poll(&event, 1, -1) < 0 || event.revents == POLLIN)
        descriptor_socket_serve(listener, &bridge.ticket, own_descriptor);
    return unused;
}

enum error isolation_bridge(const struct isolation_bridge *new_bridge)
{
    bridge = *new_bridge;
    is_bridged = true;
    if (!bridge.serves)
        return OK;
    listener = -1;
    for (int attempt = 0; listener < 0 && attempt < ALIAS_ATTEMPTS; attempt++) {
        if (bridge.has_other_numbers)
            alias = (int)(descriptor_ticket_draw().name >> (64 - ISOLATION_ID_BITS)) | FIRST_ALIAS;
        listener = descriptor_socket_open(&bridge.ticket, isolation_id());
    }
    if (listener < 0)
        return error_set(ERR_OTHER, "cannot open a socket for the host's other ranks: %m");

    pthread_t thread;
    int failure = library_thread_start(&thread, "weir-bridge", serve, NULL);
    if (failure)
        return error_set(ERR_OTHER, "cannot start a thread: %s", strerror(failure));
    pthread_detach(thread);
    return OK;
}

int isolation_id(void)
{
    return alias ? alias : getpid();
}

bool isolation_is_number(int id)
{
    return !alias && id < FIRST_ALIAS;
}

int isolation_open(int id, int descriptor, int flags)
{
    char path[64];
    bool is_own = id == isolation_id();
    if (is_own)
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    else
        snprintf(path, sizeof path, "/proc/%d/fd/%d", id, descriptor);
    errno = EACCES;
    int file = is_own || isolation_is_number(id) ? open(path, flags | O_CLOEXEC) : -1;
    /* With hidepid, a process that is closed to us seems not to be there. */
    if (file >= 0 || is_own || !is_bridged || (errno != EACCES && errno != ENOENT))
        return file;
    file = descriptor_fetch(&bridge.ticket, id, id, descriptor);
    if (file < 0 && errno == ECONNREFUSED && bridge.broker && id < FIRST_ALIAS)
        file = descriptor_fetch(&bridge.ticket, bridge.broker, id, descriptor);
    return file;
}
