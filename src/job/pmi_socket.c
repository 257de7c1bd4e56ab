#include "job/pmi_socket.h"

#include "job/contact.h"
#include "os/ancestors.h"
#include "os/words.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Once closed, its number may have gone to a socket of the program's. A launcher's is one of a
 * pair, which has no name, and was made by another process. */
static bool is_launchers(int socket)
{
    struct sockaddr_un address;
    socklen_t length = sizeof address;
    struct ucred maker;
    return getpeername(socket, (struct sockaddr *)&address, &length) == 0 &&
           address.sun_family == AF_UNIX &&
           (length == sizeof address.sun_family || address.sun_path[0] == '\0') &&
           getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker}) == 0 &&
           maker.pid != getpid();
}

/* A lock marks the process that is the rank, and is not inherited. Returns whether it is this one.
 */
static bool claim(int socket, int *holder)
{
    struct flock lock = {.l_type = F_WRLCK};
    if (fcntl(socket, F_SETLK, &lock) == 0 || fcntl(socket, F_GETLK, &lock) != 0)
        return true;
    *holder = lock.l_pid;
    return lock.l_type == F_UNLCK;
}

enum error pmi_socket_recover(void)
{
    struct launcher_contact contact;
    const char *socket_text = getenv("PMI_FD");
    const char *rank_text = getenv("PMI_RANK");
    int socket, rank, holder;
    if (!socket_text || !words_parse_count(socket_text, &socket) || !rank_text ||
        !words_parse_count(rank_text, &rank) || !contact_import(&contact))
        return OK;
    if (is_launchers(socket)) {
        claim(socket, &holder);
        return OK;
    }
    socket = descriptor_fetch(&contact.ticket, contact.proxy, CONTACT_OWNER_LAUNCHER, rank);
    if (socket < 0)
        return error_set(ERR_OTHER,
                         "the launcher's socket (PMI_FD=%.20s) is not open, and mpiexec cannot be "
                         "reached for another: %m. To run alone, unset PMI_FD",
                         socket_text);
    char number[16];
    if (claim(socket, &holder)) {
        snprintf(number, sizeof number, "%d", socket);
        setenv("PMI_FD", number, 1);
        return OK;
    }
    close(socket);
    if (!ancestors_include(getpid(), holder))
        return error_set(ERR_OTHER, "process %d is rank %d already. To run alone, unset PMI_FD",
                         holder, rank);
    snprintf(number, sizeof number, "%d", contact.pid);
    setenv("WEIR_JOB", number, 1);
    unsetenv("PMI_FD");
    return OK;
}
