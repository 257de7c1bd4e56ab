/* `weir top`: looks at a job again and again, and answers the keys. */
#include "base/memory.h"
#include "os/clock.h"
#include "os/words.h"
#include "tools/common/tool.h"
#include "tools/weir/arguments.h"
#include "tools/weir/commands.h"
#include "tools/weir/jobs.h"
#include "tools/weir/names.h"
#include "tools/weir/screen.h"

#include <curses.h>
#include <poll.h>
#include <unistd.h>

#define LEAST_INTERVAL_NS (100 * MILLISECOND_NS)
#define FIRST_INTERVAL_NS (300 * MILLISECOND_NS)

static void measure_pace(const struct rank_view *before, const struct rank_view *after,
                         struct pace *pace)
{
    const struct msg_figures *old = &before->status.figures, *new = &after->status.figures;
    double elapsed_ns = (double)(after->status.updated_ns - before->status.updated_ns);
    if (before->activity == ACTIVITY_UNKNOWN || after->activity == ACTIVITY_UNKNOWN ||
        after->activity == ACTIVITY_COMPUTING || after->activity == ACTIVITY_STOPPED) {
        *pace = (struct pace){0};
    } else if (elapsed_ns > 0) {
        uint64_t messages = new->sent_messages - old->sent_messages + new->received_messages -
                            old->received_messages;
        pace->messages_per_second = (double)messages * SECOND_NS / elapsed_ns;
        pace->held_back_share =
            MIN((double)(int64_t)(new->held_back_ns - old->held_back_ns) / elapsed_ns, 1);
    }
}

/* Returns false for the key that quits. */
static bool obey(struct screen *screen, int key)
{
    const char *sort_key = key > 0 && key < 128 ? strchr(COLUMN_KEYS, key) : NULL;
    if (sort_key) {
        screen->sorted_by = (enum column)(strlen(COLUMN_KEYS) - strlen(sort_key));
        screen->first_row = 0;
    } else if (key == KEY_DOWN || key == KEY_UP) {
        screen->first_row += key == KEY_DOWN ? 1 : -1;
    } else if (key == KEY_NPAGE || key == KEY_PPAGE || key == ' ') {
        screen->first_row += key == KEY_PPAGE ? -screen->visible_rows : screen->visible_rows;
    } else if (key == KEY_HOME || key == KEY_END) {
        screen->first_row = key == KEY_HOME ? 0 : screen->snapshot->rank_count;
    }
    return key != 'q';
}

static bool terminal_is_gone(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

/* Returns whether to go on. */
static bool show_for(struct screen *screen, int64_t interval_ns)
{
    int64_t until_ns = clock_now_ns() + interval_ns;
    for (int64_t left_ns = interval_ns; left_ns > 0; left_ns = until_ns - clock_now_ns()) {
        screen_draw(screen);
        timeout((int)MIN(left_ns / MILLISECOND_NS + 1, INT32_MAX));
        if (!obey(screen, getch()) || terminal_is_gone())
            return false;
    }
    return true;
}

static void watch(const struct monitor_segment *segment, enum column sorted_by, int64_t interval_ns)
{
    struct snapshot snapshot;
    job_refresh(segment, false);
    snapshot_take(&snapshot, segment, NO_STACKS);
    struct pace *paces = memory_zeroed((size_t)snapshot.rank_count, sizeof *paces);
    struct screen screen = {&snapshot, paces, .sorted_by = sorted_by};
    for (int64_t next_ns = MIN(FIRST_INTERVAL_NS, interval_ns); job_is_alive(segment);
         next_ns = interval_ns) {
        /* The copies come while the picture stands, so the keys never wait for them. */
        segment_renew_copies(segment->header, PART_STATUSES);
        job_ask_ranks(segment, false);
        if (!show_for(&screen, next_ns))
            break;
        struct snapshot before = snapshot;
        snapshot_take(&snapshot, segment, NO_STACKS);
        for (int rank = 0; rank < snapshot.rank_count; rank++)
            measure_pace(&before.views[rank], &snapshot.views[rank], &paces[rank]);
        snapshot_destroy(&before);
    }
    snapshot_destroy(&snapshot);
    free(paces);
}

int top_main(int count, char **words)
{
    static char *sort, *interval;
    const struct poptOption options[] = {
        {.longName = "sort", .argInfo = POPT_ARG_STRING, .arg = &sort},
        {.longName = "interval", .argInfo = POPT_ARG_STRING, .arg = &interval},
        {0}};
    const char *job = arguments_parse(count, words, options);
    int column = sort ? words_choose(sort, COLUMN_NAMES) : COLUMN_STATE;
    if (column < 0)
        tool_fail(STATUS_USAGE, "--sort is \"%s\", which is not one of %s", sort, COLUMN_NAMES);
    int64_t interval_ns = SECOND_NS;
    if (interval &&
        (!words_parse_duration(interval, &interval_ns) || interval_ns < LEAST_INTERVAL_NS))
        tool_fail(STATUS_USAGE,
                  "--interval is \"%s\", which is not a time of 100ms or more, such as 2s",
                  interval);

    names_start();
    struct monitor_segment segment = jobs_choose(job);
    screen_open();
    watch(&segment, (enum column)column, interval_ns);
    endwin();
    if (!job_is_alive(&segment))
        puts("The job has ended.");
    return 0;
}
