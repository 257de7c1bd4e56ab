/* What Weir's mpiexec tells its ranks in a variable, besides PMI's. */
#ifndef JOB_CONTACT_H
#define JOB_CONTACT_H

#include "os/isolation.h"

#define CONTACT_VARIABLE "WEIR_LAUNCHER"

/* Asked of the socket `proxy`, this owner and a rank give that rank's PMI socket. Any other owner
 * is a process, whose shared memory the proxy opens. */
enum { CONTACT_OWNER_LAUNCHER = 0 };

struct launcher_contact {
    struct descriptor_ticket ticket;
    struct isolation isolation; /* mpiexec's */
    int32_t pid;                /* likewise; it is above every rank */
    int32_t proxy;
};

void contact_export(const struct launcher_contact *contact);

/* False if there is none. It may be that of an outer job. */
bool contact_import(struct launcher_contact *contact);

#endif
