/* Requests that work on copies of the program's arrays, as mpi_f08 makes for some array sections.
 * Such a request gets a kind of its own, which wraps the one that it had. So it can be started and
 * completed from any language, and other requests pay nothing. */
#include "api/abi/mpich/bindings.h"
#include "api/args/request.h"

struct staged_kind {
    struct request_kind kind;
    const struct request_kind *inner;
    const struct binding_staging *staging;
    void *state;
    bool end_due;
};

static struct staged_kind *staged_of(const struct request *request)
{
    return CONTAINER_OF(request->kind, struct staged_kind, kind);
}

static void staged_end(struct staged_kind *staged)
{
    if (staged->end_due)
        staged->staging->on_end(staged->state);
    staged->end_due = false;
}

static enum error staged_start(struct request *request)
{
    struct staged_kind *staged = staged_of(request);
    staged->staging->on_start(staged->state);
    staged->end_due = true;
    return staged->inner->start(request);
}

static enum error staged_result(struct request *request)
{
    struct staged_kind *staged = staged_of(request);
    request->kind = staged->inner;
    enum error error = request_result(request);
    request->kind = &staged->kind;
    staged_end(staged);
    return error;
}

static enum error staged_destroy(struct request *request)
{
    struct staged_kind *staged = staged_of(request);
    request->kind = staged->inner;
    enum error error = request->kind->destroy ? request->kind->destroy(request) : OK;
    staged_end(staged);
    staged->staging->release(staged->state);
    free(staged);
    return error;
}

static void request_wrap(struct request *request, const struct binding_staging *staging,
                         void *state)
{
    const struct request_kind *inner = request->kind;
    struct staged_kind staged = {*inner, inner, staging, state, .end_due = !inner->start};
    staged.kind.start = inner->start ? staged_start : NULL;
    staged.kind.is_plain = false;
    staged.kind.result = staged_result;
    staged.kind.destroy = staged_destroy;
    request->kind = &((struct staged_kind *)memory_duplicate(&staged, sizeof staged))->kind;
}

void MPII_Request_set_staging(MPI_Request handle, const struct binding_staging *staging,
                              void *state)
{
    struct call *call = CALL();
    struct request *request = arg_request(call, handle);
    if (call_ok(call) && request->index == REQUEST_SENT_INDEX) {
        staging->on_end(state);
        staging->release(state);
    } else if (call_ok(call)) {
        request_wrap(request, staging, state);
    }
    call_finish(call);
}
