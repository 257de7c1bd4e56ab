#include "tools/mpiexec/spawned.h"

#include "link/socket/listener.h"
#include "os/clock.h"
#include "os/settings.h"
#include "tools/mpiexec/delegate.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

static void wake_nobody(void)
{
}

/* The program inherits the socket. No launcher tells the parent of one that ends in good order
 * without having called MPI_Init. */
static void lifeline_hold(const char *name)
{
    struct listener_address address;
    if (!address_parse(name, &address) || settings_load() != OK)
        tool_fail(STATUS_USAGE, SPAWNED_FLAG " is for MPI_Comm_spawn alone");
    poller_start(wake_nobody, NULL);
    struct dial dial = {.to = &address, .memory = -1};
    int64_t deadline_ns = clock_now_ns() + settings.peer_timeout_ns;
    while (!dial_advance(&dial) && clock_now_ns() < deadline_ns)
        poll(NULL, 0, 1);
    if (dial.failure)
        tool_fail(STATUS_FAILURE,
                  "cannot reach the parent at %s: %s; name a network that the hosts share in "
                  "WEIR_FABRIC_INTERFACE",
                  address.ip, dial.is_over ? strerror(dial.failure) : "no answer");
    fcntl(dial.socket->descriptor, F_SETFD, 0);
}

void spawned_become_rank(char *const *words)
{
    /* The launcher has the first job's environment. */
    static const char *const first_jobs[] = {"WEIR_RANKS", "WEIR_REPORT", "WEIR_OUTPUT"};
    for (size_t at = 0; at < COUNT_OF(first_jobs); at++)
        unsetenv(first_jobs[at]);
    setenv(PARENT_VARIABLE, "", 0);

    const char *rank = getenv(getenv("PMI_FD") ? "PMI_RANK" : "PMIX_RANK");
    if (rank && strcmp(rank, "0") == 0)
        lifeline_hold(words[0]);
    struct text command = {0};
    while (*++words)
        text_add(&command, "%s", *words);
    setenv("WEIR_COMMAND", command.chars, 1);
    delegate_become_rank();
}
