#include "check/file.h"

#include "base/map.h"
#include "check/access.h"
#include "check/array.h"
#include "check/collective.h"
#include "check/effort.h"
#include "check/fingerprint.h"
#include "check/in_use.h"
#include "check/lent.h"

/* Between two syncs: in each rank, and in the first rank for all. */
enum { RECORDED_LIMIT = 4096, RECEIVED_LIMIT = 1 << 17 };

struct checked_file {
    struct access_list accesses;
    struct map started_at; /* by the index of a request */
    uint64_t sync_count;
};

/* What the first rank has heard of the time before one sync. */
struct sync_interval {
    struct access_list accesses;
    int heard_count;
};

/* By the id of the file's communicator; and by that and the count of syncs. */
static struct map files, intervals;

static struct checked_file *checked_file_of(const struct file *file)
{
    struct checked_file *checked = map_get(&files, file->comm->first_id);
    if (!checked)
        map_set(&files, file->comm->first_id, checked = memory_zeroed(1, sizeof *checked));
    return checked;
}

static void checked_file_free(struct checked_file *checked)
{
    access_list_destroy(&checked->accesses);
    map_destroy(&checked->started_at);
    free(checked);
}

static void enter_collective(struct file *file, const char *name)
{
    check_collective_call(file->comm, &(struct collective_call){.name = name, .is_local = true});
}

/* Accesses. */

/* An etype of MPI_BYTE matches anything, and programs read typed views as bytes too. */
static void check_etype(const struct file *file, const struct transfer *transfer,
                        const struct check_site *site)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "file-type",
        "The datatype must be some copies of the etype that MPI_File_set_view was given."};
    const struct datatype *etype = file->view.etype;
    size_t bytes = transfer->data.bytes;
    if (bytes == 0 || etype->size == 0 || etype->element == TYPE_BYTE)
        return;
    struct fingerprint given = fingerprint_of(transfer->type, bytes);
    struct fingerprint viewed = fingerprint_of(etype, bytes);
    const struct check_rule *clash = fingerprints_clash(&given, &viewed);
    if (clash && clash->level != FINDING_NOTE && transfer->type->element != TYPE_BYTE)
        finding_tell(&rule, site, "the data is %s, where the file's view has %s",
                     fingerprint_text(&given).chars, fingerprint_text(&viewed).chars);
}

static void record(struct file *file, const struct transfer *transfer, size_t bytes,
                   const struct check_site *site)
{
    struct access_list *list = &checked_file_of(file)->accesses;
    struct byte_access access = {.site = site,
                                 .process = job.rank,
                                 .traits = transfer->direction == IO_WRITE ? ACCESS_WRITES : 0};
    struct run runs[64];
    for (size_t done = 0, run_count = 0;
         done < bytes && MAX(list->count, run_count) < RECORDED_LIMIT;) {
        size_t count =
            view_runs(&file->view, transfer->offset + done, bytes - done, runs, COUNT_OF(runs));
        run_count += count;
        for (size_t i = 0; i < count; done += runs[i++].bytes) {
            access.first = runs[i].offset;
            access.end = access.first + (int64_t)runs[i].bytes;
            access_list_add(list, &access);
        }
    }
}

enum error check_file_access(struct file *file, enum error error, struct io_access *access,
                             struct request **request)
{
    static const char *const names[2][2] = {{"read_all", "write_all"},
                                            {"read_ordered", "write_ordered"}};
    const struct transfer *transfer = &access->transfer;
    const struct check_site *site = check_site();
    bool is_read = transfer->direction == IO_READ;
    if (access->is_collective)
        enter_collective(file, names[access->positioning == AT_SHARED_POINTER][!is_read]);
    bool is_looked_at = !error && effort_allows(site->call_count);
    struct buffer_use use = {0};
    if (is_looked_at && transfer->data.bytes > 0) {
        check_array(site, &(struct typed_array){transfer->array,
                                                transfer->data.bytes / transfer->type->size,
                                                transfer->type});
        check_etype(file, transfer, site);
        if (!request)
            use_begin(&use, site, &transfer->data, is_read ? USE_WRITES : 0);
    }

    error = file_access(file, error, access, request);
    use_abandon(&use);
    if (request && *request)
        map_set(&checked_file_of(file)->started_at, (*request)->index, (void *)site);
    if (error || !is_looked_at)
        return error;
    int64_t began_ns = effort_begin();
    if (request && *request)
        lent_add(&transfer->data, (struct loan){.has_request = true,
                                                .site = site,
                                                .is_written = is_read,
                                                .is_final = !is_read || (*request)->complete});
    if (!file->is_atomic && file->comm->size > 1)
        record(file, transfer, request ? transfer->bytes : transfer->view_done, site);
    effort_end(began_ns);
    return OK;
}

/* Consistency. */

static void tell_conflict(void *unused, const struct byte_access *one,
                          const struct byte_access *other)
{
    static const struct check_rule rule = {
        FINDING_NOTE, "file-conflict",
        "MPI does not say what results, and on a network file system it may be stale. Put "
        "MPI_File_sync, MPI_Barrier and MPI_File_sync between them, or use atomic mode."};
    (void)unused;
    struct finding *finding =
        one->process != other->process ? finding_begin(&rule, one->site, other->site) : NULL;
    if (!finding)
        return;
    const struct byte_access *both[] = {one, other};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        finding_add_party(finding, both[i]->process, both[i]->site, "%s bytes %lld-%lld",
                          both[i]->traits & ACCESS_WRITES ? "writes" : "reads",
                          (long long)both[i]->first, (long long)both[i]->end - 1);
    finding_end(finding, "two ranks access the same bytes of a file with no sync between them");
}

/* A rank's last packet has no accesses, and its tag is the count of the file's ranks. */
static bool on_packet(const struct check_packet *packet)
{
    struct sync_interval *interval = map_get(&intervals, packet->context);
    if (!interval)
        map_set(&intervals, packet->context, interval = memory_zeroed(1, sizeof *interval));
    if (packet->bytes > 0)
        return interval->accesses.count >= RECEIVED_LIMIT ||
               access_list_receive(&interval->accesses, packet);
    if (++interval->heard_count < packet->tag)
        return true;
    map_remove(&intervals, packet->context);
    access_list_visit_overlaps(&interval->accesses, tell_conflict, NULL);
    access_list_destroy(&interval->accesses);
    free(interval);
    return true;
}

static void hand_over(const struct file *file, struct checked_file *checked)
{
    struct check_packet packet = {rank_map_process(file->comm->local, 0), TOPIC_FILE,
                                  (hash_mix(file->comm->first_id) << 16) + checked->sync_count++,
                                  .tag = file->comm->size};
    if (file->comm->size > 1 && check_covers_all(file->comm->local)) {
        access_list_send(&checked->accesses, packet);
        check_packet_send(&packet);
    }
    access_list_destroy(&checked->accesses);
}

/* Other calls. */

static void check_quiet(const struct file *file, struct checked_file *checked)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "file-pending",
        "Complete the file's requests, and end its split collective, before this call."};
    const struct check_site *site = check_site();
    for (size_t i = 0; i < checked->started_at.capacity; i++) {
        const struct map_entry *entry = &checked->started_at.entries[i];
        const struct request *request =
            entry->value ? request_at(process_msg, (uint32_t)entry->key) : NULL;
        struct finding *finding = request && request->context == file->comm->context
                                      ? finding_begin(&rule, entry->value, site)
                                      : NULL;
        if (!finding)
            continue;
        finding_add_party(finding, job.rank, entry->value, "begins an access");
        finding_add_party(finding, job.rank, site, "needs it to be complete");
        finding_end(finding, "a file still has an access pending");
    }
    map_destroy(&checked->started_at);
}

void check_file_call(struct file *file, enum file_call kind)
{
    enter_collective(file, call_origin.name);
    struct checked_file *checked = checked_file_of(file);
    if (kind >= FILE_CALL_NEEDS_QUIET)
        check_quiet(file, checked);
    if (kind >= FILE_CALL_SYNC)
        hand_over(file, checked);
    if (kind == FILE_CALL_CLOSE) {
        map_remove(&files, file->comm->first_id);
        checked_file_free(checked);
    }
}

/* Stages. */

void check_files_start(void)
{
    check_packet_listen(TOPIC_FILE, on_packet);
}

void check_files_stop(void)
{
    for (size_t i = 0; i < files.capacity; i++)
        if (files.entries[i].value)
            checked_file_free(files.entries[i].value);
    for (size_t i = 0; i < intervals.capacity; i++) {
        struct sync_interval *interval = intervals.entries[i].value;
        if (interval)
            access_list_destroy(&interval->accesses);
        free(interval);
    }
    map_destroy(&files);
    map_destroy(&intervals);
}
