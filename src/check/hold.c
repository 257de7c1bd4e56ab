#include "check/hold.h"

#include "base/map.h"
#include "base/memory.h"
#include "check/effort.h"
#include "check/finding.h"
#include "check/packet.h"
#include "os/settings.h"
#include "stall/analysis.h"

/* Long enough for a verdict, and shorter than the wait for a notice of a suspected deadlock. */
#define LIFETIME_NS (4 * SECOND_NS)

/* A waiting rank looks at least this often, so the rest of a longer gap was spent outside MPI. */
#define LONGEST_GAP_NS SECOND_NS

/* Holding the first calls from each site may take this, and half of the run. */
#define FIRST_CALLS_ADVANCE_NS (10 * SECOND_NS)

static struct {
    struct list all; /* oldest first */
    struct map by_serial;
    uint32_t last_serial;
    struct hook hook;
    bool is_hooked, is_running;
    int64_t started_ns, looked_ns;
    int64_t held_ns; /* the time for which some hold was in force; their clock */
} holds;

static struct hold *oldest(void)
{
    return list_is_empty(&holds.all) ? NULL : CONTAINER_OF(holds.all.next, struct hold, link);
}

static bool expire(struct hook *hook)
{
    if (!oldest()) {
        msg_remove_hook(process_msg, hook);
        holds.is_hooked = false;
        return false;
    }
    int64_t now_ns = clock_now_ns();
    holds.held_ns += MIN(now_ns - holds.looked_ns, LONGEST_GAP_NS);
    holds.looked_ns = now_ns;
    bool any = false;
    for (struct hold *hold; (hold = oldest()) && hold->expires_ns <= holds.held_ns; any = true) {
        hold->site->rough->is_never_held = true;
        hold_release(hold);
    }
    return any;
}

bool hold_begin(struct hold *hold)
{
    if (!holds.is_running || hold->site->rough->is_never_held ||
        settings.on_deadlock == DEADLOCK_IGNORE)
        return false;
    int64_t now_ns = clock_now_ns(), run_ns = now_ns - holds.started_ns;
    if (hold->site->call_count > EFFORT_FIRST_CALLS
            ? !effort_is_affordable(holds.held_ns, now_ns)
            : holds.held_ns > run_ns / 2 + FIRST_CALLS_ADVANCE_NS)
        return false;
    if (!oldest())
        holds.looked_ns = now_ns;
    if (!holds.is_hooked)
        msg_add_hook(process_msg, &holds.hook);
    holds.is_hooked = true;
    holds.last_serial = holds.last_serial % UINT32_MAX + 1;
    hold->serial = holds.last_serial;
    hold->expires_ns = holds.held_ns + LIFETIME_NS;
    hold->is_awaited = false;
    list_append(&holds.all, &hold->link);
    map_set(&holds.by_serial, hold->serial, hold);
    return true;
}

void hold_drop(struct hold *hold)
{
    if (!hold->serial)
        return;
    map_remove(&holds.by_serial, hold->serial);
    list_remove(&hold->link);
    hold->serial = 0;
}

void hold_release(struct hold *hold)
{
    if (!hold->serial)
        return;
    hold_drop(hold);
    hold->on_release(hold);
}

struct hold *hold_find(uint32_t serial)
{
    return map_get(&holds.by_serial, serial);
}

void hold_describe(struct hold *hold, struct wait_for *wait_for)
{
    if (!hold->serial)
        return;
    hold->is_awaited = true;
    wait_for_hold(wait_for);
    if (!hold->members) {
        wait_for_process(wait_for, hold->process);
        wait_for_set_arguments(wait_for, "held by --check until rank %d receives tag %d",
                               hold->process, hold->tag);
        return;
    }
    /* Blocked ranks pass the word on too, so whichever member still runs may be the one. */
    wait_for_member(wait_for, hold->members);
    wait_for_set_arguments(wait_for, "held by --check until every rank has called it");
}

/* A verdict. Its coordinator asks a few of the stuck ranks where they are, tells the finding, and
 * releases all that are held. */

enum { WITNESS_LIMIT = 4 };

struct testimony {
    enum { STUCK_WAITING, STUCK_SENDING, STUCK_IN_COLLECTIVE } kind;
    int32_t process, tag;
};

static struct {
    uint64_t number;
    bool is_proven;
    bool *is_held; /* by process; NULL between verdicts */
    int witness_count, answer_count;
    struct {
        int process;
        const struct check_site *site;
        struct testimony testimony;
    } witnesses[WITNESS_LIMIT];
} inquiry;

static void end_inquiry(void)
{
    for (int process = 0; inquiry.is_held && process < job.size; process++)
        if (inquiry.is_held[process])
            check_packet_send(&(struct check_packet){.process = process, .topic = TOPIC_RELEASE});
    free(inquiry.is_held);
    inquiry.is_held = NULL;
}

static void call_witness(int process)
{
    for (int i = 0; i < inquiry.witness_count; i++)
        if (inquiry.witnesses[i].process == process)
            return;
    if (inquiry.witness_count == WITNESS_LIMIT)
        return;
    inquiry.witnesses[inquiry.witness_count].process = process;
    check_packet_send(&(struct check_packet){.process = process,
                                             .topic = TOPIC_STUCK,
                                             .context = inquiry.number,
                                             .tag = inquiry.witness_count++});
}

static void call_witnesses(const struct analysis *analysis, int held)
{
    bool *group = memory_zeroed((size_t)analysis->count, 2), *targets = group + analysis->count;
    group[held] = true;
    analysis_mark_targets(analysis, group, targets);
    call_witness(held);
    /* Of a collective's members, those that are not in it have more to say. */
    for (int pass = 0; pass < 2; pass++)
        for (int process = 0; process < job.size; process++)
            if (pass == 0 ? targets[process] && !inquiry.is_held[process]
                          : analysis->stuck[process] && analysis->distance[process] == 0)
                call_witness(process);
    free(group);
}

static void on_verdict(const struct analysis *analysis, bool is_proven)
{
    end_inquiry();
    inquiry.number++;
    inquiry.is_proven = is_proven;
    inquiry.witness_count = inquiry.answer_count = 0;
    inquiry.is_held = memory_zeroed((size_t)job.size, sizeof(bool));
    int cause = -1;
    bool may_wake = false;
    for (int process = job.size - 1; process >= 0; process--) {
        inquiry.is_held[process] =
            analysis->stuck[process] && (analysis->records[process]->flags & RECORD_HELD);
        if (inquiry.is_held[process] && analysis->distance[process] == 0)
            cause = process;
        may_wake |=
            analysis->stuck[process] && (analysis->records[process]->flags & RECORD_THREADS_TIMED);
    }
    /* If only bystanders are held, the deadlock is a real one, and the next verdict says so. A
     * thread that sleeps for a time may be about to receive. */
    if (cause < 0 || may_wake)
        end_inquiry();
    else
        call_witnesses(analysis, cause);
}

static bool on_stuck(const struct check_packet *question)
{
    struct testimony testimony = {.kind = STUCK_WAITING};
    const struct check_site *site = NULL;
    LIST_FOR_EACH (at, &holds.all) {
        const struct hold *hold = CONTAINER_OF(at, struct hold, link);
        if (site || !hold->is_awaited)
            continue;
        site = hold->site;
        testimony = (struct testimony){hold->members ? STUCK_IN_COLLECTIVE : STUCK_SENDING,
                                       hold->process, hold->tag};
    }
    check_packet_send(&(struct check_packet){question->process, TOPIC_STUCK_AT, question->context,
                                             question->tag, site ? site : check_site(), &testimony,
                                             sizeof testimony});
    return true;
}

static void tell_verdict(void)
{
    static const char remedy[] = "MPI may make a send wait for its receive, and a collective for "
                                 "all its ranks. Receive first, or use MPI_Isend or MPI_Sendrecv.";
    static const struct check_rule proven = {FINDING_ERROR, "hidden-deadlock", remedy};
    static const struct check_rule suspected = {FINDING_NOTE, "hidden-deadlock", remedy};
    struct finding *finding =
        finding_begin(inquiry.is_proven ? &proven : &suspected, inquiry.witnesses[0].site,
                      inquiry.witness_count > 1 ? inquiry.witnesses[1].site : NULL);
    if (!finding)
        return;
    for (int i = 0; i < inquiry.witness_count; i++) {
        int process = inquiry.witnesses[i].process;
        const struct check_site *site = inquiry.witnesses[i].site;
        const struct testimony *says = &inquiry.witnesses[i].testimony;
        if (says->kind == STUCK_SENDING)
            finding_add_party(finding, process, site,
                              "waits for rank %d to receive its message with tag %d", says->process,
                              says->tag);
        else
            finding_add_party(finding, process, site, "%s",
                              says->kind == STUCK_WAITING ? "waits"
                                                          : "waits for the others to call it");
    }
    finding_end(finding, "these calls %s if MPI does not buffer their data",
                inquiry.is_proven ? "deadlock" : "seem to deadlock");
}

static bool on_stuck_at(const struct check_packet *answer)
{
    if (answer->bytes != sizeof(struct testimony) || (unsigned)answer->tag >= WITNESS_LIMIT)
        return false;
    if (answer->context != inquiry.number || !inquiry.is_held)
        return true;
    inquiry.witnesses[answer->tag].site = answer->site;
    memcpy(&inquiry.witnesses[answer->tag].testimony, answer->body, answer->bytes);
    if (++inquiry.answer_count < inquiry.witness_count)
        return true;
    if (inquiry.witnesses[0].testimony.kind != STUCK_WAITING) /* or it has expired meanwhile */
        tell_verdict();
    end_inquiry();
    return true;
}

static bool on_release(const struct check_packet *packet)
{
    (void)packet;
    for (struct hold *hold; (hold = oldest());) {
        hold->site->rough->is_never_held |= hold->is_awaited;
        hold_release(hold);
    }
    return true;
}

void holds_start(void)
{
    list_init(&holds.all);
    holds.hook.progress = expire;
    holds.is_running = true;
    holds.started_ns = clock_now_ns();
    holds.held_ns = 0;
    msg_listen_to_holds(process_msg, on_verdict);
    check_packet_listen(TOPIC_STUCK, on_stuck);
    check_packet_listen(TOPIC_STUCK_AT, on_stuck_at);
    check_packet_listen(TOPIC_RELEASE, on_release);
}

void holds_stop(void)
{
    holds.is_running = false;
    on_release(NULL);
    end_inquiry();
    if (holds.is_hooked)
        expire(&holds.hook);
    map_destroy(&holds.by_serial);
}
