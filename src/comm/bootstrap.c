#include "comm/bootstrap.h"

#include "base/map.h"
#include "base/memory.h"
#include "comm/construct.h"
#include "comm/group.h"
#include "job/job.h"

static struct context *bootstrap_context;
static struct rank_map *all_processes;

enum purpose { MAKE_INTRACOMM, JOIN_WITHIN_GROUP, JOIN_BETWEEN_LEADERS };

/* On the new communicator's context, lists have those as their tags, and a member's contact this.
 */
enum { CONTACT_TAG = JOIN_BETWEEN_LEADERS + 1 };

/* Says which bootstrap a message is for. It has no padding, so its bytes can be compared. */
struct bootstrap_label {
    uint64_t parent_id;
    uint64_t members_hash; /* only catches callers that disagree on the group */
    int32_t tag, purpose;
    char text[BOOTSTRAP_TEXT_LIMIT + 1];
};

struct bootstrap_payload {
    struct context_offer offer;

    /* In a leader's message about its group, and then of both. */
    int32_t group_size;
    uint8_t spans_jobs, spans_hosts;
};

/* It is sent only up to the end of the label's text. */
struct bootstrap_message {
    struct bootstrap_payload payload;
    struct bootstrap_label label;
};

void bootstrap_start(uint64_t context_id, struct rank_map *everybody)
{
    all_processes = everybody;
    bootstrap_context =
        context_open(process_msg, context_id, CONTEXT_COLLECTIVE, everybody, job.rank);
    context_set_name(bootstrap_context, "a communicator being made");
    context_keep_while_finalizing(bootstrap_context);
}

struct bootstrap_key bootstrap_key_of_tag(const struct comm *parent, int tag)
{
    return (struct bootstrap_key){parent->first_id, tag, ""};
}

/* No communicator has id 0. */
struct bootstrap_key bootstrap_key_of_text(const char *text)
{
    return (struct bootstrap_key){.text = text};
}

/* Messages. */

/* `members` is NULL between leaders. */
static struct bootstrap_label label_of(struct bootstrap_key key, enum purpose purpose,
                                       const struct rank_map *members)
{
    struct bootstrap_label label = {.parent_id = key.parent_id, .tag = key.tag, .purpose = purpose};
    for (int i = 0; members && i < members->size; i++)
        label.members_hash =
            hash_mix(label.members_hash + 1 +
                     process_table_name(&job.processes, rank_map_process(members, i)).rank);
    size_t length = strlen(key.text);
    assert(length <= BOOTSTRAP_TEXT_LIMIT);
    memcpy(label.text, key.text, length);
    return label;
}

static size_t label_bytes(const struct bootstrap_label *label)
{
    return offsetof(struct bootstrap_label, text) + strlen(label->text) + 1;
}

/* The message must stay until the send is complete. */
static struct request *message_start_send(const struct bootstrap_message *message, int process)
{
    size_t bytes = offsetof(struct bootstrap_message, label) + label_bytes(&message->label);
    struct buffer data = buffer_of_bytes(message, bytes);
    process_need(process, 1);
    return msg_start_send(&(struct envelope){bootstrap_context, process, 0}, &data, SEND_STANDARD);
}

/* A receive of the next message from a process, whichever thread that turns out to be for. */
struct bootstrap_receive {
    struct list link;
    int process;
    struct request *receive;
    struct bootstrap_message message;
};

/* Oldest first, until a bootstrap takes them. Of those from one process, only the last can be
 * incomplete. A process waits for an answer in each bootstrap, so its threads bound them. */
static struct list receives = {&receives, &receives};

void bootstrap_stop(void)
{
    LIST_FOR_EACH_SAFE (at, &receives)
        free(CONTAINER_OF(at, struct bootstrap_receive, link));
    list_init(&receives);
    bootstrap_context = NULL;
    all_processes = NULL;
}

struct bootstrap_wait {
    int process;
    const struct bootstrap_label *label;
};

/* The receive that has the message, or that may yet bring it; NULL if there is neither. */
static struct bootstrap_receive *receive_find(const struct bootstrap_wait *awaited)
{
    LIST_FOR_EACH (at, &receives) {
        struct bootstrap_receive *pending = CONTAINER_OF(at, struct bootstrap_receive, link);
        if (pending->process == awaited->process &&
            (!pending->receive->complete ||
             memcmp(&pending->message.label, awaited->label, label_bytes(awaited->label)) == 0))
            return pending;
    }
    return NULL;
}

static void receive_start(int process)
{
    struct bootstrap_receive *pending = memory_zeroed(1, sizeof *pending);
    struct buffer room = buffer_of_bytes(&pending->message, sizeof pending->message);
    process_need(process, 1);
    pending->process = process;
    pending->receive = msg_start_receive(&(struct envelope){bootstrap_context, process, 0}, &room);
    list_append(&receives, &pending->link);
}

static bool awaited_is_over(void *awaited)
{
    const struct bootstrap_receive *pending = receive_find(awaited);
    return !pending || pending->receive->complete;
}

static void awaited_describe(void *state, struct wait_for *wait_for)
{
    const struct bootstrap_wait *awaited = state;
    LIST_FOR_EACH (at, &receives) {
        const struct bootstrap_receive *other = CONTAINER_OF(at, struct bootstrap_receive, link);
        if (other->process == awaited->process && other->receive->complete)
            wait_for_set_remark(wait_for, "%s is making a communicator with another tag or group",
                                process_table_text(&job.processes, awaited->process).chars);
    }
    wait_for_process(wait_for, awaited->process);
}

static struct bootstrap_payload payload_receive(int process, const struct bootstrap_label *label)
{
    struct bootstrap_wait awaited = {process, label};
    struct bootstrap_receive *pending;
    while (!(pending = receive_find(&awaited)) || !pending->receive->complete) {
        if (pending)
            msg_wait(process_msg, &(struct wait){awaited_is_over, awaited_describe, &awaited});
        else
            receive_start(process);
    }
    struct bootstrap_payload payload = pending->message.payload;
    list_remove(&pending->link);
    request_free(pending->receive);
    free(pending);
    return payload;
}

/* The tree. */

/* A tree over `members`, in which places are counted from the root. */
struct bootstrap_tree {
    const struct rank_map *members;
    int place, root;
    struct bootstrap_message message;
};

static struct bootstrap_tree tree_of(const struct rank_map *members, int rank, int root,
                                     struct bootstrap_key key, enum purpose purpose)
{
    struct bootstrap_message message = {{.offer = offer_make(rank == root)},
                                        label_of(key, purpose, members)};
    return (struct bootstrap_tree){members, (rank - root + members->size) % members->size, root,
                                   message};
}

/* The process that is `distance` places on from this one. */
static int process_at(const struct bootstrap_tree *tree, int distance)
{
    int rank = (tree->place + distance + tree->root) % tree->members->size;
    return rank_map_process(tree->members, rank);
}

/* A place's parent lies this far below it, and its children at the smaller powers of two above. */
static int parent_distance(const struct bootstrap_tree *tree)
{
    int distance = 1;
    while (distance < tree->members->size && !(tree->place & distance))
        distance *= 2;
    return distance;
}

static bool has_place(const struct bootstrap_tree *tree, int distance)
{
    return tree->place + distance < tree->members->size;
}

static void tree_send(const struct bootstrap_tree *tree, int distance)
{
    request_finish(message_start_send(&tree->message, process_at(tree, distance)), NULL);
}

/* Leaves the combined offer of all members in the root's message. */
static void reduce_offers(struct bootstrap_tree *tree)
{
    struct bootstrap_message *message = &tree->message;
    for (int distance = 1; distance < parent_distance(tree) && has_place(tree, distance);
         distance *= 2) {
        struct bootstrap_payload child =
            payload_receive(process_at(tree, distance), &message->label);
        offer_combine(&message->payload.offer, &child.offer);
    }
    if (tree->place > 0)
        tree_send(tree, -parent_distance(tree));
}

static void bcast_payload(struct bootstrap_tree *tree)
{
    struct bootstrap_message *message = &tree->message;
    if (tree->place > 0)
        message->payload =
            payload_receive(process_at(tree, -parent_distance(tree)), &message->label);
    for (int distance = parent_distance(tree) / 2; distance > 0; distance /= 2)
        if (has_place(tree, distance))
            tree_send(tree, distance);
}

enum error bootstrap_open_comm(struct bootstrap_key key, struct comm **comm)
{
    struct bootstrap_tree tree = tree_of((*comm)->local, (*comm)->rank, 0, key, MAKE_INTRACOMM);
    reduce_offers(&tree);
    bcast_payload(&tree);
    return offer_accept(&tree.message.payload.offer, comm);
}

/* Turns a leader's payload for its own group into both offers and the size of the remote group. */
static void exchange_payload(const struct intercomm_side *side, struct bootstrap_payload *payload)
{
    struct bootstrap_message mine = {
        {payload->offer, side->group->size,
         side->remote_leader >= job.size || joined_is_in(side->group),
         job_host_of(side->remote_leader) != job.host || joined_spans_hosts(side->group)},
        label_of(side->leaders_key, JOIN_BETWEEN_LEADERS, NULL)};
    struct request *send = message_start_send(&mine, side->remote_leader);
    *payload = payload_receive(side->remote_leader, &mine.label);
    request_finish(send, NULL);
    offer_combine(&payload->offer, &mine.payload.offer);
    payload->spans_jobs |= mine.payload.spans_jobs;
    payload->spans_hosts |= mine.payload.spans_hosts;
}

static void bcast_group(const struct bootstrap_tree *tree, struct context *context,
                        const struct buffer *remote)
{
    struct envelope peer = {.context = context, .tag = JOIN_WITHIN_GROUP};
    if (tree->place > 0) {
        peer.rank = process_at(tree, -parent_distance(tree));
        msg_receive(&peer, remote, NULL);
    }
    for (int distance = parent_distance(tree) / 2; distance > 0; distance /= 2) {
        peer.rank = process_at(tree, distance);
        if (has_place(tree, distance))
            msg_send(&peer, remote, SEND_STANDARD);
    }
}

/* Gives every member the other group's `remote`, for the leader's `local`. */
static void exchange_lists(const struct intercomm_side *side, const struct bootstrap_tree *tree,
                           struct context *context, struct buffer local, struct buffer remote)
{
    if (tree->place == 0) {
        struct envelope other = {context, side->remote_leader, JOIN_BETWEEN_LEADERS};
        struct request *send = msg_start_send(&other, &local, SEND_STANDARD);
        msg_receive(&other, &remote, NULL);
        request_finish(send, NULL);
    }
    bcast_group(tree, context, &remote);
}

/* Within one job, a process is its index. */
static struct rank_map *learn_processes(const struct intercomm_side *side,
                                        const struct bootstrap_tree *tree, struct context *context)
{
    size_t local_size = tree->place == 0 ? (size_t)side->group->size : 0;
    size_t remote_size = (size_t)tree->message.payload.group_size;
    int *local = memory_zeroed(local_size + remote_size, sizeof *local);
    int *remote = local + local_size;
    for (size_t rank = 0; rank < local_size; rank++)
        local[rank] = rank_map_process(side->group, (int)rank);
    exchange_lists(side, tree, context, buffer_of_bytes(local, local_size * sizeof *local),
                   buffer_of_bytes(remote, remote_size * sizeof *remote));
    struct rank_map *map = rank_map_create((int)remote_size, remote);
    free(local);
    return map;
}

/* Between jobs, some members may never have heard of each other. This begins a join. */
static struct rank_map *learn_contacts(const struct intercomm_side *side,
                                       const struct bootstrap_tree *tree, struct context *context)
{
    size_t local_size = tree->place == 0 ? (size_t)side->group->size : 0;
    size_t remote_size = (size_t)tree->message.payload.group_size;
    struct contact own = joined_begin(tree->message.payload.spans_hosts);
    struct contact *local = memory_zeroed(local_size + remote_size, sizeof own);
    struct contact *remote = local + local_size;
    struct envelope member = {context, rank_map_process(side->group, side->leader), CONTACT_TAG};
    struct buffer data = buffer_of_bytes(&own, sizeof own);
    struct request *send = msg_start_send(&member, &data, SEND_STANDARD);
    for (size_t rank = 0; rank < local_size; rank++) {
        member.rank = rank_map_process(side->group, (int)rank);
        data = buffer_of_bytes(&local[rank], sizeof own);
        msg_receive(&member, &data, NULL);
    }
    request_finish(send, NULL);
    exchange_lists(side, tree, context, buffer_of_bytes(local, local_size * sizeof own),
                   buffer_of_bytes(remote, remote_size * sizeof own));
    groups_forget_departed_jobs();
    struct rank_map *map = joined_connect(remote, (int)remote_size, KINSHIP_NONE);
    free(local);
    return map;
}

/* Once all have the payload. Returns one reference. */
static struct rank_map *learn_remote_group(const struct intercomm_side *side,
                                           const struct bootstrap_tree *tree)
{
    const struct bootstrap_payload *payload = &tree->message.payload;
    uint64_t id = (uint64_t)payload->offer.first_id + COMM_CONTEXT_BOOTSTRAP;
    struct context *context =
        context_open(process_msg, id, CONTEXT_COLLECTIVE, all_processes, job.rank);
    struct rank_map *remote =
        (payload->spans_jobs ? learn_contacts : learn_processes)(side, tree, context);
    context_close(context);
    return remote;
}

/* Also a barrier of both groups. */
static void agree_on_payload(const struct intercomm_side *side, struct bootstrap_tree *tree)
{
    reduce_offers(tree);
    if (tree->place == 0)
        exchange_payload(side, &tree->message.payload);
    bcast_payload(tree);
}

enum error bootstrap_join_groups(const struct intercomm_side *side, struct comm **inter)
{
    struct bootstrap_tree tree =
        tree_of(side->group, side->rank, side->leader, side->group_key, JOIN_WITHIN_GROUP);
    agree_on_payload(side, &tree);
    struct rank_map *remote = learn_remote_group(side, &tree);
    int shared = ranks_count_shared(remote, side->group);
    enum error error;
    if (shared > 0) {
        error = error_set(ERR_COMM, "the two groups must be disjoint, but %d processes are in both",
                          shared);
    } else {
        *inter = comm_create(comm_reserve_index(), side->group, side->rank, remote);
        error = offer_accept(&tree.message.payload.offer, inter);
    }
    if (tree.message.payload.spans_jobs) {
        agree_on_payload(side, &tree);
        joined_end(remote);
    }
    rank_map_release(remote);
    return error;
}
