#include "msg/joined.h"

#include "job/identity.h"
#include "job/job.h"
#include "job/universe.h"
#include "link/socket/connection.h"
#include "link/socket/socket_link.h"
#include "msg/engine/engine.h"
#include "msg/lifecycle.h"
#include "msg/outside.h"
#include "msg/progress.h"
#include "msg/publish.h"
#include "msg/wait.h"
#include "os/clock.h"
#include "os/descriptors.h"

#include <unistd.h>

/* The `id` of a PACKET_PARTING. A side that no longer needs the other says LEAVE, and whichever
 * hears that while it has no need either, closes. So one that has said LEAVE and finds a new need
 * must ask, and gets either WELCOME_BACK or the closing. */
enum parting { PARTING_LEAVE, PARTING_RETURN, PARTING_WELCOME_BACK, PARTING_DISCONNECTED };

enum partner_state {
    PARTNER_UNATTACHED,
    PARTNER_DIALLING,
    PARTNER_OPEN,
    PARTNER_LEFT,
    PARTNER_RETURNING,
};

struct partner {
    int process;
    enum partner_state state;
    int64_t holds; /* contexts and joins that include it */
    bool has_left, has_closed;
    int processor_count;
    uint64_t disconnects_made, disconnects_told, disconnects_heard;
    struct list due;
};

static struct {
    struct link *link, *network;
    struct map partners; /* by process */
    struct list due;     /* partners whose state has changed since review() */
    struct hook hook;    /* while any is due */
    bool is_hooked, is_finalizing;
    int join_count;
    struct listener listener; /* while there are joins */
} self;

static struct partner *partner_at(int process)
{
    return map_get(&self.partners, (uint64_t)process);
}

static struct process_text text_of(int process)
{
    return process_table_text(&job.processes, process);
}

static bool is_needed(const struct partner *partner)
{
    return partner->holds > 0 && !self.is_finalizing;
}

static void update_vital(const struct partner *partner)
{
    socket_link_set_vital(partner->process, partner->state == PARTNER_OPEN && is_needed(partner));
}

/* Ending a connection frees its peer, which the engine may be in the middle of using. So events
 * only take note, and the work is done by a hook. */
static void review_later(struct partner *partner)
{
    if (list_is_empty(&partner->due))
        list_append(&self.due, &partner->due);
    if (!self.is_hooked)
        msg_add_hook(process_msg, &self.hook);
    self.is_hooked = true;
}

static void tell(const struct partner *partner, enum parting parting)
{
    control_send(&peer_of(process_msg, partner->process)->channel,
                 &(struct control_packet){PACKET_PARTING, .id = parting});
}

static void tell_engine(void)
{
    struct platform *platform = process_msg->platform;
    bool has_routes = self.partners.count > 0;
    msg_set_processes(process_msg, process_table_end(&job.processes),
                      has_routes ? self.link : self.network);
    platform->settled = false;
}

static void count_neighbour(const struct partner *partner, int change)
{
    struct platform *platform = process_msg->platform;
    if (job_host_of(partner->process) != job.host)
        return;
    platform->joined_neighbour_count += change;
    platform->joined_processor_count =
        MAX(platform->joined_processor_count, partner->processor_count);
}

static void partner_remove(struct partner *partner)
{
    /* A finalizing process keeps the peer, since requests that its program left may refer to it. */
    if (partner->holds > 0) {
        socket_link_detach(partner->process);
    } else {
        msg_forget_peer(process_msg, partner->process);
        socket_link_remove(partner->process);
    }
    count_neighbour(partner, -1);
    process_table_disconnect(&job.processes, partner->process);
    map_remove(&self.partners, (uint64_t)partner->process);
    free(partner);
    tell_engine();
}

/* It closed before it heard that it was wanted again. */
static void partner_renew(struct partner *partner)
{
    if (self.join_count == 0)
        fatal("cannot communicate with %s, which has been disconnected",
              text_of(partner->process).chars);
    msg_forget_peer(process_msg, partner->process);
    socket_link_detach(partner->process);
    *partner = (struct partner){partner->process, .holds = partner->holds,
                                .processor_count = partner->processor_count};
    list_init(&partner->due);
    tell_engine();
}

static void review(struct partner *partner)
{
    if (!is_needed(partner) && (partner->has_left || partner->has_closed)) {
        partner_remove(partner);
        return;
    }
    /* If it was open, the poller is about to end the job. */
    if (partner->has_closed && partner->state != PARTNER_OPEN) {
        partner_renew(partner);
        return;
    }
    if (partner->state == (is_needed(partner) ? PARTNER_LEFT : PARTNER_OPEN)) {
        partner->state = is_needed(partner) ? PARTNER_RETURNING : PARTNER_LEFT;
        update_vital(partner);
        tell(partner, is_needed(partner) ? PARTING_RETURN : PARTING_LEAVE);
    }
    for (; partner->disconnects_told < partner->disconnects_made; partner->disconnects_told++)
        tell(partner, PARTING_DISCONNECTED);
}

static bool review_due(struct hook *hook)
{
    while (!list_is_empty(&self.due)) {
        struct partner *partner = CONTAINER_OF(self.due.next, struct partner, due);
        list_detach(&partner->due);
        review(partner);
    }
    msg_remove_hook(process_msg, hook);
    self.is_hooked = false;
    return true;
}

/* Events. */

static bool on_parting(int process, const struct packet *packet)
{
    struct partner *partner = partner_at(process);
    if (!partner || packet->id > PARTING_DISCONNECTED)
        return false;
    if (packet->id == PARTING_LEAVE || packet->id == PARTING_RETURN)
        partner->has_left = packet->id == PARTING_LEAVE;
    if (packet->id == PARTING_RETURN)
        tell(partner, PARTING_WELCOME_BACK);
    if (packet->id == PARTING_WELCOME_BACK) {
        partner->state = PARTNER_OPEN;
        update_vital(partner);
    }
    partner->disconnects_heard += packet->id == PARTING_DISCONNECTED;
    review_later(partner);
    return true;
}

static void on_close(int process)
{
    partner_at(process)->has_closed = true;
    review_later(partner_at(process));
}

static void hold(struct partner *partner, int change)
{
    partner->holds += change;
    if (partner->holds > 1 || (partner->holds == 1 && change < 0))
        return;
    update_vital(partner);
    review_later(partner);
}

static void hold_group(const struct rank_map *group, int change)
{
    if (self.partners.count == 0 || !joined_is_in(group))
        return;
    for (int rank = 0; rank < group->size; rank++) {
        int process = rank_map_process(group, rank);
        if (partner_at(process))
            hold(partner_at(process), change);
    }
}

/* These two run in the poller's thread. */

static void wake_sleepers(void)
{
    struct platform *platform = process_msg->platform;
    platform->wake(platform, job.rank);
}

static void lose(const char *peer, int abort_status)
{
    struct platform *platform = process_msg->platform;
    bool speaks = platform->claim_notice(platform, NOTICE_JOB_LOST);
    if (speaks && abort_status)
        notice("rank %d was connected to %s, which has ended with status %d", job.rank, peer,
               abort_status);
    else if (speaks)
        notice("rank %d lost its connection to %s, which ended without MPI_Comm_disconnect or "
               "MPI_Finalize; this job cannot go on without it",
               job.rank, peer);
    job_abort(abort_status ? abort_status : 1);
}

/* Joining. */

void joined_prepare(void)
{
    if (self.link)
        return;
    job_open_process_table();
    struct platform *platform = process_msg->platform;
    platform->processes = &job.processes;
    platform->hold_group = hold_group;
    platform->on_parting = on_parting;
    job.on_abort = socket_link_tell_abort;
    list_init(&self.due);
    self.hook.progress = review_due;
    self.network = platform->remote;
    self.link = socket_link_open(self.network, on_close);
    poller_start(wake_sleepers, lose);
}

struct contact joined_begin(bool needs_network)
{
    joined_prepare();
    if ((self.join_count++ == 0 && listener_open(&self.listener) != OK) ||
        (needs_network && listener_open_network(&self.listener) != OK))
        fatal("%s", error_text());
    struct contact own;
    memset(&own, 0, sizeof own);
    own.name = process_table_name(&job.processes, job.rank);
    own.host_key = job.processes.host_keys[job.host];
    memcpy(own.job_name, job.name, sizeof own.job_name);
    own.processor_count = job_usable_cpu_count();
    own.address = self.listener.address;
    return own;
}

static int partner_hold(const struct contact *contact, enum kinship kinship)
{
    struct process_name name = contact->name;
    if (name.job_id == 0 || name.rank < 0 || name.rank >= name.job_size)
        fatal("another job named its processes wrongly; check that both run one version of Weir");
    if (name.job_id == job.processes.own_id)
        return name.rank;
    int process =
        process_table_connect(&job.processes, name, contact->host_key, contact->job_name, kinship);
    struct partner *partner = partner_at(process);
    if (!partner) {
        partner = memory_allocate(sizeof *partner);
        *partner = (struct partner){process, .processor_count = contact->processor_count};
        list_init(&partner->due);
        map_set(&self.partners, (uint64_t)process, partner);
        socket_link_add(process);
        count_neighbour(partner, 1);
    }
    hold(partner, 1);
    return process;
}

static void attach(struct partner *partner, struct watched_socket *socket, bool is_local,
                   int memory)
{
    if (is_local && memory < 0)
        fatal("cannot connect to %s; raise `ulimit -n`", text_of(partner->process).chars);
    if (socket_link_attach(partner->process, socket, is_local ? memory : -1,
                           partner->state == PARTNER_DIALLING) != OK)
        fatal("cannot connect to %s: %s", text_of(partner->process).chars, error_text());
    if (memory >= 0)
        close(memory);
    partner->state = PARTNER_OPEN;
    update_vital(partner);
}

static void dial_partner(struct partner *partner, const struct listener_address *address)
{
    partner->state = PARTNER_DIALLING;
    struct dial dial = {.to = address, .from = process_table_name(&job.processes, job.rank)};
    if (connection_make_memory(&dial.memory) != OK)
        fatal("cannot connect to %s: %s", text_of(partner->process).chars, error_text());
    int64_t deadline_ns = clock_now_ns() + settings.peer_timeout_ns;
    int failure = outside_dial((struct outside_wait){"reaching the other job", deadline_ns}, &dial);
    if (failure)
        fatal("cannot connect to %s, at %.45s: %s. If it is still running, name a network that "
              "the hosts share in WEIR_FABRIC_INTERFACE",
              text_of(partner->process).chars, address->ip[0] ? address->ip : "this host",
              strerror(failure));
    attach(partner, dial.socket, dial.is_local, dial.memory);
}

/* A caller may come before this process has heard of it, or has seen its old connection close. */
static void answer_callers(void)
{
    listener_collect(&self.listener);
    LIST_FOR_EACH_SAFE (at, &self.listener.greeted) {
        struct caller *caller = CONTAINER_OF(at, struct caller, link);
        struct partner *partner =
            partner_at(process_table_find(&job.processes, caller->greeting.from));
        if (partner && partner->state == PARTNER_UNATTACHED) {
            struct caller taken = caller_take(caller);
            attach(partner, taken.socket, taken.is_local, taken.memory);
        }
    }
}

static bool is_ours_to_dial(const struct partner *partner)
{
    return partner->state == PARTNER_UNATTACHED &&
           process_table_precedes(&job.processes, partner->process, job.rank);
}

static bool partner_has_news(void *argument)
{
    const struct partner *partner = argument;
    if (partner->state == PARTNER_UNATTACHED)
        answer_callers();
    return partner->state == PARTNER_OPEN || is_ours_to_dial(partner);
}

struct rank_map *joined_connect(const struct contact *contacts, int count, enum kinship kinship)
{
    int *processes = memory_zeroed((size_t)count, sizeof *processes);
    for (int rank = 0; rank < count; rank++)
        processes[rank] = partner_hold(&contacts[rank], kinship);
    tell_engine();
    descriptors_make_room(self.partners.count + 2 * (size_t)job.size);

    /* Of two jobs, the later always dials, so those who wait to be called are in no circle. */
    for (int rank = 0; rank < count; rank++) {
        struct partner *partner = partner_at(processes[rank]);
        while (partner && partner->state != PARTNER_OPEN) {
            if (is_ours_to_dial(partner))
                dial_partner(partner, &contacts[rank].address);
            else
                outside_await((struct outside_wait){"being reached by the other job", NO_DEADLINE},
                              partner_has_news, partner);
        }
    }
    struct rank_map *remote = rank_map_create(count, processes);
    free(processes);
    return remote;
}

void joined_end(const struct rank_map *remote)
{
    hold_group(remote, -1);
    if (--self.join_count == 0)
        listener_close(&self.listener);
    publish_now(process_msg, clock_now_ns()); /* the program may now compute for long */
}

bool joined_is_in(const struct rank_map *group)
{
    int step = group->processes ? 1 : MAX(group->size - 1, 1); /* even spacing: the ends will do */
    for (int rank = 0; self.link && rank < group->size; rank += step)
        if (rank_map_process(group, rank) >= job.size)
            return true;
    return false;
}

bool joined_spans_hosts(const struct rank_map *group)
{
    for (int rank = 0; rank < group->size; rank++)
        if (job_host_of(rank_map_process(group, rank)) != job.host)
            return true;
    return false;
}

/* Parting. */

/* A partner that has gone has heard all that it needs to. Its index cannot go to another meanwhile
 * and be mistaken for it, since a new partner has made no disconnect. */
static bool has_parted(void *process)
{
    const struct partner *partner = partner_at(*(int *)process);
    return !partner || (partner->disconnects_heard >= partner->disconnects_made &&
                        list_is_empty(&partner->due) &&
                        (!process_msg->peers[partner->process] ||
                         list_is_empty(&process_msg->peers[partner->process]->channel.controls)));
}

static void describe_parting(void *process, struct wait_for *wait_for)
{
    wait_for_process(wait_for, *(int *)process);
}

void joined_part(const struct rank_map *local, const struct rank_map *peers)
{
    const struct rank_map *groups[] = {local, peers == local ? NULL : peers};
    for (size_t i = 0; i < COUNT_OF(groups) && groups[i]; i++) {
        for (int rank = 0; rank < groups[i]->size; rank++) {
            struct partner *partner = partner_at(rank_map_process(groups[i], rank));
            if (partner) {
                partner->disconnects_made++;
                review_later(partner);
            }
        }
    }
    for (size_t i = 0; i < COUNT_OF(groups) && groups[i]; i++) {
        for (int rank = 0; rank < groups[i]->size; rank++) {
            int process = rank_map_process(groups[i], rank);
            msg_wait(process_msg, &(struct wait){has_parted, describe_parting, &process});
        }
    }
    publish_now(process_msg, clock_now_ns());
}

static bool all_have_gone(void *unused)
{
    (void)unused;
    return self.partners.count == 0;
}

static void describe_finalizing(void *unused, struct wait_for *wait_for)
{
    (void)unused;
    wait_for_unknown(wait_for);
}

void joined_finalize(void)
{
    if (!self.link)
        return;
    self.is_finalizing = true;
    for (size_t at = 0; at < self.partners.capacity; at++)
        if (self.partners.entries[at].value)
            review_later(self.partners.entries[at].value);
    msg_wait(process_msg, &(struct wait){all_have_gone, describe_finalizing, NULL});
}

void joined_stop(void)
{
    if (!self.link)
        return;
    job.on_abort = NULL;
    self.link->ops->close(self.link);
    poller_stop();
    process_msg->platform->hold_group = NULL;
    map_destroy(&self.partners);
    memset(&self, 0, sizeof self);
}
