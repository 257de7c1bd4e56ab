#include "check/in_use.h"

#include "base/map.h"
#include "check/effort.h"
#include "check/finding.h"
#include "job/job.h"
#include "os/allocation.h"
#include "os/memcheck.h"

/* Of a buffer with more runs, only these are compared. */
enum { RUN_LIMIT = 1 << 16 };

enum { STAND_IN_LIMIT_BYTES = 64 * KIB };

/* A process watches the start of that many receive buffers, each from another site. */
enum { WATCH_LIMIT = 64 };

/* A longer buffer is read only as the effort allows, even in the first calls. */
enum { ALWAYS_READ_BYTES = MIB };

/* Treaps by `low`, of those that only read and of those that write. */
static struct buffer_use *trees[2];

static struct buffer_use *refresh(struct buffer_use *use)
{
    use->highest = MAX(
        use->high, MAX(use->left ? use->left->highest : 0, use->right ? use->right->highest : 0));
    return use;
}

static bool is_before(const struct buffer_use *one, const struct buffer_use *other)
{
    return one->low != other->low ? one->low < other->low : (uintptr_t)one < (uintptr_t)other;
}

static bool outranks(const struct buffer_use *one, const struct buffer_use *other)
{
    return hash_mix((uintptr_t)one) > hash_mix((uintptr_t)other);
}

static void split(struct buffer_use *tree, const struct buffer_use *at, struct buffer_use **before,
                  struct buffer_use **after)
{
    if (!tree) {
        *before = *after = NULL;
    } else if (is_before(tree, at)) {
        split(tree->right, at, &tree->right, after);
        *before = refresh(tree);
    } else {
        split(tree->left, at, before, &tree->left);
        *after = refresh(tree);
    }
}

static struct buffer_use *merge(struct buffer_use *before, struct buffer_use *after)
{
    if (!before || !after)
        return before ? before : after;
    if (outranks(before, after)) {
        before->right = merge(before->right, after);
        return refresh(before);
    }
    after->left = merge(before, after->left);
    return refresh(after);
}

static struct buffer_use *with(struct buffer_use *tree, struct buffer_use *use)
{
    struct buffer_use *before, *after;
    split(tree, use, &before, &after);
    return merge(merge(before, refresh(use)), after);
}

static struct buffer_use *without(struct buffer_use *tree, const struct buffer_use *use)
{
    if (!tree)
        return NULL;
    if (tree == use)
        return merge(tree->left, tree->right);
    struct buffer_use **side = is_before(use, tree) ? &tree->left : &tree->right;
    *side = without(*side, use);
    return refresh(tree);
}

/* Overlaps. */

static int compare_runs(const void *one, const void *other)
{
    ptrdiff_t first = ((const struct run *)one)->offset;
    ptrdiff_t second = ((const struct run *)other)->offset;
    return (first > second) - (first < second);
}

static void list_runs(struct buffer_use *use)
{
    const struct buffer *data = &use->data;
    if (use->runs)
        return;
    size_t capacity = data->type ? MIN(data->bytes, RUN_LIMIT) : 1;
    use->runs = memory_allocate(capacity * sizeof *use->runs);
    use->runs[0] = (struct run){0, data->bytes};
    use->run_count =
        data->type ? datatype_runs(data->type, 0, data->bytes, use->runs, capacity) : 1;
    use->runs = memory_resize(use->runs, use->run_count, sizeof *use->runs);
    bool is_sorted = true;
    for (size_t i = 0; i < use->run_count; i++) {
        use->runs[i].offset += (ptrdiff_t)data->base;
        is_sorted &= i == 0 || use->runs[i - 1].offset <= use->runs[i].offset;
    }
    if (!is_sorted)
        qsort(use->runs, use->run_count, sizeof *use->runs, compare_runs);
}

static ptrdiff_t run_end(const struct run *run)
{
    return run->offset + (ptrdiff_t)run->bytes;
}

static bool may_compare_runs(const struct buffer_use *use)
{
    return effort_allows(use->site->call_count);
}

static bool runs_overlap(struct buffer_use *one, struct buffer_use *other)
{
    int64_t began_ns = effort_begin();
    list_runs(one);
    list_runs(other);
    size_t i = 0, j = 0;
    while (i < one->run_count && j < other->run_count) {
        if (run_end(&one->runs[i]) <= other->runs[j].offset)
            i++;
        else if (run_end(&other->runs[j]) <= one->runs[i].offset)
            j++;
        else
            break;
    }
    effort_end(began_ns);
    return i < one->run_count && j < other->run_count;
}

static void tell_overlap(const struct buffer_use *old, const struct buffer_use *use)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "buffer-overlap",
        "Memory that MPI is writing must be in no other buffer. Complete the earlier operation "
        "first, or give each its own memory."};
    struct finding *finding = finding_begin(&rule, old->site, use->site);
    if (!finding)
        return;
    const struct buffer_use *both[] = {old, use};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        finding_add_party(finding, job.rank, both[i]->site, "%s %zu bytes from %#zx on",
                          both[i]->flags & USE_WRITES ? "writes" : "reads", both[i]->data.bytes,
                          (size_t)both[i]->low);
    finding_end(finding, "two buffers overlap while both are in use");
}

/* Returns whether to go on. */
static bool search(struct buffer_use *tree, struct buffer_use *use)
{
    if (!tree || tree->highest <= use->low)
        return true;
    if (!search(tree->left, use))
        return false;
    if (tree->low >= use->high)
        return true;
    if (tree->high > use->low) {
        bool are_dense = !tree->data.type && !use->data.type;
        if (!are_dense && !may_compare_runs(use))
            return false;
        if (are_dense || runs_overlap(tree, use)) {
            tell_overlap(tree, use);
            return false;
        }
    }
    return search(tree->right, use);
}

/* MPI 4.1, 5.1.11. */
static void check_self_overlap(struct buffer_use *use)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "datatype-overlap",
        "A datatype may name a byte twice only for sending. Check its lengths, displacements and "
        "extent."};
    int64_t began_ns = effort_begin();
    list_runs(use);
    size_t i = 1;
    while (i < use->run_count && run_end(&use->runs[i - 1]) <= use->runs[i].offset)
        i++;
    effort_end(began_ns);
    if (i < use->run_count)
        finding_tell(&rule, use->site, "the entries of a receive buffer overlap, at byte %td",
                     use->runs[i].offset - (ptrdiff_t)use->data.base);
}

/* Changes. */

static void tell_change(const struct check_site *site, const char *which,
                        const struct check_site *stored_at)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "buffer-modified",
        "Leave the buffer alone, and in scope, until a wait or a test has completed the request."};
    struct finding *finding = finding_begin(&rule, site, NULL);
    if (!finding)
        return;
    finding_add_party(finding, job.rank, site, "starts the operation");
    finding_add_party(finding, job.rank, stored_at ? stored_at : check_site(), "%s",
                      stored_at ? "stores to its buffer" : "completes it");
    finding_end(finding, "a %s buffer was changed while its operation was pending", which);
}

/* An optimiser may load a value that the program goes on to ignore, so a load is only suspect. */
static void on_touch(struct touch_watch *watch, const struct check_site *site, enum touch_kind kind)
{
    static const struct check_rule rule = {
        FINDING_NOTE, "result-used-early",
        "The data may not be there until a wait or a test has completed the request."};
    const struct buffer_use *use = CONTAINER_OF(watch, struct buffer_use, watch);
    touch_watch_close(watch);
    if (kind == TOUCH_STORE) {
        tell_change(use->site, "receive", site);
        return;
    }
    struct finding *finding = finding_begin(&rule, use->site, NULL);
    if (!finding)
        return;
    finding_add_party(finding, job.rank, use->site, "starts the operation");
    finding_add_party(finding, job.rank, site, "loads from its buffer");
    finding_end(finding, "a receive buffer was read while its operation was pending");
}

static void watch(struct buffer_use *use)
{
    static int watched_count;
    if (use->data.type || use->site->call_count > 1 || watched_count == WATCH_LIMIT)
        return;
    watched_count++;
    use->watch.on_touch = on_touch;
    touch_watch_open(&use->watch, use->data.base, use->data.bytes, TOUCH_LOAD);
}

/* False if the memory is gone. */
static bool take_checksum(const struct buffer_use *use, uint64_t *checksum)
{
    enum { LANES = 4, STEP_WORDS = 512 };
    int64_t began_ns = effort_begin();
    bool is_readable = memory_ends_are_readable(use->low, use->high);
    uint64_t words[STEP_WORDS], sums[LANES] = {0};
    for (size_t done = 0; is_readable && done < use->data.bytes; done += sizeof words) {
        size_t bytes = MIN(use->data.bytes - done, sizeof words);
        size_t padded = round_up(bytes, sizeof sums);
        memset((char *)words + bytes, 0, padded - bytes);
        buffer_read(&use->data, done, words, bytes);
        for (size_t i = 0; i < padded / sizeof *words; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                sums[lane] = (sums[lane] ^ sums[lane] >> 31 ^ words[i + lane]) * 0xd1342543de82ef95;
    }
    *checksum = sums[0] + 3 * sums[1] + 5 * sums[2] + 7 * sums[3];
    memcheck_define(checksum, sizeof *checksum);
    effort_end(began_ns);
    return is_readable;
}

void use_begin(struct buffer_use *use, const struct check_site *site, const struct buffer *data,
               unsigned flags)
{
    if (data->bytes == 0)
        return;
    ptrdiff_t offset = 0;
    size_t span = data->bytes;
    if (data->type) {
        span = datatype_span(data->type, data->bytes / data->type->size, &offset);
        datatype_hold(data->type);
    }
    uintptr_t low = (uintptr_t)data->base + (uintptr_t)offset;
    *use = (struct buffer_use){site, *data, flags, low, .high = low + span};
    bool writes = flags & USE_WRITES;
    if (search(trees[true], use) && writes)
        search(trees[false], use);
    trees[writes] = with(trees[writes], use);

    if (writes && data->type && may_compare_runs(use))
        check_self_overlap(use);
    if (flags == (USE_PENDING | USE_WRITES))
        watch(use);
    if (flags == USE_PENDING &&
        effort_allows(data->bytes > ALWAYS_READ_BYTES && site->call_count > 1 ? UINT64_MAX
                                                                              : site->call_count))
        use->has_checksum = take_checksum(use, &use->checksum);
}

void use_abandon(struct buffer_use *use)
{
    if (!use->site)
        return;
    struct buffer_use **tree = &trees[(use->flags & USE_WRITES) != 0];
    *tree = without(*tree, use);
    if (use->data.type)
        datatype_release(use->data.type);
    touch_watch_close(&use->watch);
    free(use->runs);
    *use = (struct buffer_use){0};
}

void use_end(struct buffer_use *use)
{
    uint64_t checksum;
    if (use->has_checksum && (!take_checksum(use, &checksum) || checksum != use->checksum))
        tell_change(use->site, "send", NULL);
    use_abandon(use);
}

/* The contents at the start are kept behind the stand-in. */
struct buffer stand_in_begin(struct stand_in *stand_in, const struct check_site *site,
                             const struct buffer *data)
{
    size_t bytes = data->bytes;
    if (data->type || bytes == 0 || bytes > STAND_IN_LIMIT_BYTES ||
        !effort_allows(site->call_count))
        return *data;
    int64_t began_ns = effort_begin();
    if (memory_ends_are_readable((uintptr_t)data->base, (uintptr_t)data->base + bytes)) {
        /* A user's operation may rely on the alignment. */
        char *memory = aligned_alloc(CACHE_LINE_BYTES, round_up(2 * bytes, CACHE_LINE_BYTES));
        *stand_in = (struct stand_in){site, data->base, memory, bytes};
    }
    if (stand_in->memory)
        memcpy(stand_in->memory + bytes, memcpy(stand_in->memory, data->base, bytes), bytes);
    effort_end(began_ns);
    return stand_in->memory ? buffer_of_bytes(stand_in->memory, bytes) : *data;
}

void stand_in_end(struct stand_in *stand_in, size_t written_bytes)
{
    if (!stand_in->memory)
        return;
    int64_t began_ns = effort_begin();
    size_t bytes = MIN(written_bytes, stand_in->bytes);
    memcheck_mute();
    bool has_changed = memcmp(stand_in->original, stand_in->memory + stand_in->bytes, bytes) != 0;
    memcheck_define(&has_changed, sizeof has_changed);
    memcheck_unmute();
    if (has_changed)
        tell_change(stand_in->site, "receive", NULL);
    memcpy(stand_in->original, stand_in->memory, bytes);
    free(stand_in->memory);
    stand_in->memory = NULL;
    effort_end(began_ns);
}

static void stop_watching(struct buffer_use *tree)
{
    for (; tree; tree = tree->right) {
        stop_watching(tree->left);
        touch_watch_close(&tree->watch);
    }
}

void uses_stop(void)
{
    stop_watching(trees[true]);
    trees[0] = trees[1] = NULL;
}
