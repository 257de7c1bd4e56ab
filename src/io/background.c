#include "io/background.h"

#include "io/worker.h"

/* Copying less than this to or from the page cache takes about as long as waking a thread. */
enum { SHORT_SPAN_BYTES = 128 << 10 };

struct background_transfer {
    struct worker_job job;
    struct file *file;
    struct transfer transfer;
    struct request *request;
    enum error error;
    char *text; /* of the error */
};

static void run(struct worker_job *job)
{
    struct background_transfer *work = CONTAINER_OF(job, struct background_transfer, job);
    work->error = transfer_run(work->file, &work->transfer);
    work->text = work->error ? string_duplicate(error_text()) : NULL;
}

static void finish(struct worker_job *job)
{
    struct background_transfer *work = CONTAINER_OF(job, struct background_transfer, job);
    datatype_release(work->transfer.type);
    work->file->background_count--;
    work->request->outcome.bytes = work->transfer.data_done;
    work->request->outcome.error = work->error;
    request_complete(work->request);
}

static void describe(const struct request *request, struct wait_for *wait_for)
{
    (void)request;
    wait_for_unknown(wait_for);
}

/* The access goes on, which a program that cancels must allow for. */
static enum error cancel(struct request *request)
{
    (void)request;
    return OK;
}

static enum error explain(struct request *request)
{
    const struct background_transfer *work = request->state;
    return error_set(work->error, "%s", work->text);
}

static enum error destroy(struct request *request)
{
    struct background_transfer *work = request->state;
    if (work)
        free(work->text);
    free(work);
    return OK;
}

static const struct request_kind kind = {
    .describe = describe, .cancel = cancel, .explain = explain, .destroy = destroy};

static bool handing_over_pays(const struct file *file, const struct transfer *transfer)
{
    /* Any access may wait for a server, and none should overtake an earlier one. */
    if (!file->storage.is_local || file->background_count > 0)
        return true;
    int64_t first;
    int64_t end;
    view_enclose(&file->view, transfer->offset, transfer->bytes, &first, &end);
    return end - first >= SHORT_SPAN_BYTES;
}

struct request *background_start(struct file *file, const struct transfer *transfer)
{
    if (transfer->bytes == 0 || datarep_is_users(file->view.datarep) ||
        !handing_over_pays(file, transfer) || !worker_start())
        return NULL;
    struct background_transfer *work = memory_allocate(sizeof *work);
    *work = (struct background_transfer){
        .job = {.run = run, .finish = finish},
        .file = file,
        .transfer = *transfer,
        .request = request_create(process_msg, &kind, file->comm->context, work)};
    datatype_hold(transfer->type);
    file->background_count++;
    worker_submit(&work->job);
    return work->request;
}

struct request *background_completed(const struct file *file, size_t bytes)
{
    struct request *request = request_create(process_msg, &kind, file->comm->context, NULL);
    request->outcome.bytes = bytes;
    request_complete(request);
    return request;
}

static bool is_idle(void *file)
{
    return ((struct file *)file)->background_count == 0;
}

static void file_describe(void *file, struct wait_for *wait_for)
{
    (void)file;
    wait_for_unknown(wait_for);
}

void background_finish_all(struct file *file)
{
    if (!is_idle(file))
        msg_wait(process_msg, &(struct wait){is_idle, file_describe, file});
}
