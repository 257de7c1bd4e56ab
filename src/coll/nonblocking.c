#include "coll/nonblocking.h"

#include "coll/plan.h"
#include "coll/schedule.h"
#include "coll/shm/area.h"
#include "os/lock.h"

struct coll_operation {
    struct request *request;
    struct list in_comm;    /* a nonblocking one: in its communicator's `running` or `queued` */
    struct list in_process; /* in `active`, while it takes steps */
    uint64_t number;
    size_t next_step;
    enum error planning_error;
    struct task user_step; /* takes the next step, if that calls the user's function */
    bool is_with_user;     /* from when that is deferred until it returns */
    struct schedule schedule;
};

static struct coll_operation *spare; /* malloc() is slow at this size */
static struct list active = {&active, &active};

static void steps_describe(const struct coll_operation *operation, struct wait_for *wait_for)
{
    if (operation->is_with_user)
        wait_for_unknown(wait_for);
    else
        schedule_describe(&operation->schedule, wait_for);
}

static void active_describe(struct hook *hook, struct wait_for *wait_for)
{
    (void)hook;
    LIST_FOR_EACH (at, &active)
        steps_describe(CONTAINER_OF(at, struct coll_operation, in_process), wait_for);
}

static struct hook active_hook = {.describe = active_describe, .runs_in_background = true};

void coll_stop(void)
{
    list_init(&active);
    schedule_free_spares();
    free(spare);
    spare = NULL;
    shm_areas_close_all();
}

static struct coll_operation *operation_first(const struct list *list)
{
    return CONTAINER_OF(list->next, struct coll_operation, in_comm);
}

static void operation_resume(struct request *transfer);

/* Takes steps until one has to wait. Returns whether none is left. */
static bool operation_advance(struct coll_operation *operation)
{
    struct schedule *schedule = &operation->schedule;
    for (; operation->next_step < schedule->step_count; operation->next_step++) {
        const struct schedule_step *step = &schedule->steps[operation->next_step];
        /* The user's function runs without the lock, which our callers cannot give up. */
        if (step->kind == STEP_COMBINE && !op_is_predefined(schedule->op) && lock_is_in_use()) {
            operation->is_with_user = true;
            msg_defer(process_msg, &operation->user_step);
            return false;
        }
        if (step->kind != STEP_JOIN) {
            schedule_take(schedule, step);
            continue;
        }
        struct request *transfer = schedule_retire(schedule);
        if (transfer) {
            transfer->on_complete = operation_resume;
            transfer->state = operation;
            return false;
        }
    }
    return true;
}

/* The operation may be gone after this. */
static void operation_complete(struct coll_operation *operation)
{
    list_detach(&operation->in_comm);
    operation->request->outcome.error = operation->schedule.error;
    request_complete(operation->request);
}

static void operation_begin(struct coll_operation *operation)
{
    operation->next_step = 0;
    operation->schedule.error = operation->planning_error;
    if (operation_advance(operation)) {
        operation_complete(operation);
        return;
    }
    if (list_is_empty(&active))
        msg_add_hook(process_msg, &active_hook);
    list_append(&active, &operation->in_process);
}

static bool coll_comm_has_tag_for(const struct coll_comm *comm, uint64_t number)
{
    return list_is_empty(&comm->running) ||
           number - operation_first(&comm->running)->number < NONBLOCKING_TAG_COUNT;
}

static void coll_comm_admit(struct coll_comm *comm)
{
    while (!list_is_empty(&comm->queued)) {
        struct coll_operation *next = operation_first(&comm->queued);
        if (!coll_comm_has_tag_for(comm, next->number))
            return;
        list_remove(&next->in_comm);
        list_append(&comm->running, &next->in_comm);
        operation_begin(next);
    }
}

static void operation_continue(struct coll_operation *operation)
{
    if (!operation_advance(operation))
        return;
    list_detach(&operation->in_process);
    if (list_is_empty(&active))
        msg_remove_hook(process_msg, &active_hook);
    struct coll_comm *comm = operation->schedule.id.comm;
    coll_comm_hold(comm);
    operation_complete(operation);
    coll_comm_admit(comm);
    coll_comm_release(comm);
}

static HOT void operation_resume(struct request *transfer)
{
    operation_continue(transfer->state);
}

/* No other thread advances or destroys the operation meanwhile: none of its transfers has an
 * on_complete(), and its request, which holds the communicator, op and type, is incomplete. */
static void operation_take_user_step(struct task *task)
{
    struct coll_operation *operation = CONTAINER_OF(task, struct coll_operation, user_step);
    schedule_take(&operation->schedule, &operation->schedule.steps[operation->next_step++]);
    operation->is_with_user = false;
    operation_continue(operation);
}

static void operation_describe(const struct request *request, struct wait_for *wait_for)
{
    const struct coll_operation *operation = request->state;
    if (list_is_empty(&operation->in_process))
        operation = operation_first(&operation->schedule.id.comm->running);
    collective_id_describe(&operation->schedule.id, wait_for);
    steps_describe(operation, wait_for);
}

static enum error operation_start(struct request *request)
{
    operation_begin(request->state);
    return OK;
}

static enum error operation_result(struct request *request)
{
    const struct coll_operation *operation = request->state;
    return request->inactive ? OK : schedule_result(&operation->schedule);
}

static HOT enum error operation_destroy(struct request *request)
{
    struct coll_operation *operation = request->state;
    struct schedule *schedule = &operation->schedule;
    if (schedule->op) {
        op_release(schedule->op);
        datatype_release(schedule->type);
    }
    schedule_end(schedule);
    coll_comm_release(schedule->id.comm);
    free(spare);
    spare = operation;
    return OK;
}

static const struct request_kind nonblocking_kind = {
    .describe = operation_describe, .result = operation_result, .destroy = operation_destroy};

static const struct request_kind persistent_kind = {.describe = operation_describe,
                                                    .start = operation_start,
                                                    .result = operation_result,
                                                    .destroy = operation_destroy};

/* The request has the error handler of `owner`, and the operation runs on `comm`. */
static struct coll_operation *operation_create(const struct coll_comm *owner,
                                               struct coll_comm *comm,
                                               const struct collective *collective,
                                               enum schedule_form form, uint64_t number)
{
    struct coll_operation *operation = spare ? spare : memory_allocate(sizeof *operation);
    spare = NULL;
    struct schedule *schedule = &operation->schedule;
    struct collective_id id =
        collective_id_take(comm, collective->kind, collective->root, collective->reduction);
    coll_comm_hold(comm);
    schedule_begin(schedule, &id, true);
    /* Its first messages then travel while the rest is planned. */
    schedule->starts_at_once = form == SCHEDULE_NONBLOCKING && list_is_empty(&comm->queued) &&
                               coll_comm_has_tag_for(comm, number);
    plan_collective(schedule, collective, form, number);
    if (schedule->op) {
        op_hold(schedule->op);
        datatype_hold(schedule->type);
    }
    operation->number = number;
    operation->user_step.run = operation_take_user_step;
    operation->is_with_user = false;
    operation->planning_error = schedule->error;
    list_init(&operation->in_comm);
    list_init(&operation->in_process);
    operation->request = request_create(
        process_msg, form == SCHEDULE_PERSISTENT ? &persistent_kind : &nonblocking_kind,
        coll_comm_peers(owner)->context, operation);
    return operation;
}

HOT NOINLINE struct request *collective_start(struct coll_comm *comm,
                                              const struct collective *collective)
{
    struct coll_operation *operation =
        operation_create(comm, comm, collective, SCHEDULE_NONBLOCKING, comm->nonblocking_count++);
    list_append(&comm->queued, &operation->in_comm);
    coll_comm_admit(comm);
    return operation->request;
}

static int64_t allreduce_max(struct coll_comm *comm, int64_t value)
{
    struct reduction max = {(char *)&value, (char *)&value, 1, &datatype_predefined[TYPE_INT64_T],
                            &op_predefined[OP_MAX]};
    collective_run(comm, &(struct collective){COLLECTIVE_ALLREDUCE, UNDEFINED, .reduction = &max});
    return value;
}

/* Collective, and waits. The same processes and neighbours, on contexts of its own. */
static struct coll_comm *successor_create(struct coll_comm *comm)
{
    int64_t id = comm->local.rank == 0 ? (int64_t)context_fresh_ids(process_msg) : INT64_MIN;
    id = allreduce_max(coll_comm_local(comm), id);

    /* A reduction between two groups gives each only the other's value. */
    int64_t other_id = coll_comm_is_inter(comm) ? allreduce_max(comm, id) : id;
    struct coll_comm *successor = coll_comm_create((uint64_t)MAX(id, other_id), comm->local_map,
                                                   comm->local.rank, comm->remote_map);
    successor->neighbours = comm->neighbours;
    return successor;
}

/* Making a persistent collective is itself collective, and MPI lets it wait for the other ranks. */
static struct coll_comm *coll_comm_with_persistent_tags(struct coll_comm *comm)
{
    struct coll_comm *latest = comm->successor ? comm->successor : comm;
    if (latest->persistent_count < PERSISTENT_TAG_COUNT)
        return latest;
    comm->successor = successor_create(comm);
    if (latest != comm)
        coll_comm_release(latest);
    return comm->successor;
}

NOINLINE struct request *collective_prepare(struct coll_comm *comm,
                                            const struct collective *collective)
{
    struct coll_comm *runner = coll_comm_with_persistent_tags(comm);
    uint64_t number = runner->persistent_count++;
    return operation_create(comm, runner, collective, SCHEDULE_PERSISTENT, number)->request;
}
