/* What libfabric must find in the environment as it loads. */
#ifndef LINK_OFI_ENVIRONMENT_H
#define LINK_OFI_ENVIRONMENT_H

#include <stdlib.h>

/* Opening the fabric calls this. A thread of the library's must not change the environment under
 * the program's feet, so whoever starts one to do that calls this first. */
static inline void fabric_prepare_environment(void)
{
    /* Without these, libraries behind the PSM providers take over SIGSEGV, SIGTERM and SIGINT. */
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    setenv("HFI_NO_BACKTRACE", "1", 0);
}

#endif
