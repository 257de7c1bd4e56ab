#include "os/descriptors.h"

#include <sys/resource.h>

enum { PROGRAMS_OWN = 512 };

void descriptors_make_room(size_t socket_count)
{
    struct rlimit limit;
    rlim_t wanted = socket_count + PROGRAMS_OWN;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
        limit.rlim_cur = MIN(wanted, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
