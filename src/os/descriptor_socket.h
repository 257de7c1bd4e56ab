/* Hands open files to processes of the same job that did not inherit them, and cannot open them
 * through /proc. The socket's name is abstract, so it needs no folder, leaves nothing behind, and
 * is seen throughout a network namespace. Each end checks the other's user, and the server a key
 * too: in a user namespace without a map, all users look alike. */
#ifndef OS_DESCRIPTOR_SOCKET_H
#define OS_DESCRIPTOR_SOCKET_H

#include "base/common.h"

/* One for each job. Only the key is secret. */
struct descriptor_ticket {
    uint64_t name, key[2];
};

struct descriptor_ticket descriptor_ticket_draw(void);

/* `id` tells the job's sockets apart. Returns one to poll, or -1 with errno set. */
int descriptor_socket_open(const struct descriptor_ticket *ticket, int id);

/* Answers a request, if one has come. `find` returns a descriptor, which is then closed, or -1 with
 * errno set. */
void descriptor_socket_serve(int socket, const struct descriptor_ticket *ticket,
                             int (*find)(int owner, int number));

/* Asks the socket `id`, which gives the two numbers their meaning. Returns as open() does. */
int descriptor_fetch(const struct descriptor_ticket *ticket, int id, int owner, int number);

#endif
