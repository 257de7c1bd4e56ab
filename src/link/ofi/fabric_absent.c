/* Takes the place of this whole folder in a build without libfabric. */
#include "link/ofi/choice.h"
#include "link/ofi/fabric.h"

const struct fabric_choice *fabric_choice(void)
{
    static const struct fabric_choice none;
    return &none;
}

enum error fabric_open(struct link **link)
{
    (void)link;
    return error_set(ERR_OTHER, "a job that spans hosts needs libfabric, and this Weir was built "
                                "with -DWEIR_WITH_LIBFABRIC=OFF; keep the job on one host, or "
                                "build Weir with libfabric");
}

/* The rest take a link, and none is ever opened. */

void fabric_start(struct link *link)
{
    assert(!link);
}

void fabric_sleep(struct link *link, int doorbell_fd, int64_t timeout_ns)
{
    (void)doorbell_fd, (void)timeout_ns;
    assert(!link);
}

void fabric_finish(struct link *link)
{
    assert(!link);
}

void fabric_await_traffic(struct link *link, int wake_fd, int64_t timeout_ns)
{
    fabric_sleep(link, wake_fd, timeout_ns);
}
