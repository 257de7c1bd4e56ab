#include "check/pairing.h"

#include "base/map.h"
#include "check/fingerprint.h"
#include "check/hold.h"
#include "check/packet.h"
#include "os/clock.h"

/* About 8 MiB of notices. */
enum { NOTICE_LIMIT = 1 << 16 };

enum { RECENT_WILDCARDS = 4 };

struct notice_body {
    struct fingerprint print;
    int64_t sent_ns; /* from another host, the time of its arrival instead */
    uint32_t hold_serial, flags;
};

struct sent_notice {
    struct list link;
    const struct check_site *site;
    struct notice_body is;
    uint64_t influence_count; /* at its arrival */
};

struct receipt {
    struct list link; /* in a lane */
    struct lane_name pattern, got;
    struct rank_map *peers;
    const struct outcome *outcome; /* NULL once it is settled */
    enum receipt_form form;
    uint64_t order, influence_count;
    int64_t posted_ns;
    struct receipt *delays; /* see receipt_settle() */
    int references;

    /* It is judged when it has both sites. */
    const struct check_site *site;
    struct typed_array array;
    struct sent_notice sent;
    bool is_doubtful; /* see pair() */
};

/* It exists while it has something in it. One that is named with a wildcard has only `posted`. */
struct notice_lane {
    struct list link;
    struct lane_name name;
    struct list posted;           /* receipts that are not settled */
    struct list notices, matched; /* notices and settled receipts; one of the two is empty */
};

struct wildcard_match {
    struct lane_name pattern;
    const struct check_site *site, *sent_at;
    int process;
    uint64_t order, influence_count;
};

static struct {
    struct map by_name;
    struct list lanes;
    uint64_t posted_count, influence_count, notice_count;
    bool *is_deaf_to, *is_mute_to; /* by process */
    bool is_running, has_finalized;
    struct wildcard_match wildcards[RECENT_WILDCARDS];
    unsigned wildcard_count;
} pairing;

/* Lanes. */

static uint64_t key_of(const struct lane_name *name)
{
    uint64_t key = name->context * UINT64_C(0xd1342543de82ef95);
    return (key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15) +
           ((uint64_t)(uint32_t)name->process << 32 | (uint32_t)name->tag);
}

static struct notice_lane *lane_of(const struct lane_name *name)
{
    struct notice_lane *lane = map_get(&pairing.by_name, key_of(name));
    if (lane)
        return lane;
    lane = memory_allocate(sizeof *lane);
    lane->name = *name;
    list_init(&lane->posted);
    list_init(&lane->notices);
    list_init(&lane->matched);
    list_append(&pairing.lanes, &lane->link);
    map_set(&pairing.by_name, key_of(name), lane);
    return lane;
}

static void lane_trim(struct notice_lane *lane)
{
    if (!list_is_empty(&lane->posted) || !list_is_empty(&lane->notices) ||
        !list_is_empty(&lane->matched))
        return;
    map_remove(&pairing.by_name, key_of(&lane->name));
    list_remove(&lane->link);
    free(lane);
}

static void acknowledge(int process, struct notice_body *notice)
{
    if (notice->hold_serial)
        check_packet_send(&(struct check_packet){
            .process = process, .topic = TOPIC_MATCHED, .context = notice->hold_serial});
    notice->hold_serial = 0;
}

static void notice_drop(int process, struct sent_notice *notice)
{
    acknowledge(process, &notice->is);
    list_remove(&notice->link);
    pairing.notice_count--;
    free(notice);
}

static void lane_clear(struct notice_lane *lane)
{
    LIST_FOR_EACH_SAFE (at, &lane->notices)
        notice_drop(lane->name.process, CONTAINER_OF(at, struct sent_notice, link));
    LIST_FOR_EACH_SAFE (at, &lane->matched)
        receipt_release(CONTAINER_OF(at, struct receipt, link));
    list_init(&lane->matched);
    lane_trim(lane);
}

static void stop_listening(int process)
{
    pairing.is_deaf_to[process] = true;
    LIST_FOR_EACH_SAFE (at, &pairing.lanes) {
        struct notice_lane *lane = CONTAINER_OF(at, struct notice_lane, link);
        if (lane->name.process == process)
            lane_clear(lane);
    }
}

/* Judging. */

static const struct check_rule *type_fault(const struct receipt *receipt,
                                           const struct notice_body *notice)
{
    static const struct check_rule truncated = {
        FINDING_ERROR, "message-too-long",
        "Give the receive a larger count, or ask MPI_Probe for the size."};
    static const struct check_rule unequal = {
        FINDING_ERROR, "partition-mismatch",
        "The partitions of both sides must add up to the same size."};
    size_t room = typed_array_bytes(&receipt->array);
    if ((notice->flags & SENT_PARTITIONED) && notice->print.bytes != room)
        return &unequal;
    if (notice->print.bytes > room)
        return &truncated;
    struct fingerprint own = fingerprint_of(receipt->array.type, notice->print.bytes);
    return fingerprints_clash(&notice->print, &own);
}

static void judge_types(const struct receipt *receipt)
{
    const struct sent_notice *sent = &receipt->sent;
    const struct check_rule *rule = type_fault(receipt, &sent->is);
    struct finding *finding = rule ? finding_begin(rule, sent->site, receipt->site) : NULL;
    if (!finding)
        return;
    struct fingerprint own =
        fingerprint_of(receipt->array.type, typed_array_bytes(&receipt->array));
    finding_add_party(finding, receipt->got.process, sent->site, "sends %s with tag %d",
                      fingerprint_text(&sent->is.print).chars, receipt->got.tag);
    finding_add_party(finding, job.rank, receipt->site, "receives %s",
                      fingerprint_text(&own).chars);
    finding_end(finding, "a message %s",
                sent->is.print.bytes > own.bytes ? "is longer than its receive buffer"
                                                 : "is not received as what it was sent as");
}

/* MPI 4.1, 3.4. Nothing can tell another rank that a blocking receive has begun. */
static void judge_readiness(const struct receipt *receipt)
{
    static const char remedy[] = "Post the receive with MPI_Irecv and then tell the sender, or use "
                                 "MPI_Send.";
    static const struct check_rule early = {FINDING_ERROR, "ready-send", remedy};
    static const struct check_rule lucky = {FINDING_NOTE, "ready-send", remedy};
    bool is_early = receipt->sent.is.sent_ns < receipt->posted_ns;
    if (!is_early && receipt->form != RECEIPT_BLOCKING)
        return;
    struct finding *finding =
        finding_begin(is_early ? &early : &lucky, receipt->sent.site, receipt->site);
    if (!finding)
        return;
    finding_add_party(finding, receipt->got.process, receipt->sent.site, "sends in ready mode");
    finding_add_party(finding, job.rank, receipt->site, "receives it");
    finding_end(finding, "a ready send %s before its receive was posted",
                is_early ? "began" : "could have begun");
}

/* A message that arrived before this rank did anything more cannot have depended on that match. */
static bool could_have_got(const struct wildcard_match *earlier, const struct receipt *receipt)
{
    return earlier->site && earlier->order < receipt->order &&
           earlier->pattern.context == receipt->got.context &&
           earlier->process != receipt->got.process &&
           (earlier->pattern.tag == TAG_ANY || earlier->pattern.tag == receipt->got.tag) &&
           receipt->sent.influence_count <= earlier->influence_count;
}

static void judge_wildcards(const struct receipt *receipt)
{
    static const struct check_rule rule = {
        FINDING_NOTE, "message-race",
        "If the order matters, name the source, or give the messages different tags."};
    for (size_t i = 0; i < RECENT_WILDCARDS; i++) {
        const struct wildcard_match *earlier = &pairing.wildcards[i];
        struct finding *finding =
            could_have_got(earlier, receipt) ? finding_begin(&rule, earlier->site, NULL) : NULL;
        if (!finding)
            continue;
        finding_add_party(finding, job.rank, earlier->site, "receives from any source");
        finding_add_party(finding, earlier->process, earlier->sent_at, "sends what it got");
        finding_add_party(finding, receipt->got.process, receipt->sent.site,
                          "sends what it could have got");
        finding_end(finding, "a wildcard receive could have matched another sender");
    }
    /* A synchronous sender learns of the match, and may tell the next. */
    if (receipt->pattern.process == RANK_ANY && !(receipt->sent.is.flags & SENT_SYNCHRONOUS))
        pairing.wildcards[pairing.wildcard_count++ % RECENT_WILDCARDS] =
            (struct wildcard_match){receipt->pattern,     receipt->site,  receipt->sent.site,
                                    receipt->got.process, receipt->order, receipt->influence_count};
}

/* The word that a send was cancelled may be behind the message that took its place. So a notice
 * that may be of such a send is not trusted if one behind it would do, or might have yet to come.
 */
static bool is_in_doubt(const struct receipt *receipt)
{
    if (!(receipt->sent.is.flags & SENT_CANCELLABLE))
        return false;
    const struct notice_lane *lane = map_get(&pairing.by_name, key_of(&receipt->got));
    if (receipt->is_doubtful || !lane || list_is_empty(&lane->notices) ||
        !type_fault(receipt, &receipt->sent.is))
        return receipt->is_doubtful;
    LIST_FOR_EACH (at, &lane->notices)
        if (!type_fault(receipt, &CONTAINER_OF(at, struct sent_notice, link)->is))
            return true;
    return false;
}

static void judge(const struct receipt *receipt)
{
    if (!receipt->site || !receipt->sent.site || !pairing.is_running || is_in_doubt(receipt))
        return;
    judge_types(receipt);
    if (receipt->sent.is.flags & SENT_READY)
        judge_readiness(receipt);
    judge_wildcards(receipt);
}

/* Pairs the first of each. A notice is late only if the link was full, or for a partitioned send.
 */
static void pair(struct notice_lane *lane, bool is_late)
{
    if (list_is_empty(&lane->notices) || list_is_empty(&lane->matched))
        return;
    struct sent_notice *notice = CONTAINER_OF(lane->notices.next, struct sent_notice, link);
    struct receipt *receipt = CONTAINER_OF(lane->matched.next, struct receipt, link);
    list_remove(&receipt->link);
    receipt->sent = *notice;
    receipt->is_doubtful = is_late;
    notice_drop(lane->name.process, notice);
    lane_trim(lane);
    judge(receipt);
    receipt_release(receipt);
}

/* The sending side. */

void pairing_announce(const struct lane_name *to, const struct check_site *site,
                      const struct typed_array *array, unsigned flags, uint32_t hold_serial)
{
    pairing_note_influence();
    if (!check_covers(to->process) || pairing.is_mute_to[to->process]) {
        if (hold_serial)
            hold_drop(hold_find(hold_serial));
        return;
    }
    struct notice_body body = {fingerprint_of(array->type, typed_array_bytes(array)),
                               flags & SENT_READY ? clock_now_ns() : 0, hold_serial, flags};
    check_packet_send(&(struct check_packet){to->process, TOPIC_SENT, to->context, to->tag, site,
                                             &body, sizeof body});
}

void pairing_give_up(int process)
{
    if (!check_covers(process) || pairing.is_mute_to[process])
        return;
    pairing.is_mute_to[process] = true;
    check_packet_send(&(struct check_packet){.process = process, .topic = TOPIC_CANCELLED});
}

void pairing_note_influence(void)
{
    pairing.influence_count++;
}

static bool on_matched(const struct check_packet *packet)
{
    struct hold *hold = hold_find((uint32_t)packet->context);
    if (hold)
        hold_release(hold);
    return true;
}

/* The receiving side. */

static bool on_sent(const struct check_packet *packet)
{
    int process = packet->process;
    struct sent_notice notice = {.site = packet->site, .influence_count = pairing.influence_count};
    if (packet->bytes != sizeof notice.is || !packet->site || packet->tag < 0)
        return false;
    memcpy(&notice.is, packet->body, sizeof notice.is);
    if (!fingerprint_is_valid(&notice.is.print))
        return false;
    if ((notice.is.flags & SENT_READY) && job_host_of(process) != job.host)
        notice.is.sent_ns = clock_now_ns();
    if (pairing.notice_count >= NOTICE_LIMIT && !pairing.is_deaf_to[process])
        stop_listening(process);
    if (pairing.is_deaf_to[process] || pairing.has_finalized)
        acknowledge(process, &notice.is);
    if (pairing.is_deaf_to[process])
        return true;
    struct notice_lane *lane = lane_of(&(struct lane_name){packet->context, process, packet->tag});
    list_append(&lane->notices,
                &((struct sent_notice *)memory_duplicate(&notice, sizeof notice))->link);
    pairing.notice_count++;
    pair(lane, true);
    return true;
}

static bool on_cancelled(const struct check_packet *packet)
{
    stop_listening(packet->process);
    return true;
}

struct receipt *receipt_post(const struct lane_name *from, struct rank_map *peers,
                             const struct outcome *outcome, enum receipt_form form,
                             int64_t posted_ns)
{
    struct receipt *receipt = memory_allocate(sizeof *receipt);
    *receipt = (struct receipt){.pattern = *from,
                                .peers = rank_map_hold(peers),
                                .outcome = outcome,
                                .form = form,
                                .order = pairing.posted_count++,
                                .posted_ns = posted_ns,
                                .references = 1};
    list_append(&lane_of(from)->posted, &receipt->link);
    return receipt;
}

void receipt_describe(struct receipt *receipt, const struct check_site *site,
                      const struct typed_array *array)
{
    receipt->site = site;
    receipt->array = *array;
    datatype_hold(array->type);
    judge(receipt);
}

static bool has_message(const struct receipt *receipt)
{
    return !receipt->outcome->cancelled && receipt->outcome->source >= 0;
}

/* The first receive that could have got the same message, if it was posted before this one. */
static struct receipt *first_rival(struct receipt *receipt)
{
    if (!has_message(receipt))
        return NULL;
    receipt->got = (struct lane_name){receipt->pattern.context,
                                      rank_map_process(receipt->peers, receipt->outcome->source),
                                      receipt->outcome->tag};
    struct receipt *first = receipt;
    for (int wild = 0; wild < 4; wild++) {
        struct lane_name name = {receipt->got.context, wild & 1 ? RANK_ANY : receipt->got.process,
                                 wild & 2 ? TAG_ANY : receipt->got.tag};
        const struct notice_lane *lane = map_get(&pairing.by_name, key_of(&name));
        if (!lane || list_is_empty(&lane->posted))
            continue;
        struct receipt *rival = CONTAINER_OF(lane->posted.next, struct receipt, link);
        if (rival->order < first->order && (has_message(rival) || rival->outcome->cancelled))
            first = rival;
    }
    return first == receipt ? NULL : first;
}

static void settle_in_turn(struct receipt *receipt)
{
    int process = receipt->got.process;
    bool is_paired = has_message(receipt) && check_covers(process) && !pairing.is_deaf_to[process];
    receipt->outcome = NULL;
    receipt->influence_count = pairing.influence_count;
    list_remove(&receipt->link);
    lane_trim(lane_of(&receipt->pattern));
    if (!is_paired)
        return;
    struct notice_lane *lane = lane_of(&receipt->got);
    receipt->references++;
    list_append(&lane->matched, &receipt->link);
    pair(lane, false);
}

/* Receives complete in any order. But each rival has been matched already, or it would have got
 * this message, so it can be settled first. */
void receipt_settle(struct receipt *receipt)
{
    while (receipt && receipt->outcome) {
        struct receipt *rival = first_rival(receipt), *next = receipt->delays;
        if (rival)
            rival->delays = receipt;
        else
            settle_in_turn(receipt);
        receipt = rival ? rival : next;
    }
}

void receipt_release(struct receipt *receipt)
{
    if (--receipt->references > 0)
        return;
    if (receipt->site)
        datatype_release(receipt->array.type);
    rank_map_release(receipt->peers);
    free(receipt);
}

/* The job's life. */

void pairing_start(void)
{
    memset(&pairing, 0, sizeof pairing);
    list_init(&pairing.lanes);
    pairing.is_deaf_to = memory_zeroed((size_t)job.size, 2);
    pairing.is_mute_to = pairing.is_deaf_to + job.size;
    pairing.is_running = true;
    check_packet_listen(TOPIC_SENT, on_sent);
    check_packet_listen(TOPIC_MATCHED, on_matched);
    check_packet_listen(TOPIC_CANCELLED, on_cancelled);
}

void pairing_finalize(void)
{
    pairing.has_finalized = true;
    LIST_FOR_EACH (each, &pairing.lanes) {
        struct notice_lane *lane = CONTAINER_OF(each, struct notice_lane, link);
        LIST_FOR_EACH (at, &lane->notices)
            acknowledge(lane->name.process, &CONTAINER_OF(at, struct sent_notice, link)->is);
    }
}

static void tell_unreceived(const struct lane_name *name, const struct sent_notice *notice)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "unreceived-message",
        "Receive every message before MPI_Finalize. Check its destination, tag and communicator."};
    struct finding *finding =
        notice->is.flags & SENT_PARTITIONED ? NULL : finding_begin(&rule, notice->site, NULL);
    if (!finding)
        return;
    finding_add_party(finding, name->process, notice->site, "sends %s to rank %d with tag %d",
                      fingerprint_text(&notice->is.print).chars, job.rank, name->tag);
    finding_end(finding, "a message was never received");
}

void pairing_stop(void)
{
    /* The word of a cancelled send may still be on its way, but the engine knows. */
    bool has_unreceived = msg_unreceived_count(process_msg) > 0;
    pairing.is_running = false;
    LIST_FOR_EACH_SAFE (each, &pairing.lanes) {
        struct notice_lane *lane = CONTAINER_OF(each, struct notice_lane, link);
        LIST_FOR_EACH (at, &lane->notices)
            if (has_unreceived)
                tell_unreceived(&lane->name, CONTAINER_OF(at, struct sent_notice, link));
        LIST_FOR_EACH (at, &lane->posted)
            CONTAINER_OF(at, struct receipt, link)->outcome = NULL;
        list_init(&lane->posted);
        lane_clear(lane);
    }
    map_destroy(&pairing.by_name);
    free(pairing.is_deaf_to);
}
