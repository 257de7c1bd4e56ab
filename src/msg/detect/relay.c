#include "msg/detect/relay.h"

#include "base/memory.h"
#include "base/sparse.h"
#include "os/clock.h"
#include "stall/range.h"

/* An idle rank may take 100 ms to answer. */
#define SILENT_AFTER_NS (150 * MILLISECOND_NS)
#define GIVE_UP_AFTER_NS (10 * SECOND_NS)

enum { DEPTH_LIMIT = 8, PAYLOAD_BYTES = 4 * KIB };

/* The `id` of a PACKET_RELAY. */
enum relay_step { STEP_SET, STEP_ASK, STEP_DELEGATE, STEP_ANSWER };

/* Begins every payload. */
struct relay_head {
    uint32_t serial;
    uint8_t kind, flags;
    uint8_t has_set; /* a bitmap of the members has come just before, in pieces */
    uint8_t depth;
    int32_t path[DEPTH_LIMIT]; /* from the root to the upper end of this hop */
    union {
        struct arc {
            int32_t first, end; /* as distances from the root */
        } arc;
        int32_t answerer;
    };
};

struct relay_payload {
    struct relay_head head;
    unsigned char body[PAYLOAD_BYTES - sizeof(struct relay_head)];
};

struct branch {
    struct list link;
    struct relay_head head;
    unsigned char *set;
    int64_t began_ns;
    bool has_tried_all;
    int part_count;
    struct part {
        struct arc whole, rest; /* the rest has been neither asked nor given away */
        int attempts;
    } parts[RELAY_FAN];
};

struct arriving_set {
    struct list link;
    int sender;
    size_t bytes;
    unsigned char *bitmap;
};

static struct platform *platform_of(const struct relay *relay)
{
    return relay->queries->idle->platform;
}

static int rank_count(const struct relay *relay)
{
    return platform_own_count(platform_of(relay));
}

static size_t set_bytes(const struct relay *relay)
{
    return ((size_t)rank_count(relay) + 7) / 8;
}

static struct query_peer *peer_at(const struct relay *relay, int process)
{
    return relay->queries->hooks->peer_of(relay->queries, process);
}

static void send_step(struct query_peer *peer, enum relay_step step, const struct relay_head *head,
                      const void *body, size_t bytes)
{
    struct relay_payload payload;
    payload.head = *head;
    memory_copy(payload.body, body, bytes);
    control_send(peer->channel,
                 &(struct control_packet){PACKET_RELAY, .id = step, .payload = &payload,
                                          sizeof *head + bytes});
}

/* A description is mostly zeros, so it travels packed. */
enum { PACKED_DESCRIPTION_BYTES = SPARSE_LIMIT_BYTES(sizeof(struct wait_description)) };

static_assert(sizeof(struct relay_head) + PACKED_DESCRIPTION_BYTES <= PAYLOAD_BYTES &&
                  sizeof(struct relay_head) + sizeof(struct wait_record) <= PAYLOAD_BYTES,
              "an answer must fit a packet of any link");

static bool description_unpack(const void *packed, size_t bytes,
                               struct wait_description *description)
{
    memset(description, 0, sizeof *description);
    bool is_sound = sparse_unpack(packed, bytes, description, sizeof *description);
    wait_description_clean(description);
    return is_sound;
}

/* Down the tree. */

static int rank_at(const struct relay *relay, const struct branch *branch, int distance)
{
    int root = branch->head.path[0], to_last = rank_count(relay) - root;
    return distance < to_last ? root + distance : distance - to_last;
}

static bool is_member(const struct relay *relay, const struct branch *branch, int distance)
{
    int rank = rank_at(relay, branch, distance);
    return !branch->set || (branch->set[rank / 8] & 1 << rank % 8);
}

static void send_down(const struct relay *relay, struct query_peer *peer, enum relay_step step,
                      struct relay_head head, const unsigned char *set)
{
    const size_t piece_bytes = PAYLOAD_BYTES - sizeof head;
    for (size_t at = 0; set && at < set_bytes(relay); at += piece_bytes)
        send_step(peer, STEP_SET, &head, set + at, MIN(set_bytes(relay) - at, piece_bytes));
    head.has_set = set != NULL;
    send_step(peer, step, &head, NULL, 0);
}

static bool ask(const struct relay *relay, const struct branch *branch, int distance)
{
    struct query_peer *peer = peer_at(relay, rank_at(relay, branch, distance));
    if (peer->relayed_by_us == RELAY_OWED_LIMIT)
        return false;
    peer->relayed_by_us++;
    send_down(relay, peer, STEP_ASK, branch->head,
              branch->head.kind == QUERY_PROOF ? branch->set : NULL);
    return true;
}

/* Leaves a member at each end of the arc, unless it has none. */
static void trim(const struct relay *relay, const struct branch *branch, struct arc *arc)
{
    while (arc->first < arc->end && !is_member(relay, branch, arc->first))
        arc->first++;
    while (arc->first < arc->end && !is_member(relay, branch, arc->end - 1))
        arc->end--;
}

static void ask_in_part(const struct relay *relay, const struct branch *branch, struct part *part,
                        int wanted)
{
    while (wanted > 0 && part->attempts < RELAY_ATTEMPTS && part->rest.first < part->rest.end) {
        wanted -= ask(relay, branch, part->attempts++ % 2 ? --part->rest.end : part->rest.first++);
        trim(relay, branch, &part->rest);
    }
}

static void branch_end(struct relay *relay, struct branch *branch)
{
    list_remove(&branch->link);
    relay->branch_count--;
    free(branch->set);
    free(branch);
}

static void branch_end_if_done(struct relay *relay, struct branch *branch)
{
    for (const struct part *part = branch->parts; part < branch->parts + branch->part_count; part++)
        if (part->rest.first < part->rest.end)
            return;
    branch_end(relay, branch);
}

static struct branch *branch_for(const struct relay *relay, int root)
{
    LIST_FOR_EACH (at, &relay->branches)
        if (CONTAINER_OF(at, struct branch, link)->head.path[0] == root)
            return CONTAINER_OF(at, struct branch, link);
    return NULL;
}

/* Into parts with equally many members. */
static void branch_cut(const struct relay *relay, struct branch *branch, struct arc arc)
{
    int member_count = 0;
    for (int distance = arc.first; distance < arc.end; distance++)
        member_count += is_member(relay, branch, distance);
    int each = (member_count + relay->fan - 1) / relay->fan, seen = 0;
    for (int distance = arc.first; distance < arc.end; distance++) {
        if (!is_member(relay, branch, distance))
            continue;
        if (seen++ % each == 0)
            branch->parts[branch->part_count++].whole.first = distance;
        branch->parts[branch->part_count - 1].whole.end = distance + 1;
    }
}

/* Takes over the `set`. A root's newer branch replaces its older one. The older may come later,
 * by way of a rank that has computed meanwhile. */
static void branch_begin(struct relay *relay, struct relay_head head, unsigned char *set)
{
    head.path[head.depth++] = platform_of(relay)->process;
    struct branch *branch = branch_for(relay, head.path[0]);
    bool is_outdated = branch && (int32_t)(head.serial - branch->head.serial) < 0;
    if (branch && !is_outdated)
        branch_end(relay, branch);
    if (is_outdated || (relay->branch_count >= RELAY_BRANCH_LIMIT && head.depth > 1)) {
        free(set);
        return;
    }
    branch = memory_allocate(sizeof *branch);
    *branch = (struct branch){.head = head, set, platform_now_ns(platform_of(relay))};
    list_append(&relay->branches, &branch->link);
    relay->branch_count++;
    if (head.depth == 1 && is_member(relay, branch, 0))
        ask(relay, branch, 0);
    branch_cut(relay, branch, head.arc);
    for (struct part *part = branch->parts; part < branch->parts + branch->part_count; part++) {
        part->rest = part->whole;
        ask_in_part(relay, branch, part, 1);
    }
    branch_end_if_done(relay, branch);
}

/* The peer has answered for itself. */
static void delegate(struct relay *relay, struct query_peer *peer, const struct relay_head *answer)
{
    struct branch *branch = branch_for(relay, answer->path[0]);
    if (!branch || branch->head.serial != answer->serial)
        return;
    int distance = answer->answerer - answer->path[0];
    distance += distance < 0 ? rank_count(relay) : 0;
    for (struct part *part = branch->parts; part < branch->parts + branch->part_count; part++) {
        if (distance < part->whole.first || distance >= part->whole.end ||
            part->rest.first == part->rest.end)
            continue;
        struct relay_head head = branch->head;
        head.arc = part->rest;
        part->rest.end = part->rest.first;
        send_down(relay, peer, STEP_DELEGATE, head, branch->set);
    }
    branch_end_if_done(relay, branch);
}

void relay_ask(struct relay *relay, enum query_kind kind, uint8_t flags, const bool *members)
{
    int count = rank_count(relay);
    relay->kind = kind;
    unsigned char *set = members ? memory_zeroed(set_bytes(relay), 1) : NULL;
    for (int rank = 0; members && rank < count; rank++)
        set[rank / 8] |= (unsigned char)(members[rank] << rank % 8);
    branch_begin(relay, (struct relay_head){++relay->serial, kind, flags, .arc = {1, count}}, set);
}

void relay_abandon(struct relay *relay)
{
    struct branch *branch = branch_for(relay, platform_of(relay)->process);
    if (branch)
        branch_end(relay, branch);
}

int64_t relay_advance(struct relay *relay, int64_t now_ns)
{
    int64_t until_ns = INT64_MAX;
    LIST_FOR_EACH_SAFE (at, &relay->branches) {
        struct branch *branch = CONTAINER_OF(at, struct branch, link);
        int64_t age_ns = now_ns - branch->began_ns;
        until_ns =
            MIN(until_ns,
                MAX((age_ns < SILENT_AFTER_NS ? SILENT_AFTER_NS : GIVE_UP_AFTER_NS) - age_ns, 1));
        if (age_ns >= GIVE_UP_AFTER_NS) {
            branch_end(relay, branch);
        } else if (age_ns >= SILENT_AFTER_NS && !branch->has_tried_all) {
            branch->has_tried_all = true;
            for (int part = 0; part < branch->part_count; part++)
                ask_in_part(relay, branch, &branch->parts[part], RELAY_ATTEMPTS);
            branch_end_if_done(relay, branch);
        }
    }
    return until_ns;
}

/* Up the tree. */

/* To a root that knows no other job, a wait for one may end at any time. Any other root asks again,
 * directly. */
static void hide_other_jobs(const struct platform *platform, struct wait_record *record)
{
    record->flags |= RECORD_KNOWS_OUTSIDERS;
    for (uint32_t i = 0; i < record->edge_count; i++) {
        if (record->edges[i].last >= platform_own_count(platform)) {
            record->flags |= RECORD_UNKNOWN | RECORD_AWAITS_OUTSIDER;
            record->edge_count = 0;
        }
    }
}

static void reply(const struct platform *platform, const struct relayed_answer *answer)
{
    struct relay_head head;
    memcpy(&head, answer->label, sizeof head);
    head.answerer = platform->process;
    answer->peer->relayed_to_us--;
    if (head.kind == QUERY_DESCRIPTION) {
        char packed[PACKED_DESCRIPTION_BYTES];
        send_step(answer->peer, STEP_ANSWER, &head, packed,
                  sparse_pack(answer->body, sizeof(struct wait_description), packed));
        return;
    }
    if (platform_is_joined(platform))
        hide_other_jobs(platform, answer->body);
    send_step(answer->peer, STEP_ANSWER, &head, answer->body, wait_record_bytes(answer->body));
}

static bool on_answer(struct relay *relay, struct query_peer *peer, struct relay_head head,
                      const void *body, size_t bytes, struct relay_news *news)
{
    if (head.path[head.depth - 1] != platform_of(relay)->process || head.answerer < 0 ||
        head.answerer >= rank_count(relay))
        return false;
    if (head.answerer == peer->channel->process) {
        if (peer->relayed_by_us == 0)
            return false;
        peer->relayed_by_us--;
        delegate(relay, peer, &head);
    }
    if (--head.depth > 0) {
        send_step(peer_at(relay, head.path[head.depth - 1]), STEP_ANSWER, &head, body, bytes);
        return true;
    }
    if (head.serial != relay->serial || head.kind != relay->kind)
        return true;
    news->record = body;
    if (head.kind == QUERY_DESCRIPTION ? !description_unpack(body, bytes, &news->description)
                                       : !wait_record_check(body, bytes, rank_count(relay)))
        return false;
    news->process = head.answerer;
    return true;
}

/* Arrivals. */

static struct arriving_set *set_from(const struct relay *relay, int sender)
{
    LIST_FOR_EACH (at, &relay->sets)
        if (CONTAINER_OF(at, struct arriving_set, link)->sender == sender)
            return CONTAINER_OF(at, struct arriving_set, link);
    return NULL;
}

static bool on_set_piece(struct relay *relay, int sender, const void *piece, size_t bytes)
{
    struct arriving_set *set = set_from(relay, sender);
    if (!set) {
        set = memory_allocate(sizeof *set);
        *set = (struct arriving_set){.sender = sender, .bitmap = memory_allocate(set_bytes(relay))};
        list_append(&relay->sets, &set->link);
    }
    if (bytes > set_bytes(relay) - set->bytes)
        return false;
    memory_copy(set->bitmap + set->bytes, piece, bytes);
    set->bytes += bytes;
    return true;
}

/* NULL unless all of one has come. */
static unsigned char *set_take(struct relay *relay, int sender)
{
    struct arriving_set *set = set_from(relay, sender);
    if (!set)
        return NULL;
    unsigned char *bitmap = set->bytes == set_bytes(relay) ? set->bitmap : NULL;
    if (!bitmap)
        free(set->bitmap);
    list_remove(&set->link);
    free(set);
    return bitmap;
}

static bool on_order(struct relay *relay, struct query_peer *peer, enum relay_step step,
                     const struct relay_head *head)
{
    unsigned char *set = set_take(relay, peer->channel->process);
    bool is_sound =
        head->has_set == (set != NULL) && head->path[head->depth - 1] == peer->channel->process;
    if (is_sound && step == STEP_DELEGATE && head->depth < DEPTH_LIMIT && head->arc.first > 0 &&
        head->arc.end <= rank_count(relay)) {
        branch_begin(relay, *head, set);
        return true;
    }
    is_sound &= step == STEP_ASK && peer->relayed_to_us < RELAY_OWED_LIMIT;
    if (is_sound) {
        peer->relayed_to_us++;
        queries_add_relayed(relay->queries, &(struct relayed_query){peer, head->kind, head->flags,
                                                                    set, set ? set_bytes(relay) : 0,
                                                                    head, sizeof *head, reply});
    }
    free(set);
    return is_sound;
}

static bool head_is_sound(const struct relay *relay, const struct relay_head *head)
{
    bool is_sound = head->kind >= QUERY_WAIT && head->kind < QUERY_KIND_COUNT && head->depth > 0 &&
                    head->depth <= DEPTH_LIMIT;
    for (int at = 0; is_sound && at < head->depth; at++)
        is_sound = head->path[at] >= 0 && head->path[at] < rank_count(relay);
    return is_sound;
}

bool relay_on_packet(struct relay *relay, struct query_peer *peer, struct packet_view view,
                     struct relay_news *news)
{
    struct relay_head head;
    news->rival = news->process = NO_RANK;
    if (view.packet->bytes < sizeof head || view.packet->bytes > PAYLOAD_BYTES ||
        peer->channel->process >= rank_count(relay))
        return false;
    memcpy(&head, view.payload, sizeof head);
    if (!head_is_sound(relay, &head))
        return false;
    const char *body = (const char *)view.payload + sizeof head;
    size_t bytes = view.packet->bytes - sizeof head;
    queries_note_news(relay->queries);
    if (view.packet->id == STEP_SET)
        return on_set_piece(relay, peer->channel->process, body, bytes);
    if (view.packet->id == STEP_ANSWER)
        return on_answer(relay, peer, head, body, bytes, news);
    if (view.packet->id == STEP_ASK && head.kind == QUERY_WAIT)
        news->rival = head.path[0];
    return on_order(relay, peer, view.packet->id, &head);
}

void relay_init(struct relay *relay, struct queries *queries)
{
    *relay = (struct relay){queries, .fan = RELAY_FAN};
    list_init(&relay->branches);
    list_init(&relay->sets);
}

void relay_destroy(struct relay *relay)
{
    LIST_FOR_EACH_SAFE (at, &relay->branches)
        branch_end(relay, CONTAINER_OF(at, struct branch, link));
    LIST_FOR_EACH_SAFE (at, &relay->sets)
        free(set_take(relay, CONTAINER_OF(at, struct arriving_set, link)->sender));
}
