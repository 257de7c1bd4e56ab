/* Reaching the other ranks of a host across containers.
 *
 * A process opens another's files through /proc, and names it by its number. The first fails across
 * user namespaces, and for a program that may be run but not read. The second means nothing across
 * PID namespaces. So a rank that is isolated in one of these ways hands out its descriptors from a
 * thread, and if need be goes by an id that is no process's number. Other ranks pay nothing. */
#ifndef OS_ISOLATION_H
#define OS_ISOLATION_H

#include "base/error.h"
#include "os/descriptor_socket.h"

enum { ISOLATION_ID_BITS = 30 };

struct isolation {
    uint64_t process_namespace, user_namespace;
    uint32_t user, is_hidden;
};

struct isolation isolation_read(void);

/* Whether two such processes can open each other's files. */
bool isolation_permits(const struct isolation *one, const struct isolation *other);

struct isolation_bridge {
    struct descriptor_ticket ticket;
    bool serves, has_other_numbers;
    int broker; /* the id of a socket that opens the files of ranks that do not serve; 0 if none */
};

/* Once, before this process gives its id to another. */
enum error isolation_bridge(const struct isolation_bridge *bridge);

/* What the host's other ranks call this process: usually its number. */
int isolation_id(void);

/* Whether such an id is a number that the kernel gives the same meaning here. */
bool isolation_is_number(int id);

/* Opens what the process `id` has open, as open() would. Across a bridge, the file keeps its flags.
 */
int isolation_open(int id, int descriptor, int flags);

#endif
