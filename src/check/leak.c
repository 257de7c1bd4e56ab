#include "check/leak.h"

#include "check/finding.h"
#include "comm/attribute.h"
#include "comm/group.h"
#include "comm/info.h"
#include "io/file.h"
#include "job/job.h"
#include "os/settings.h"
#include "rma/window.h"
#include "type/op.h"

struct handle_origin {
    const struct check_site *site;
    const struct request_kind *kind; /* the library's own requests reuse the program's indexes */
    const void *object;              /* and its own objects may */
    bool was_started;
};

static struct {
    struct handle_origin *by_index;
    size_t count;
} origins[LEAK_KIND_COUNT];

/* NULL unless the program has a handle to it. */
static const void *object_at(enum leak_kind kind, uint32_t index)
{
    switch (kind) {
    case LEAK_COMM: {
        const struct comm *comm = comm_at_any_stage(index);
        return comm && !comm->freed ? comm : NULL;
    }
    case LEAK_GROUP:
        return index == GROUP_EMPTY_INDEX ? NULL : group_at(index);
    case LEAK_DATATYPE: {
        const struct datatype *type = datatype_at(index);
        return type && type->handles > 0 && !type->permanent ? type : NULL;
    }
    case LEAK_OP:
        return op_at(index) && !op_at(index)->freed ? op_at(index) : NULL;
    case LEAK_INFO:
        return info_at(index);
    case LEAK_KEYVAL:
        return keyval_at(index) && !keyval_at(index)->freed ? keyval_at(index) : NULL;
    case LEAK_ERRHANDLER:
        return errhandler_at(index);
    case LEAK_WINDOW:
        return window_at(index);
    case LEAK_FILE:
        return file_at(index);
    default:
        return request_at(process_msg, index);
    }
}

static void watch(enum leak_kind kind, uint32_t index, const struct check_site *site)
{
    if (index >= origins[kind].count) {
        origins[kind].by_index = memory_extend(origins[kind].by_index, origins[kind].count,
                                               2 * (size_t)index + 1, sizeof(struct handle_origin));
        origins[kind].count = 2 * (size_t)index + 1;
    }
    const void *object = object_at(kind, index);
    origins[kind].by_index[index] = (struct handle_origin){
        site, kind >= LEAK_MESSAGE ? ((const struct request *)object)->kind : NULL, object, false};
}

void leak_watch(enum leak_kind kind, uint32_t index)
{
    if (settings.check && process_msg)
        watch(kind, index, check_site());
}

void leak_forget(enum leak_kind kind, uint32_t index)
{
    if (index < origins[kind].count)
        origins[kind].by_index[index].object = NULL;
}

void leak_note_start(const struct request *request)
{
    if (request->index < origins[LEAK_REQUEST].count)
        origins[LEAK_REQUEST].by_index[request->index].was_started = true;
}

void leak_note_idle_wait(const struct request *request)
{
    static const struct check_rule rule = {FINDING_NOTE, "unstarted-request",
                                           "It moves no data until it is given to MPI_Start."};
    if (request->index >= origins[LEAK_REQUEST].count)
        return;
    const struct handle_origin *origin = &origins[LEAK_REQUEST].by_index[request->index];
    struct finding *finding =
        origin->site && !origin->was_started ? finding_begin(&rule, origin->site, NULL) : NULL;
    if (!finding)
        return;
    finding_add_party(finding, job.rank, origin->site, "makes it");
    finding_add_party(finding, job.rank, check_site(), "finds it inactive");
    finding_end(finding, "a persistent request is completed before it was ever started");
}

void leak_watch_request(const struct request *request, const struct check_site *site)
{
    watch(LEAK_REQUEST, request->index, site);
}

static void describe_nothing(const struct request *request, struct wait_for *wait_for)
{
    (void)request, (void)wait_for;
}

const struct request *leak_watch_other_request(const struct request *request)
{
    static const struct request_kind finished_kind = {.describe = describe_nothing};
    if (request->index == REQUEST_SENT_INDEX) {
        struct request *own = request_create(process_msg, &finished_kind, NULL, NULL);
        request_complete(own);
        request = own;
    }
    leak_watch_request(request, check_site());
    return request;
}

/* MPI 4.1, 11.2.2, wants operations completed and files closed. Other objects may be left. */
static void tell(enum leak_kind kind, const struct handle_origin *origin)
{
    static const struct check_rule incomplete = {
        FINDING_ERROR, "request-leak",
        "Complete every request with a wait or a test. Check that its handle is not overwritten."};
    static const struct check_rule unreceived = {FINDING_ERROR, "unreceived-message",
                                                 "Pass the message to MPI_Mrecv or MPI_Imrecv."};
    static const struct check_rule unclosed = {FINDING_ERROR, "file-leak",
                                               "Call MPI_File_close before MPI_Finalize."};
    static const struct check_rule unfreed = {
        FINDING_NOTE, "handle-leak",
        "Free it once it is not needed; in a loop, such leaks add up."};
    static const char *const names[LEAK_KIND_COUNT] = {
        [LEAK_COMM] = "a communicator",         [LEAK_GROUP] = "a group",
        [LEAK_DATATYPE] = "a datatype",         [LEAK_OP] = "an operation",
        [LEAK_INFO] = "an info object",         [LEAK_KEYVAL] = "an attribute key",
        [LEAK_ERRHANDLER] = "an error handler", [LEAK_WINDOW] = "a window",
        [LEAK_REQUEST] = "a persistent request"};
    const struct request *request = origin->kind ? origin->object : NULL;
    if (request && request->kind != origin->kind)
        return;
    if (kind == LEAK_MESSAGE)
        finding_tell(&unreceived, origin->site, "a message was probed, but never received");
    else if (request && !request->inactive)
        finding_tell(&incomplete, origin->site, "a request was started, but never completed");
    else if (kind == LEAK_FILE)
        finding_tell(&unclosed, origin->site, "a file was never closed");
    else
        finding_tell(&unfreed, origin->site, "%s was never freed", names[kind]);
}

void leaks_tell(void)
{
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        for (uint32_t index = 0; index < origins[kind].count; index++) {
            const struct handle_origin *origin = &origins[kind].by_index[index];
            if (origin->object && origin->object == object_at(kind, index))
                tell(kind, origin);
        }
        free(origins[kind].by_index);
    }
    memset(origins, 0, sizeof origins);
}
