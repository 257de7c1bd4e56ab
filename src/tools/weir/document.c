#include "tools/weir/document.h"

#include "base/memory.h"
#include "tools/common/tool.h"
#include "tools/weir/export.h"
#include "tools/weir/findings.h"
#include "tools/weir/fold.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static json_t *export_sizes(const struct recording *recording)
{
    json_t *sizes = json_array();
    for (int class = 0; class < PROFILE_SIZE_COUNT; class ++) {
        struct tally sum = recording->sizes[class];
        if (sum.messages)
            json_array_append_new(sizes, json_pack("{sI sI sI}", "up_to_bytes",
                                                   ((json_int_t)1 << class) / 2, "messages",
                                                   sum.messages, "bytes", sum.bytes));
    }
    return sizes;
}

static json_t *export_switches(const struct segment_header *header)
{
    json_t *switches = json_pack("[{ss sI}]", "name", "eager limit on a host", "bytes",
                                 (json_int_t)header->shm_eager_limit_bytes);
    if (header->host_count > 1)
        json_array_append_new(switches,
                              json_pack("{ss sI}", "name", "eager limit between hosts", "bytes",
                                        (json_int_t)header->fabric_eager_limit_bytes));
    return switches;
}

static json_t *export_sites(const struct recording *recording)
{
    json_t *sites = json_array();
    for (size_t at = 0; at < recording->place_count; at++) {
        const struct place_total *place = recording->places[at];
        json_array_append_new(
            sites, json_pack("{ss ss si sI sf sf sf}", "call", place->call, "where", place->where,
                             "ranks", place->rank_count, "calls", place->calls, "seconds",
                             export_seconds(place->busy_ns + place->waited_ns), "waiting_seconds",
                             export_seconds(place->waited_ns), "held_back_seconds",
                             export_seconds(place->held_back_ns)));
    }
    return sites;
}

static const char *ending_name(const struct recording *recording)
{
    if (!ending_is_final(recording->ending))
        return recording->is_gone ? "killed" : "running";
    return recording->ending == ENDING_FINISHED  ? "finished"
           : recording->ending == ENDING_ABORTED ? "aborted"
                                                 : "deadlocked";
}

/* All but `ranks` and `traffic`. */
static json_t *export_summary(const struct recording *recording)
{
    json_t *document =
        export_heading(recording->job_name, recording->program, recording->header->host_count);
    export_merge(document,
                 json_pack("{ss sf so so so so so}", "ending", ending_name(recording), "seconds",
                           export_seconds(recording->run_ns), "findings", findings_of(recording),
                           "graph", export_graph(&recording->graph), "sizes",
                           export_sizes(recording), "switches", export_switches(recording->header),
                           "sites", export_sites(recording)));
    return document;
}

/* Writing. What grows with the job is written an item at a time. */

struct json_output {
    FILE *file;
    bool is_page, has_failed;
};

/* In JSON, '<' can stand only within a string, where its escape means the same. With none left,
 * nothing can end the page's script element early. */
static int write_chars(const char *chars, size_t count, void *state)
{
    const struct json_output *output = state;
    for (size_t at = 0; at < count; at++)
        if (chars[at] == '<' && output->is_page ? fputs("\\u003c", output->file) == EOF
                                                : putc_unlocked(chars[at], output->file) == EOF)
            return -1;
    return 0;
}

/* Frees the value. */
static void write_value(struct json_output *output, const char *before, json_t *value)
{
    size_t flags = EXPORT_FLAGS | JSON_ENCODE_ANY | (output->is_page ? JSON_COMPACT : 0);
    output->has_failed |= fputs(before, output->file) == EOF ||
                          json_dump_callback(value, write_chars, output, flags) != 0;
    json_decref(value);
}

static void write_traffic(struct json_output *output, const struct recording *recording)
{
    int width = 1 << profile_target_shift(recording->rank_count);
    fprintf(output->file, ", \"traffic\": {\"ranks_per_cell\": %d, \"cells\": [", width);
    const char *comma = "";
    for (int from = 0; from < recording->rank_count; from += width) {
        for (int to = 0; to < recording->rank_count; to += width) {
            struct tally sum = recording->traffic[from / width][to / width];
            if (sum.messages == 0)
                continue;
            write_value(output, comma, json_pack("[ii II]", from, to, sum.messages, sum.bytes));
            comma = ",";
        }
    }
    fputs("]}", output->file);
}

static void write_ranks(struct json_output *output, const struct recording *recording)
{
    struct fold fold;
    bool folds = output->is_page && recording->rank_count > PAGE_RANK_LIMIT;
    if (folds)
        fold_begin(&fold, recording);
    fputs(", \"ranks\": [", output->file);
    const char *comma = "";
    for (int rank = 0; rank < recording->rank_count && !output->has_failed; rank++) {
        const struct loaded_rank *loaded = recording_load(recording, rank);
        if (folds && fold_absorb(&fold, rank, loaded))
            continue;
        json_t *item = export_rank(&loaded->view, rank);
        json_object_set_new(item, "timeline", export_timeline(&loaded->profile));
        write_value(output, comma, item);
        comma = ",";
    }
    fputs("]", output->file);
    if (folds)
        write_value(output, ", \"folded\": ", fold_end(&fold));
}

static bool write_json(const struct recording *recording, FILE *file, bool is_page)
{
    struct json_output output = {file, is_page, false};
    json_t *summary = export_summary(recording), *value;
    const char *key, *before = "{";
    json_object_foreach(summary, key, value)
    {
        fprintf(file, "%s\"%s\"", before, key);
        write_value(&output, ": ", json_incref(value));
        before = ", ";
    }
    json_decref(summary);
    write_traffic(&output, recording);
    write_ranks(&output, recording);
    fputs("}", file);
    return !output.has_failed && !ferror(file);
}

/* The page. */

static bool copy_file(const char *name, FILE *to)
{
    char *path = string_format("%s/share/weir/%s", tool_home(), name);
    FILE *from = fopen(path, "re");
    free(path);
    if (!from)
        return false;
    for (int byte; (byte = getc(from)) != EOF;)
        putc(byte, to);
    return fclose(from) == 0;
}

static bool write_page(const struct recording *recording, FILE *to)
{
    return copy_file("report.html", to) &&
           fputs("<script id=\"data\" type=\"application/json\">", to) != EOF &&
           write_json(recording, to, true) && fputs("</script>\n<script>\n", to) != EOF &&
           copy_file("report.js", to) && fputs("</script>\n", to) != EOF;
}

/* The file. */

static enum error refuse(const char *path)
{
    return error_set(ERR_OTHER,
                     "cannot write the report \"%s\": %s; give --report, or WEIR_REPORT, a file in "
                     "a folder that you can write to",
                     path, strerror(errno));
}

static char *draft_path(const char *path)
{
    return string_format("%s.%d.part", path, getpid());
}

enum error document_check_path(const char *path)
{
    char *draft = draft_path(path);
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    FILE *file = is_folder ? (errno = EISDIR, NULL) : fopen(draft, "wxe");
    enum error error = file && fclose(file) == 0 && unlink(draft) == 0 ? OK : refuse(path);
    free(draft);
    return error;
}

enum error document_write(const struct recording *recording, const char *path)
{
    char *draft = draft_path(path);
    FILE *file = fopen(draft, "wxe");
    bool written =
        file && (strcasestr(strrchr(path, '.'), "json") ? write_json(recording, file, false)
                                                        : write_page(recording, file));
    if (file)
        written &= fclose(file) == 0;
    enum error error = written && rename(draft, path) == 0 ? OK : refuse(path);
    if (file && error)
        unlink(draft);
    free(draft);
    return error;
}
