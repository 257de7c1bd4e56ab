#include "link/socket/listener.h"

#include "base/memory.h"
#include "job/pmi_line.h"
#include "os/clock.h"
#include "os/settings.h"
#include "os/words.h"

#include <errno.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/un.h>
#include <unistd.h>

/* The number changes with the format of anything that two jobs exchange. */
#define ADDRESS_PREFIX "weir1:"

enum { SILENT_LIMIT = 64, SOCKET_FLAGS = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK };

union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Addresses. */

void address_format(const struct listener_address *address, char text[ADDRESS_TEXT_BYTES])
{
    char secret[2 * sizeof address->secret + 1];
    hex_encode(&address->secret, sizeof address->secret, secret);
    snprintf(text, ADDRESS_TEXT_BYTES, ADDRESS_PREFIX "%s@%s:%u", secret, address->ip,
             address->port);
}

bool address_parse(const char *text, struct listener_address *address)
{
    char secret[2 * sizeof address->secret + 1];
    int ip_start = 0, port;
    if (sscanf(text, ADDRESS_PREFIX "%64[0-9a-f]@%n", secret, &ip_start) != 1 || ip_start == 0)
        return false;
    const char *ip = text + ip_start, *colon = strrchr(ip, ':');
    *address = (struct listener_address){0};
    if (!colon || colon - ip >= (ptrdiff_t)sizeof address->ip ||
        !words_parse_count(colon + 1, &port) || port > UINT16_MAX)
        return false;
    memcpy(address->ip, ip, (size_t)(colon - ip));
    address->port = (uint16_t)port;
    return hex_decode(secret, &address->secret, sizeof address->secret);
}

static socklen_t local_name(const struct listener_address *address, struct sockaddr_un *name)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "weir-%016" PRIx64,
                          address->secret.name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* NULL, with errno set, if it has none. */
static struct addrinfo *network_name(const struct listener_address *address)
{
    char port[8];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo wanted = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found;
    if (memchr(address->ip, '\0', sizeof address->ip) &&
        getaddrinfo(address->ip, port, &wanted, &found) == 0)
        return found;
    errno = ECONNREFUSED;
    return NULL;
}

/* 0 if it is of no use. */
static int interface_merit(const struct ifaddrs *interface)
{
    const struct sockaddr *address = interface->ifa_addr;
    if (!address || !(interface->ifa_flags & IFF_RUNNING) ||
        (settings.fabric_interface && strcmp(settings.fabric_interface, interface->ifa_name) != 0))
        return 0;
    int outward = interface->ifa_flags & IFF_LOOPBACK ? 0 : 2;
    if (address->sa_family == AF_INET6 &&
        !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)address)->sin6_addr))
        return outward + 1;
    return address->sa_family == AF_INET ? outward + 2 : 0;
}

static void choose_ip(struct listener_address *address)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return;
    int best = 0;
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next)
        if (interface_merit(at) > best &&
            getnameinfo(at->ifa_addr, sizeof(struct sockaddr_in6), address->ip, sizeof address->ip,
                        NULL, 0, NI_NUMERICHOST) == 0)
            best = interface_merit(at);
    freeifaddrs(interfaces);
}

/* Listening. */

static enum error listen_at(const struct sockaddr *name, socklen_t name_bytes,
                            struct watched_socket **listening)
{
    int descriptor = socket(name->sa_family, SOCKET_FLAGS, 0);
    if (descriptor >= 0 && bind(descriptor, name, name_bytes) == 0 &&
        listen(descriptor, SOMAXCONN) == 0) {
        *listening = socket_watch(descriptor);
        return OK;
    }
    enum error error = error_set(ERR_OTHER, "cannot listen for other jobs: %m%s",
                                 errno == EMFILE ? "; raise `ulimit -n`" : "");
    if (descriptor >= 0)
        close(descriptor);
    return error;
}

enum error listener_open(struct listener *listener)
{
    *listener = (struct listener){0};
    list_init(&listener->silent);
    list_init(&listener->greeted);
    struct listener_secret *secret = &listener->address.secret;
    if (getrandom(secret, sizeof *secret, 0) != sizeof *secret)
        return error_set(ERR_OTHER, "cannot make a key: %m");
    struct sockaddr_un name;
    socklen_t name_bytes = local_name(&listener->address, &name);
    return listen_at((struct sockaddr *)&name, name_bytes, &listener->local);
}

/* A host without a network can still be reached from within. */
enum error listener_open_network(struct listener *listener)
{
    if (listener->network)
        return OK;
    choose_ip(&listener->address);
    struct addrinfo *name = network_name(&listener->address);
    if (!name)
        return OK;
    enum error error = listen_at(name->ai_addr, name->ai_addrlen, &listener->network);
    freeaddrinfo(name);
    struct sockaddr_in6 bound = {0}; /* the port lies in the same place in both families */
    if (!error)
        getsockname(listener->network->descriptor, (struct sockaddr *)&bound,
                    &(socklen_t){sizeof bound});
    listener->address.port = ntohs(bound.sin6_port);
    return error;
}

struct caller caller_take(struct caller *caller)
{
    struct caller taken = *caller;
    list_remove(&caller->link);
    free(caller);
    return taken;
}

static void caller_drop(struct caller *caller)
{
    struct caller taken = caller_take(caller);
    socket_close(taken.socket);
    if (taken.memory >= 0)
        close(taken.memory);
}

void listener_close(struct listener *listener)
{
    struct list *lists[] = {&listener->silent, &listener->greeted};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_FOR_EACH_SAFE (at, lists[i])
            caller_drop(CONTAINER_OF(at, struct caller, link));
    if (listener->local)
        socket_close(listener->local);
    if (listener->network)
        socket_close(listener->network);
}

/* Packets leave at once, and a host that vanishes is noticed within WEIR_PEER_TIMEOUT. */
static void tune_for_network(int descriptor)
{
    enum { PROBES = 4, LONGEST_SECONDS = 32767 };
    int64_t each_seconds = settings.peer_timeout_ns / SECOND_NS / (PROBES + 1);
    int seconds = (int)MIN(MAX(each_seconds, 1), LONGEST_SECONDS);
    const int options[][3] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                              {SOL_SOCKET, SO_KEEPALIVE, 1},
                              {IPPROTO_TCP, TCP_KEEPIDLE, seconds},
                              {IPPROTO_TCP, TCP_KEEPINTVL, seconds},
                              {IPPROTO_TCP, TCP_KEEPCNT, PROBES}};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        setsockopt(descriptor, options[i][0], options[i][1], &options[i][2], sizeof(int));
}

static bool has_key(const struct listener *listener, const struct greeting *greeting)
{
    const uint64_t *key = listener->address.secret.key;
    return ((key[0] ^ greeting->key[0]) | (key[1] ^ greeting->key[1])) == 0; /* in constant time */
}

static void hear(struct listener *listener, struct caller *caller)
{
    union descriptor_message control;
    struct iovec rest = {(char *)&caller->greeting + caller->greeted_bytes,
                         sizeof caller->greeting - caller->greeted_bytes};
    struct msghdr message = {.msg_iov = &rest,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = caller->memory < 0 ? CMSG_LEN(sizeof(int)) : 0};
    ssize_t got = recvmsg(caller->socket->descriptor, &message, MSG_CMSG_CLOEXEC);
    bool has_failed = got == 0 || (got < 0 && errno != EAGAIN);
    if (got > 0 && CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&caller->memory, CMSG_DATA(&control.header), sizeof caller->memory);
    caller->greeted_bytes += (size_t)MAX(got, 0);

    bool is_whole = caller->greeted_bytes == sizeof caller->greeting;
    if (!is_whole && !has_failed && clock_now_ns() - caller->since_ns < settings.peer_timeout_ns)
        return;
    listener->silent_count--;
    if (is_whole && has_key(listener, &caller->greeting)) {
        list_remove(&caller->link);
        list_append(&listener->greeted, &caller->link);
    } else {
        caller_drop(caller);
    }
}

static void admit(struct listener *listener, const struct watched_socket *listening)
{
    while (listening && listener->silent_count < SILENT_LIMIT) {
        int descriptor = accept4(listening->descriptor, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (descriptor < 0 && (errno == EMFILE || errno == ENFILE))
            fatal("cannot accept a connection from another job: %m; raise `ulimit -n`");
        if (descriptor < 0)
            return;
        struct caller *caller = memory_allocate(sizeof *caller);
        *caller = (struct caller){.socket = socket_watch(descriptor),
                                  .is_local = listening == listener->local,
                                  .memory = -1,
                                  .since_ns = clock_now_ns()};
        if (!caller->is_local)
            tune_for_network(descriptor);
        list_append(&listener->silent, &caller->link);
        listener->silent_count++;
        hear(listener, caller);
    }
}

void listener_collect(struct listener *listener)
{
    LIST_FOR_EACH_SAFE (at, &listener->silent)
        hear(listener, CONTAINER_OF(at, struct caller, link));
    admit(listener, listener->local);
    admit(listener, listener->network);
}

/* Dialling. Each step returns 0, EAGAIN for "later", or why it failed. */

static int connect_to(struct dial *dial, const struct sockaddr *name, socklen_t name_bytes)
{
    int descriptor = socket(name->sa_family, SOCKET_FLAGS, 0);
    if (descriptor < 0)
        return errno;
    dial->is_local = name->sa_family == AF_UNIX;
    if (!dial->is_local)
        tune_for_network(descriptor);
    int failure = connect(descriptor, name, name_bytes) == 0 || errno == EINPROGRESS ? 0 : errno;
    if (failure)
        close(descriptor);
    else
        dial->socket = socket_watch(descriptor);
    return failure;
}

static int dial_connect(struct dial *dial)
{
    struct sockaddr_un local;
    socklen_t local_bytes = local_name(dial->to, &local);
    int failure = connect_to(dial, (struct sockaddr *)&local, local_bytes);
    struct addrinfo *name = failure == ECONNREFUSED ? network_name(dial->to) : NULL;
    if (!name)
        return failure;
    failure = connect_to(dial, name->ai_addr, name->ai_addrlen);
    freeaddrinfo(name);
    return failure;
}

/* A new socket has room for all of a greeting. */
static int dial_greet(const struct dial *dial)
{
    const uint64_t *key = dial->to->secret.key;
    struct greeting greeting = {{key[0], key[1]}, dial->from};
    union descriptor_message control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
                                                   .cmsg_level = SOL_SOCKET,
                                                   .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &dial->memory, sizeof dial->memory);
    struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof greeting},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen =
                                 dial->is_local && dial->memory >= 0 ? control.header.cmsg_len : 0};
    if (sendmsg(dial->socket->descriptor, &message, MSG_NOSIGNAL) >= 0)
        return 0;
    return errno == ETOOMANYREFS ? EAGAIN : errno; /* too many descriptors are on their way */
}

bool dial_advance(struct dial *dial)
{
    if (dial->is_over)
        return true;
    dial->failure = dial->socket ? 0 : dial_connect(dial);
    if (!dial->failure)
        dial->failure = dial_greet(dial);
    dial->is_over = dial->failure != EAGAIN;
    if (dial->is_over && dial->failure && dial->socket) {
        socket_close(dial->socket);
        dial->socket = NULL;
    }
    return dial->is_over;
}
