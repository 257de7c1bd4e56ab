#include "check/lent.h"

#include "base/list.h"
#include "base/rank_map.h"
#include "check/access.h"
#include "check/effort.h"
#include "check/finding.h"
#include "check/in_use.h"
#include "check/touch.h"
#include "os/mapping.h"

enum { LENT_LIMIT = 256, WATCHED_CALLS = 2 };

/* Of a buffer with gaps, only the first run is summed and watched. */
#define SUMMED_BYTES MIB

/* The C library unmaps no smaller block when it is freed. */
#define UNMAPPED_FROM_BYTES (64 * KIB)

struct lent_buffer {
    struct list link;
    struct loan loan;
    struct buffer_use use;
    const char *start;
    size_t bytes;
    bool has_sum;
    uint32_t sum;
    struct touch_watch watch;
};

static struct list buffers = {&buffers, &buffers};
static int buffer_count, requested_count;

#define LENT_AT(at) CONTAINER_OF(at, struct lent_buffer, link)

static const struct check_rule changed = {
    FINDING_ERROR, "buffer-modified",
    "Leave the buffer alone, and in scope, until a fence, flush, unlock or wait has completed the "
    "operation."};

static void tell(const struct check_rule *rule, const struct lent_buffer *lent,
                 const struct check_site *site, const char *deed, const char *fate)
{
    struct finding *finding = finding_begin(rule, lent->loan.site, NULL);
    if (!finding)
        return;
    finding_add_party(finding, job.rank, lent->loan.site, "begins to %s the buffer at %p",
                      lent->loan.is_written ? "write" : "read", (const void *)lent->start);
    finding_add_party(finding, job.rank, site, "%s", deed);
    finding_end(finding, "a buffer is %s while its operation is pending", fate);
}

static void forget_contents(struct lent_buffer *lent)
{
    lent->has_sum = false;
    touch_watch_close(&lent->watch);
}

static void on_touch(struct touch_watch *watch, const struct check_site *site, enum touch_kind kind)
{
    static const struct check_rule early = {
        FINDING_ERROR, "result-used-early",
        "The data may not be there until a fence, flush, unlock or wait has completed the "
        "operation."};
    struct lent_buffer *lent = CONTAINER_OF(watch, struct lent_buffer, watch);
    forget_contents(lent);
    if (kind == TOUCH_STORE)
        tell(&changed, lent, site, "stores to it", "changed");
    else
        tell(&early, lent, site, "loads or stores it", "used");
}

/* An overlap has its own finding, and would be seen again as a change. Returns whether there is
 * one. */
static bool forget_overlapped(const char *start, size_t bytes, bool is_written)
{
    bool overlaps = false;
    LIST_FOR_EACH (at, &buffers) {
        struct lent_buffer *lent = LENT_AT(at);
        if (lent->start < start + bytes && start < lent->start + lent->bytes &&
            (is_written || lent->loan.is_written)) {
            forget_contents(lent);
            overlaps = true;
        }
    }
    return overlaps;
}

void lent_add(const struct buffer *buffer, struct loan loan)
{
    if (buffer->bytes == 0)
        return;
    struct run first = {0, buffer->bytes};
    if (buffer->type)
        datatype_runs(buffer->type, 0, buffer->bytes, &first, 1);
    struct lent_buffer *lent = memory_allocate(sizeof *lent);
    *lent = (struct lent_buffer){.loan = loan,
                                 .start = address_add(buffer->base, first.offset),
                                 .bytes = MIN(first.bytes, SUMMED_BYTES),
                                 .watch.on_touch = on_touch};
    use_begin(&lent->use, loan.site, buffer, loan.is_written ? USE_WRITES : 0);
    if (forget_overlapped(lent->start, lent->bytes, loan.is_written) ||
        buffer_count == LENT_LIMIT) {
        use_abandon(&lent->use);
        free(lent);
        return;
    }
    list_append(&buffers, &lent->link);
    buffer_count++;
    requested_count += loan.has_request;
    lent->has_sum = loan.is_final;
    if (lent->has_sum)
        lent->sum = access_checksum(lent->start, lent->bytes);
    if (loan.site->call_count <= WATCHED_CALLS)
        touch_watch_open(&lent->watch, lent->start, lent->bytes,
                         loan.is_written ? TOUCH_ANY : TOUCH_STORE);
}

static void end(struct lent_buffer *lent)
{
    touch_watch_close(&lent->watch);
    if (lent->has_sum && lent->bytes >= UNMAPPED_FROM_BYTES &&
        !mapping_covers(lent->start, lent->bytes))
        tell(&changed, lent, check_site(), "finds it gone", "freed");
    else if (lent->has_sum && access_checksum(lent->start, lent->bytes) != lent->sum)
        tell(&changed, lent, check_site(), "finds it changed", "changed");
    use_abandon(&lent->use);
    buffer_count--;
    requested_count -= lent->loan.has_request;
    list_remove(&lent->link);
    free(lent);
}

void lent_end(const void *window, int target)
{
    LIST_FOR_EACH_SAFE (at, &buffers)
        if (LENT_AT(at)->loan.window == window &&
            (target == RANK_ANY || LENT_AT(at)->loan.target == target))
            end(LENT_AT(at));
}

void lent_end_requested(void)
{
    if (requested_count == 0)
        return;
    int64_t began_ns = effort_begin();
    LIST_FOR_EACH_SAFE (at, &buffers)
        if (LENT_AT(at)->loan.has_request)
            end(LENT_AT(at));
    effort_end(began_ns);
}

void lent_abandon(void)
{
    LIST_FOR_EACH_SAFE (at, &buffers) {
        LENT_AT(at)->has_sum = false;
        end(LENT_AT(at));
    }
}
