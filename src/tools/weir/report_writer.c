/* `weir scribe PID FILE`, which rank 0 of a recorded job starts: writes the report when a rank
 * asks, and when the job is gone, which the end of its standard input tells. */
#include "base/memory.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/words.h"
#include "tools/common/tool.h"
#include "tools/weir/commands.h"
#include "tools/weir/document.h"
#include "tools/weir/jobs.h"
#include "tools/weir/names.h"

#include <dirent.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOK_EVERY_NS (20 * MILLISECOND_NS)
#define LOOK_WHILE_COPYING_NS (2 * MILLISECOND_NS)

/* If the job is killed, these copies are all that is known of its other hosts. */
#define COPY_EVERY_NS (2 * SECOND_NS)
#define COPY_PER_RANK_NS (10 * MILLISECOND_NS)

static void keep(void *archive, int process, struct packed_copy copy, int64_t arrived_ns)
{
    archive_put(archive, process, copy, arrived_ns);
}

static void keep_arrivals(const struct monitor_segment *segment, struct archive *archive,
                          int64_t patience_ns)
{
    if (segment_handoff(segment))
        handoff_empty(segment_handoff(segment), patience_ns, keep, archive);
    else
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, (int)(patience_ns / MILLISECOND_NS));
}

static void keep_all_ranks(const struct monitor_segment *segment, struct archive *archive)
{
    struct copy_wait wait = job_ask_for_copies(segment, PART_PROFILES);
    while (!copy_wait_is_over(&wait))
        keep_arrivals(segment, archive, LOOK_WHILE_COPYING_NS);
    keep_arrivals(segment, archive, 0);
    for (int at = 0; at < segment->header->host_size; at++) {
        int rank = segment_own_ranks(segment)[at];
        struct packed_copy copy =
            rank_copy_pack(segment_status(segment, rank), segment_sample(segment, rank),
                           segment_profile(segment, rank), archive->rank_count);
        archive_put(archive, rank, copy, 0);
        free(copy.data);
    }
}

/* Returns whether that was the last. */
static bool write_report(const struct monitor_segment *segment, struct archive *archive,
                         const char *path, bool is_gone)
{
    struct recording recording;
    keep_all_ranks(segment, archive);
    recording_read(&recording, segment->header, archive, is_gone);
    bool is_last = is_gone || ending_is_final(recording.ending);
    char *line = document_write(&recording, path) == OK ? string_format("the report is in %s", path)
                                                        : string_format("%s", error_text());
    notice("%s", name_clean(line));
    free(line);
    recording_destroy(&recording);
    return is_last;
}

static void serve(const struct monitor_segment *segment, const char *path)
{
    struct segment_header *header = segment->header;
    char *folder = string_duplicate(path);
    struct archive archive;
    archive_open(&archive, header->job_size, dirname(folder));
    int64_t copied_ns = clock_now_ns();
    for (bool done = false; !done;) {
        keep_arrivals(segment, &archive, LOOK_EVERY_NS);
        bool is_gone = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
        uint32_t serial;
        if (segment_request_claim(&header->report, &serial) || is_gone) {
            done = write_report(segment, &archive, path, is_gone);
            atomic_store(&header->report.done, serial);
        } else if (clock_now_ns() - copied_ns >
                   COPY_EVERY_NS + header->job_size * COPY_PER_RANK_NS) {
            copied_ns = clock_now_ns();
            segment_renew_copies(header, PART_PROFILES);
        }
    }
    atomic_store(&header->has_report_writer, false);
    archive_close(&archive);
    free(folder);
}

/* All but the standard streams. glibc has closefrom() only from 2.34 on. */
static void close_inherited_files(void)
{
    DIR *files = opendir("/proc/self/fd");
    if (!files)
        tool_fail(STATUS_FAILURE, "the report's writer cannot read /proc/self/fd: %m");
    int file;
    for (const struct dirent *entry; (entry = readdir(files));)
        if (words_parse_count(entry->d_name, &file) && file > STDERR_FILENO && file != dirfd(files))
            close(file);
    closedir(files);
}

int report_writer_main(int count, char **words)
{
    int pid;
    struct monitor_segment segment;
    if (count != 3 || !words_parse_count(words[1], &pid) || !strchr(words[2], '.') ||
        !jobs_open(pid, &segment) || !segment.header->recorded)
        tool_fail(STATUS_USAGE,
                  "`weir scribe` is for the library's use; try `mpiexec --report job.html`");
    if (document_check_path(words[2]) != OK)
        tool_fail(STATUS_FAILURE, "%s", error_text());

    /* It must not be the program's child, hold its files, or die of what ends its ranks. */
    static const int ignored[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGXFSZ};
    for (size_t at = 0; at < COUNT_OF(ignored); at++)
        signal(ignored[at], SIG_IGN);
    close_inherited_files();
    pid_t child = fork();
    if (child < 0)
        tool_fail(STATUS_FAILURE, "cannot start the report's writer: %m; see `ulimit -u`");
    if (child > 0) {
        atomic_store(&segment.header->has_report_writer, true);
        return 0;
    }
    setsid();
    names_start();
    serve(&segment, words[2]);
    return 0;
}
