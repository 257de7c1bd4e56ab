#include "tools/weir/snapshot.h"

#include "base/memory.h"
#include "os/clock.h"
#include "tools/weir/names.h"

#include <stdio.h>

/* A rank that is inside MPI rewrites its sheet ten times a second, or four while it sleeps. */
#define COMPUTING_AFTER_NS (300 * MILLISECOND_NS)
#define STOPPED_AFTER_NS (2 * SECOND_NS)

const char *const activity_names[ACTIVITY_COUNT] = {
    "stopped", "held back", "waiting", "polling", "computing", "running", "finalized", "unknown"};

static enum activity activity_of(const struct sheet *sheet, int64_t silent_ns)
{
    if (sheet->state == SHEET_BLANK)
        return ACTIVITY_UNKNOWN;
    if (sheet->finalized)
        return ACTIVITY_FINALIZED;
    if (sheet->state != SHEET_WAITING && silent_ns > COMPUTING_AFTER_NS)
        return ACTIVITY_COMPUTING;
    if (sheet->state != SHEET_WAITING)
        return sheet->state == SHEET_POLLING ? ACTIVITY_POLLING : ACTIVITY_RUNNING;
    if (silent_ns > STOPPED_AFTER_NS)
        return ACTIVITY_STOPPED;
    for (uint32_t at = 0; at < sheet->peer_count; at++)
        if (sheet->peers[at].holds_back)
            return ACTIVITY_HELD_BACK;
    return ACTIVITY_WAITING;
}

static void clean_texts(struct sheet *sheet)
{
    char *texts[] = {sheet->host, sheet->program, sheet->call, sheet->story.arguments,
                     sheet->story.remark};
    for (size_t at = 0; at < COUNT_OF(texts); at++)
        name_clean(texts[at]);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        for (uint32_t at = 0; at < sheet->entry_counts[queue]; at++)
            name_clean(sheet->entries[queue][at].context);
}

/* The C library's last few frames only start the program, or its thread. */
static void end_stack_at_main(struct sheet *sheet)
{
    for (uint32_t at = 1; at < sheet->frame_count; at++)
        if (strstr(sheet->frames[at].module, "/libc.so") && at + 3 >= sheet->frame_count)
            sheet->frame_count = at;
}

static void view_read(struct view *view, const struct gallery *gallery, int rank)
{
    struct sheet *sheet = &view->sheet;
    sheet_read(gallery_sheet(gallery, rank), gallery->header->job_size, sheet);
    int64_t now_ns = clock_now_ns();
    int64_t its_now_ns = sheet->arrived_ns ? sheet->sent_ns : now_ns;
    view->copy_age_ns = sheet->arrived_ns ? now_ns - sheet->arrived_ns : 0;
    view->activity = activity_of(sheet, its_now_ns - sheet->updated_ns);
    if (activity_is_wait(view->activity))
        view->for_ns = its_now_ns - sheet->waiting_since_ns;
    else if (view->activity == ACTIVITY_COMPUTING)
        view->for_ns = its_now_ns - sheet->updated_ns;
    sheet->described &= activity_is_wait(view->activity);
    if (!sheet->described) {
        sheet->story = (struct wait_story){0};
        sheet->frame_count = sheet->record.need_count = 0;
    }
    clean_texts(sheet);
    end_stack_at_main(sheet);
    view->where = view->activity == ACTIVITY_UNKNOWN ? "" : name_of_place(&sheet->place);
}

void snapshot_take(struct snapshot *snapshot, const struct gallery *gallery)
{
    const struct gallery_header *header = gallery->header;
    *snapshot = (struct snapshot){.rank_count = header->job_size, .host_count = header->host_count};
    snprintf(snapshot->job_name, sizeof snapshot->job_name, "%.63s", header->job_name);
    name_clean(snapshot->job_name);
    snapshot->views = memory_zeroed((size_t)header->job_size, sizeof *snapshot->views);
    for (int rank = 0; rank < header->job_size; rank++)
        view_read(&snapshot->views[rank], gallery, rank);
}

void snapshot_destroy(struct snapshot *snapshot)
{
    free(snapshot->views);
}

const struct view *snapshot_example(const struct snapshot *snapshot)
{
    int rank = 0;
    while (rank + 1 < snapshot->rank_count && snapshot->views[rank].activity == ACTIVITY_UNKNOWN)
        rank++;
    return &snapshot->views[rank];
}
