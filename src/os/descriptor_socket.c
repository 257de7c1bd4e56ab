#include "os/descriptor_socket.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A client that says nothing for so long is dropped. If it is only slow, it asks again. */
enum { PATIENCE_SECONDS = 1 };

struct descriptor_request {
    uint64_t key[2];
    int32_t owner, number;
};

/* An errno value, or 0 and a descriptor. */
struct descriptor_reply {
    struct msghdr header;
    struct iovec part;
    int32_t failure;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

struct descriptor_ticket descriptor_ticket_draw(void)
{
    struct descriptor_ticket ticket;
    if (getrandom(&ticket, sizeof ticket, 0) != sizeof ticket)
        fatal("cannot draw random numbers: %m");
    return ticket;
}

static socklen_t address_make(struct sockaddr_un *address, const struct descriptor_ticket *ticket,
                              int id)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                          "weir-%" PRIx64 "-%d", ticket->name, id);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static int close_and_fail(int descriptor, int failure)
{
    close(descriptor);
    errno = failure;
    return -1;
}

int descriptor_socket_open(const struct descriptor_ticket *ticket, int id)
{
    struct sockaddr_un address;
    socklen_t length = address_make(&address, ticket, id);
    int own = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (own < 0 || bind(own, (struct sockaddr *)&address, length) || listen(own, SOMAXCONN))
        return close_and_fail(own, errno);
    return own;
}

static uid_t peer_user(int connection)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.uid;
}

static void reply_prepare(struct descriptor_reply *reply)
{
    *reply = (struct descriptor_reply){.part = {&reply->failure, sizeof reply->failure}};
    reply->header = (struct msghdr){.msg_iov = &reply->part,
                                    .msg_iovlen = 1,
                                    .msg_control = reply->control,
                                    .msg_controllen = sizeof reply->control};
}

static void reply_send(int connection, int descriptor, int failure)
{
    struct descriptor_reply reply;
    reply_prepare(&reply);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&reply.header);
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    if (descriptor < 0) {
        reply.failure = failure;
        reply.header.msg_controllen = 0;
    }
    sendmsg(connection, &reply.header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void descriptor_socket_serve(int socket, const struct descriptor_ticket *ticket,
                             int (*find)(int owner, int number))
{
    int connection = accept4(socket, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0)
        return;
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    struct descriptor_request request;
    if (peer_user(connection) != geteuid() && geteuid() != 0) {
        reply_send(connection, -1, EPERM);
    } else if (recv(connection, &request, sizeof request, 0) == sizeof request) {
        bool has_key = !((request.key[0] ^ ticket->key[0]) | (request.key[1] ^ ticket->key[1]));
        int descriptor = has_key ? find(request.owner, request.number) : -1;
        reply_send(connection, descriptor, has_key ? errno : EPERM);
        if (descriptor >= 0)
            close(descriptor);
    }
    close(connection);
}

static int fetch_once(const struct descriptor_ticket *ticket, int id,
                      const struct descriptor_request *request)
{
    struct sockaddr_un address;
    socklen_t length = address_make(&address, ticket, id);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, length) != 0)
        return close_and_fail(connection, errno);
    if (peer_user(connection) != geteuid() && peer_user(connection) != 0)
        return close_and_fail(connection, EPERM);
    send(connection, request, sizeof *request, MSG_NOSIGNAL);

    struct descriptor_reply reply;
    reply_prepare(&reply);
    ssize_t got;
    while ((got = recvmsg(connection, &reply.header, MSG_CMSG_CLOEXEC)) < 0 &&
           (errno == EINTR || errno == ECONNRESET)) {
    }
    if (got <= 0)
        return close_and_fail(connection, got == 0 ? EINTR : errno);
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&reply.header);
    int descriptor;
    if (!rights || rights->cmsg_len != CMSG_LEN(sizeof descriptor))
        return close_and_fail(connection, reply.failure ? reply.failure : EMFILE);
    memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    close(connection);
    return descriptor;
}

int descriptor_fetch(const struct descriptor_ticket *ticket, int id, int owner, int number)
{
    struct descriptor_request request = {{ticket->key[0], ticket->key[1]}, owner, number};
    int descriptor;
    while ((descriptor = fetch_once(ticket, id, &request)) < 0 && errno == EINTR) {
    }
    return descriptor;
}
