#include "check/agreement.h"

#include "base/map.h"
#include "check/packet.h"
#include "check/pairing.h"
#include "type/op.h"

#include <stdio.h>

enum { FAN = 8 };

/* This rank's place in the tree of a communicator. */
struct agreement_tree {
    int references;
    struct rank_map *members; /* of both groups; NULL if there is nothing to check */
    int place;
    bool is_second_group;
    uint64_t context;
    uint32_t entered_count;
};

/* A claim, or a block, that came before this rank's own call. */
struct early_packet {
    struct list link;
    struct check_packet packet;
    char body[sizeof(struct collective_claim)];
};

struct block_body {
    struct fingerprint print;
    uint32_t operation;
    int32_t edge;
};

struct agreement {
    struct list link, early;
    uint64_t context;
    uint32_t number;

    /* From this rank's entry on. */
    struct agreement_tree *tree;
    struct check_site *site;
    struct collective_claim claim;
    const char *digested;
    struct block_claim *blocks; /* sorted, once one has come */
    int block_count, awaited_count;
    uint32_t digest_sum;
    bool are_blocks_sorted, have_all_entered, has_left;
    struct hold *hold;
};

static struct map trees, agreements;
static struct list all_agreements = {&all_agreements, &all_agreements};

/* Trees. */

static struct rank_map *members_of(const struct comm *comm, bool is_second_group)
{
    if (!comm->is_inter)
        return rank_map_hold(comm->local);
    const struct rank_map *first = is_second_group ? comm->peers : comm->local;
    const struct rank_map *second = is_second_group ? comm->local : comm->peers;
    int size = first->size + second->size;
    int *processes = memory_zeroed((size_t)size, sizeof *processes);
    for (int i = 0; i < size; i++)
        processes[i] = i < first->size ? rank_map_process(first, i)
                                       : rank_map_process(second, i - first->size);
    struct rank_map *members = rank_map_create(size, processes);
    free(processes);
    return members;
}

static void tree_release(struct agreement_tree *tree)
{
    if (--tree->references > 0)
        return;
    if (tree->members)
        rank_map_release(tree->members);
    free(tree);
}

static void tree_close(void *state)
{
    struct agreement_tree *tree = state;
    if (map_get(&trees, tree->context) == tree)
        map_remove(&trees, tree->context);
    tree_release(tree);
}

static struct agreement_tree *tree_of(struct comm *comm)
{
    if (comm->agreement.state)
        return comm->agreement.state;
    struct agreement_tree *tree = memory_zeroed(1, sizeof *tree);
    tree->references = 1;
    tree->context = comm->first_id;
    tree->is_second_group = rank_map_process(comm->peers, 0) < rank_map_process(comm->local, 0);
    tree->place = comm->rank + (tree->is_second_group ? comm->peer_count : 0);
    struct rank_map *members = members_of(comm, tree->is_second_group);
    if (members->size > 1 && check_covers_all(members)) {
        tree->members = members;
        map_set(&trees, tree->context, tree);
    } else {
        rank_map_release(members);
    }
    comm->agreement = (struct extension){tree, tree_close};
    return tree;
}

static int child_count(const struct agreement_tree *tree)
{
    return (int)MAX(0, MIN(FAN, tree->members->size - ((int64_t)tree->place * FAN + 1)));
}

/* Agreements. */

static uint64_t key_of(uint64_t context, uint32_t number)
{
    uint64_t key = context * UINT64_C(0xd1342543de82ef95);
    return (key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15) + number;
}

static struct agreement *agreement_of(uint64_t context, uint32_t number)
{
    struct agreement *agreement = map_get(&agreements, key_of(context, number));
    if (agreement)
        return agreement;
    agreement = memory_allocate(sizeof *agreement);
    *agreement = (struct agreement){.context = context, .number = number};
    list_init(&agreement->early);
    list_append(&all_agreements, &agreement->link);
    map_set(&agreements, key_of(context, number), agreement);
    return agreement;
}

static void destroy(struct agreement *agreement)
{
    LIST_FOR_EACH_SAFE (at, &agreement->early)
        free(CONTAINER_OF(at, struct early_packet, link));
    if (agreement->tree)
        tree_release(agreement->tree);
    map_remove(&agreements, key_of(agreement->context, agreement->number));
    list_remove(&agreement->link);
    free(agreement->blocks);
    free(agreement);
}

static void send(const struct agreement *agreement, int process, enum check_topic topic,
                 const void *body, size_t bytes)
{
    check_packet_send(&(struct check_packet){process, topic, agreement->context,
                                             (int)agreement->number, body ? agreement->site : NULL,
                                             body, bytes});
}

/* Comparing. */

void agreement_compare_data(int sender, const struct check_site *sent_at,
                            const struct fingerprint *sent, const struct check_site *site,
                            const struct fingerprint *received)
{
    static const struct check_rule unequal = {
        FINDING_ERROR, "collective-size",
        "In a collective, the amount that is sent must be exactly the amount that is received."};
    const struct check_rule *rule = fingerprints_clash(sent, received);
    if (rule && sent->bytes != received->bytes && sent->parts[0] == received->parts[0])
        rule = &unequal;
    else if (rule && (sent->bytes == 0 || received->bytes == 0))
        rule = &unequal;
    struct finding *finding = rule ? finding_begin(rule, sent_at, site) : NULL;
    if (!finding)
        return;
    bool is_own = sender == job.rank;
    finding_add_party(finding, sender, sent_at, "%s %s", is_own ? "sends" : "gives",
                      fingerprint_text(sent).chars);
    finding_add_party(finding, job.rank, site, "%s %s", is_own ? "receives" : "gives",
                      fingerprint_text(received).chars);
    finding_end(finding, "the two sides of a collective disagree on the %s of its data",
                rule == &unequal ? "count" : "type");
}

enum claim_field { FIELD_OPERATION, FIELD_ROOT, FIELD_OP, FIELD_IN_PLACE, FIELD_DIGEST };

static void add_claim(struct finding *finding, int process, const struct check_site *site,
                      const struct collective_claim *claim, enum claim_field field)
{
    if (field == FIELD_ROOT)
        finding_add_party(finding, process, site, "takes rank %d for the root", claim->root);
    else if (field == FIELD_OP && op_index_is_predefined(claim->op))
        finding_add_party(finding, process, site, "gives %s", op_label(op_at(claim->op)));
    else if (field == FIELD_OP)
        finding_add_party(finding, process, site, "gives a user's operation that %s",
                          claim->op == CLAIM_COMMUTATIVE_OP ? "commutes" : "does not commute");
    else if (field == FIELD_IN_PLACE)
        finding_add_party(finding, process, site, "gives %s",
                          claim->flags & CLAIM_IN_PLACE ? "MPI_IN_PLACE" : "a send buffer");
    else
        finding_add_party(finding, process, site, "makes its call");
}

static const struct check_rule argument_rule = {FINDING_ERROR, "collective-argument",
                                                "Every rank of the group must give the same."};

static void tell(const struct agreement *own, const struct check_packet *packet,
                 const struct collective_claim *theirs, enum claim_field field)
{
    static const struct check_rule order = {
        FINDING_FATAL, "collective-order",
        "Every rank of a communicator must make the same collective calls, in the same order."};
    static const struct check_rule root = {FINDING_FATAL, "collective-root",
                                           "Every rank must name the same root."};
    static const struct check_rule op = {FINDING_FATAL, "collective-op",
                                         "Every rank must reduce with the same operation."};
    const struct {
        const struct check_rule *rule;
        const char *subject;
    } faults[] = {
        [FIELD_OPERATION] = {&order, "which collective comes next"},
        [FIELD_ROOT] = {&root, "the root of a collective"},
        [FIELD_OP] = {&op, "the operation of a reduction"},
        [FIELD_IN_PLACE] = {&argument_rule, "whether a collective is in place"},
        [FIELD_DIGEST] = {&argument_rule, own->digested},
    };
    struct finding *finding = finding_begin(faults[field].rule, own->site, packet->site);
    if (!finding)
        return;
    add_claim(finding, job.rank, own->site, &own->claim, field);
    add_claim(finding, packet->process, packet->site, theirs, field);
    finding_end(finding, "the ranks disagree on %s", faults[field].subject);
}

static void compare_claims(const struct agreement *agreement, const struct check_packet *packet,
                           const struct collective_claim *theirs)
{
    const struct collective_claim *own = &agreement->claim;
    unsigned differing = own->flags ^ theirs->flags;
    if (own->operation != theirs->operation) {
        tell(agreement, packet, theirs, FIELD_OPERATION);
        return;
    }
    if (own->root != theirs->root && own->root >= 0 && theirs->root >= 0)
        tell(agreement, packet, theirs, FIELD_ROOT);
    if (own->op != theirs->op && own->op && theirs->op)
        tell(agreement, packet, theirs, FIELD_OP);
    if (differing & CLAIM_IN_PLACE)
        tell(agreement, packet, theirs, FIELD_IN_PLACE);
    if (own->flags & theirs->flags & CLAIM_HAS_DATA)
        agreement_compare_data(packet->process, packet->site, &theirs->print, agreement->site,
                               &own->print);
    if (own->digest != theirs->digest && agreement->digested && !(own->flags & CLAIM_SUMS) &&
        !(differing & CLAIM_SECOND_GROUP))
        tell(agreement, packet, theirs, FIELD_DIGEST);
}

static int compare_places(const void *one, const void *other)
{
    const struct block_claim *first = one, *second = other;
    return first->process != second->process ? first->process - second->process
                                             : first->edge - second->edge;
}

static void compare_block(struct agreement *agreement, const struct check_packet *packet)
{
    struct block_body body;
    memcpy(&body, packet->body, sizeof body);
    size_t count = (size_t)agreement->block_count;
    if (count == 0 || body.operation != agreement->claim.operation || body.edge < 0)
        return;
    if (!agreement->are_blocks_sorted)
        qsort(agreement->blocks, count, sizeof *agreement->blocks, compare_places);
    agreement->are_blocks_sorted = true;
    const struct block_claim *own =
        bsearch(&(struct block_claim){.process = packet->process, .edge = body.edge},
                agreement->blocks, count, sizeof *own, compare_places);
    if (own)
        agreement_compare_data(packet->process, packet->site, &body.print, agreement->site,
                               &own->print);
}

/* Up the tree, and down. */

static void pass_down(struct agreement *agreement)
{
    const struct agreement_tree *tree = agreement->tree;
    for (int i = 0; i < child_count(tree); i++)
        send(agreement, rank_map_process(tree->members, tree->place * FAN + 1 + i),
             TOPIC_ALL_ENTERED, NULL, 0);
    agreement->have_all_entered = true;
    if (agreement->has_left)
        destroy(agreement);
    else if (agreement->hold)
        hold_release(agreement->hold);
}

static void count_entry(struct agreement *agreement)
{
    static const struct check_rule unbalanced = {
        FINDING_ERROR, "collective-argument",
        "Every rank that is named in such an argument must give the same in turn."};
    const struct agreement_tree *tree = agreement->tree;
    if (--agreement->awaited_count != 0)
        return;
    struct collective_claim claim = agreement->claim;
    if (claim.flags & CLAIM_SUMS)
        claim.digest += agreement->digest_sum;
    if (tree->place > 0) {
        send(agreement, rank_map_process(tree->members, (tree->place - 1) / FAN), TOPIC_COLLECTIVE,
             &claim, sizeof claim);
        return;
    }
    if ((claim.flags & CLAIM_SUMS) && claim.digest != 0)
        finding_tell(&unbalanced, agreement->site, "the ranks disagree on %s", agreement->digested);
    pass_down(agreement);
}

static void take(struct agreement *agreement, const struct check_packet *packet)
{
    if (packet->topic == TOPIC_BLOCK) {
        compare_block(agreement, packet);
        return;
    }
    struct collective_claim theirs;
    memcpy(&theirs, packet->body, sizeof theirs);
    compare_claims(agreement, packet, &theirs);
    agreement->digest_sum += theirs.digest;
    count_entry(agreement);
}

static bool on_claim(const struct check_packet *packet)
{
    struct fingerprint print;
    if (!packet->site ||
        packet->bytes != (packet->topic == TOPIC_BLOCK ? sizeof(struct block_body)
                                                       : sizeof(struct collective_claim)))
        return false;
    if (!fingerprint_is_valid(memcpy(&print, packet->body, sizeof print)))
        return false;
    uint32_t number = (uint32_t)packet->tag;
    const struct agreement_tree *tree = map_get(&trees, packet->context);
    /* No data follows an empty block, so the call may be over when word of it comes. */
    if (tree && (int32_t)(number - tree->entered_count) < 0 &&
        !map_get(&agreements, key_of(packet->context, number)))
        return true;
    struct agreement *agreement = agreement_of(packet->context, number);
    if (agreement->tree) {
        take(agreement, packet);
        return true;
    }
    struct early_packet *early = memory_allocate(sizeof *early);
    early->packet = *packet;
    early->packet.body = memcpy(early->body, packet->body, packet->bytes);
    list_append(&agreement->early, &early->link);
    return true;
}

static bool on_all_entered(const struct check_packet *packet)
{
    struct agreement *agreement =
        map_get(&agreements, key_of(packet->context, (uint32_t)packet->tag));
    if (!agreement || !agreement->tree)
        return false;
    pass_down(agreement);
    return true;
}

struct agreement *agreement_enter(struct comm *comm, struct check_site *site,
                                  const struct collective_claim *claim, const char *digested,
                                  struct block_claim *blocks, int block_count)
{
    struct agreement_tree *tree = tree_of(comm);
    if (!tree->members) {
        free(blocks);
        return NULL;
    }
    pairing_note_influence();
    struct agreement *agreement = agreement_of(tree->context, tree->entered_count++);
    tree->references++;
    agreement->tree = tree;
    agreement->site = site;
    agreement->claim = *claim;
    agreement->claim.flags |= tree->is_second_group ? CLAIM_SECOND_GROUP : 0;
    agreement->digested = digested;
    agreement->blocks = blocks;
    agreement->block_count = block_count;
    agreement->awaited_count = child_count(tree) + 1;
    LIST_FOR_EACH (at, &agreement->early)
        take(agreement, &CONTAINER_OF(at, struct early_packet, link)->packet);
    count_entry(agreement);
    return agreement;
}

void agreement_send_block(const struct agreement *agreement, const struct block_claim *block)
{
    struct block_body body = {block->print, agreement->claim.operation, block->edge};
    send(agreement, block->process, TOPIC_BLOCK, &body, sizeof body);
}

bool agreement_hold(struct agreement *agreement, struct hold *hold)
{
    if (!agreement || agreement->have_all_entered)
        return false;
    hold->site = agreement->site;
    hold->members = agreement->tree->members;
    agreement->hold = hold;
    return hold_begin(hold);
}

void agreement_leave(struct agreement *agreement)
{
    if (!agreement)
        return;
    agreement->has_left = true;
    if (agreement->have_all_entered)
        destroy(agreement);
}

void agreements_start(void)
{
    check_packet_listen(TOPIC_COLLECTIVE, on_claim);
    check_packet_listen(TOPIC_BLOCK, on_claim);
    check_packet_listen(TOPIC_ALL_ENTERED, on_all_entered);
}

/* One whose request was never completed stays with that. */
void agreements_stop(void)
{
    LIST_FOR_EACH_SAFE (at, &all_agreements) {
        struct agreement *agreement = CONTAINER_OF(at, struct agreement, link);
        if (agreement->has_left || !agreement->tree)
            destroy(agreement);
    }
    list_init(&all_agreements);
    map_destroy(&agreements);
    map_destroy(&trees);
}
