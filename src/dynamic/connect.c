#include "dynamic/connect.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "comm/construct.h"
#include "comm/group.h"
#include "comm/info.h"
#include "job/job.h"
#include "os/clock.h"
#include "os/settings.h"
#include "os/words.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

/* What a root tells the other of its group. */
struct group_terms {
    struct context_offer offer;
    int32_t size, needs_network;
};

/* What a root then tells its own group: the size of the other, and the terms of both combined. */
struct meeting_result {
    struct group_terms terms;
    enum error error;
    char error_text[400];
};

static struct watched_socket *meet_as_root(const struct group_join *join,
                                           struct context_offer offer,
                                           struct meeting_result *result)
{
    bool spans_hosts = joined_spans_hosts(join->local->local);
    result->terms = (struct group_terms){offer, join->local->size, spans_hosts};
    struct meeting meeting = {.terms = &result->terms, .bytes = sizeof result->terms};
    result->error = join->error ? join->error : join->meet(join->state, &meeting);
    if (result->error) {
        snprintf(result->error_text, sizeof result->error_text, "%s", error_text());
        return NULL;
    }
    offer_combine(&result->terms.offer, &offer);
    if (result->terms.offer.is_full) {
        socket_close(meeting.socket);
        return NULL;
    }
    socket_set_vital(meeting.socket, "the job that it was joining");
    result->terms.needs_network |= spans_hosts || !meeting.is_local;
    return meeting.socket;
}

/* One side goes first, since both lists may be longer than the socket holds. If the other root is
 * lost, the poller is about to end the job. */
static void trade_contacts(const struct watched_socket *socket, bool goes_first,
                           const struct contact *ours, int our_count, struct contact *theirs,
                           int their_count)
{
    struct outside_wait wait = {"hearing from the other group", NO_DEADLINE};
    for (int turn = 0; turn < 2; turn++) {
        int failure =
            goes_first == (turn == 0)
                ? outside_send(wait, socket, ours, (size_t)our_count * sizeof *ours)
                : outside_receive(wait, socket, theirs, (size_t)their_count * sizeof *theirs);
        if (failure)
            fatal("lost the job that it was joining: %s", strerror(failure));
    }
}

static struct rank_map *connect_members(const struct group_join *join,
                                        const struct watched_socket *socket, bool goes_first,
                                        const struct group_terms *terms)
{
    const struct comm *local = join->local;
    struct contact own = joined_begin(terms->needs_network);
    struct contact *ours = memory_zeroed((size_t)local->size, sizeof own);
    struct contact *theirs = memory_zeroed((size_t)terms->size, sizeof own);
    coll_allgather(local->coll, &own, ours, sizeof own, NULL);
    if (socket)
        trade_contacts(socket, goes_first, ours, local->size, theirs, terms->size);
    coll_bcast(local->coll, theirs, (size_t)terms->size * sizeof own, join->root, NULL);
    groups_forget_departed_jobs();
    struct rank_map *remote = joined_connect(theirs, terms->size, join->kinship);
    free(ours);
    free(theirs);
    return remote;
}

enum error comm_join_groups(const struct group_join *join, struct comm **inter)
{
    struct comm *local = join->local;
    bool is_root = local->rank == join->root;
    joined_prepare();
    struct context_offer offer = offer_make(is_root);
    coll_allreduce(local->coll, &offer.is_full, 1, COLL_MAX, NULL);
    struct meeting_result result = {0};
    struct watched_socket *socket = is_root ? meet_as_root(join, offer, &result) : NULL;
    coll_bcast(local->coll, &result, sizeof result, join->root, NULL);
    if (result.error)
        return error_set(result.error, "%s", result.error_text);
    if (result.terms.offer.is_full)
        return offer_refuse();

    bool goes_first = offer.first_id == result.terms.offer.first_id;
    struct rank_map *remote = connect_members(join, socket, goes_first, &result.terms);
    if (socket)
        socket_set_vital(socket, NULL); /* the roots have their own connection now */
    *inter = comm_create_child(local, local->local, local->rank, remote);
    comm_open(*inter, (uint64_t)result.terms.offer.first_id);
    coll_barrier((*inter)->coll, NULL);
    joined_end(remote);
    rank_map_release(remote);
    if (socket)
        socket_close(socket);
    return OK;
}

/* Ports. */

static enum error deadline_of(const struct info *hints, int64_t timeout_ns, int64_t *deadline_ns)
{
    const char *text = info_get(hints, "timeout");
    if (text && !words_parse_duration(text, &timeout_ns))
        return error_set(ERR_INFO_VALUE,
                         "the info key \"timeout\" is not a time such as 30 or 2min");
    int64_t now_ns = clock_now_ns();
    *deadline_ns = timeout_ns == 0 ? NO_DEADLINE : now_ns + MIN(timeout_ns, NO_DEADLINE - now_ns);
    return OK;
}

static enum error meet_client(void *state, struct meeting *meeting)
{
    const struct port_use *use = state;
    struct port *port;
    meeting->wait.what = "no client has connected";
    enum error error = deadline_of(use->hints, 0, &meeting->wait.deadline_ns);
    if (!error)
        error = port_find(use->name, &port);
    return error ? error : port_accept(port, meeting);
}

static enum error meet_server(void *state, struct meeting *meeting)
{
    const struct port_use *use = state;
    meeting->wait.what = "the server has not accepted";
    enum error error =
        deadline_of(use->hints, settings.connect_timeout_ns, &meeting->wait.deadline_ns);
    return error ? error : port_connect(use->name, meeting);
}

enum error comm_accept(const struct port_use *use, struct comm **inter)
{
    return comm_join_groups(&(struct group_join){use->local, use->root, KINSHIP_NONE, use->error,
                                                 meet_client, (void *)use},
                            inter);
}

enum error comm_connect(const struct port_use *use, struct comm **inter)
{
    return comm_join_groups(&(struct group_join){use->local, use->root, KINSHIP_NONE, use->error,
                                                 meet_server, (void *)use},
                            inter);
}

/* The program's socket. Each side opens a port and sends its name, and the lesser name accepts. */

static enum error meet_at_lesser_port(struct port *port, const struct watched_socket *socket,
                                      struct meeting *meeting)
{
    char other[sizeof port->name + 1] = "";
    meeting->wait = (struct outside_wait){"the other end has not joined", NO_DEADLINE};
    meeting->lifeline = socket;
    int failure = outside_send(meeting->wait, socket, port->name, sizeof port->name);
    if (!failure)
        failure = outside_receive(meeting->wait, socket, other, sizeof port->name);
    if (failure)
        return error_set(ERR_OTHER, "the socket failed before its other end had joined: %s",
                         strerror(failure));
    if (!address_parse(other, &(struct listener_address){0}))
        return error_set(ERR_OTHER, "the socket had other data in it; it must be quiet, and its "
                                    "other end must call MPI_Comm_join on Weir");
    return strcmp(port->name, other) < 0 ? port_accept(port, meeting)
                                         : port_connect(other, meeting);
}

static enum error meet_over_socket(void *state, struct meeting *meeting)
{
    int descriptor = *(int *)state, type = 0;
    if (getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0 ||
        type != SOCK_STREAM)
        return error_set(ERR_ARG, "fd is %d, which is no stream socket", descriptor);
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return error_set(ERR_OTHER, "cannot use the socket: %m; raise `ulimit -n`");
    struct watched_socket *socket = socket_watch(copy);
    struct port *port;
    enum error error = port_open(true, &port);
    if (!error) {
        error = meet_at_lesser_port(port, socket, meeting);
        port_close(port);
    }
    socket_close(socket);
    return error;
}

/* It has a communicator of its own, since MPI_COMM_SELF may be in use by another thread, or absent.
 */
enum error comm_join_over_socket(int descriptor, struct comm **inter)
{
    struct rank_map *alone = rank_map_create_strided(1, job.rank, 1);
    struct comm *local = comm_create(INDEX_NULL, alone, 0, NULL);
    rank_map_release(alone);
    comm_open(local, context_fresh_ids(process_msg));
    enum error error = comm_join_groups(
        &(struct group_join){.local = local, .meet = meet_over_socket, .state = &descriptor},
        inter);
    comm_free(local);
    return error;
}
