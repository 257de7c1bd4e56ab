/* Performance variables: the figures of msg/. All are continuous 64-bit numbers for the whole
 * process. Those that accumulate start at zero in each handle, and can be reset and written. */
#include "api/tool/tool.h"

#include "base/memory.h"
#include "os/lock.h"
#include "runtime/figures.h"

#include <pthread.h>

struct pvar {
    const char *name;
    size_t offset; /* in struct msg_figures */
    int class;
    const char *description;
};

#define FIGURE(field, class) #field, offsetof(struct msg_figures, field), MPI_T_PVAR_CLASS_##class

static const struct pvar variables[] = {
    {FIGURE(sent_messages, COUNTER), "messages sent"},
    {FIGURE(sent_bytes, AGGREGATE), "bytes sent"},
    {FIGURE(received_messages, COUNTER), "messages received"},
    {FIGURE(posted_receives, LEVEL), "receives that wait for a message"},
    {FIGURE(unexpected_messages, LEVEL), "messages that wait for a receive, in memory or on disk"},
    {FIGURE(unexpected_bytes, LEVEL), "memory taken by messages that wait for a receive"},
    {FIGURE(unexpected_peak_bytes, HIGHWATERMARK), "the most that unexpected_bytes has been"},
    {FIGURE(budget_bytes, SIZE), "the limit on unexpected_bytes"},
    {FIGURE(lent_bytes, LEVEL), "credit that senders hold"},
    {FIGURE(backlogged_sends, LEVEL), "sends that wait for credit"},
    {FIGURE(credit_stalls, COUNTER), "times that this rank ran out of credit"},
    {FIGURE(held_back_ns, TIMER), "nanoseconds that sends waited for credit or for room"},
    {FIGURE(spill_bytes, LEVEL), "overflow on disk"},
    {FIGURE(spill_peak_bytes, HIGHWATERMARK), "the most that spill_bytes has been"},
};

enum { VARIABLE_COUNT = COUNT_OF(variables) };

/* What a handle stands for. A session is one without a variable. */
struct pvar_handle {
    const struct pvar_handle *session;
    const struct pvar *variable;
    uint64_t zero; /* the figure that this handle reads as 0 */
};

/* A handle is an index into `pvar_handles`, moved clear of MPI_T_PVAR_ALL_HANDLES. */
enum { HANDLE_OFFSET = 16 };
static struct table pvar_handles;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int performance_variable_count(void)
{
    return VARIABLE_COUNT;
}

static bool accumulates(const struct pvar *variable)
{
    return variable->class == MPI_T_PVAR_CLASS_COUNTER ||
           variable->class == MPI_T_PVAR_CLASS_AGGREGATE ||
           variable->class == MPI_T_PVAR_CLASS_TIMER;
}

static uint32_t index_of(const void *handle)
{
    return (uint32_t)MIN((uintptr_t)handle - HANDLE_OFFSET, INDEX_INVALID);
}

static void *handle_add(struct pvar_handle entry)
{
    return (void *)((uintptr_t)table_add(&pvar_handles, memory_duplicate(&entry, sizeof entry)) +
                    HANDLE_OFFSET);
}

static void handle_remove(uint32_t index)
{
    free(table_get(&pvar_handles, index));
    table_remove(&pvar_handles, index);
}

void performance_finish(void)
{
    pthread_mutex_lock(&mutex);
    for (uint32_t index = 0; index < pvar_handles.count; index++)
        free(table_get(&pvar_handles, index));
    table_destroy(&pvar_handles);
    pvar_handles = (struct table){0};
    pthread_mutex_unlock(&mutex);
}

int MPI_T_pvar_get_num(int *count)
{
    return tool_answer(count, VARIABLE_COUNT);
}

int MPI_T_pvar_get_index(const char *name, int class, int *index)
{
    int code = tool_check_lookup(name, index);
    if (code)
        return code;
    for (int i = 0; i < VARIABLE_COUNT; i++)
        if (variables[i].class == class && strcmp(variables[i].name, name) == 0)
            return tool_answer(index, i);
    return MPI_T_ERR_INVALID_NAME;
}

int MPI_T_pvar_get_info(int index, char *name, int *name_length, int *verbosity, int *class,
                        MPI_Datatype *datatype, MPI_T_enum *enumeration, char *description,
                        int *description_length, int *bind, int *read_only, int *continuous,
                        int *atomic)
{
    int code = tool_check_index(index, VARIABLE_COUNT);
    if (code)
        return code;
    const struct pvar *variable = &variables[index];
    tool_give_string(name, name_length, variable->name);
    tool_give_string(description, description_length, variable->description);
    TOOL_GIVE(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    TOOL_GIVE(class, variable->class);
    TOOL_GIVE(datatype, MPI_UNSIGNED_LONG_LONG);
    TOOL_GIVE(enumeration, MPI_T_ENUM_NULL);
    TOOL_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    TOOL_GIVE(read_only, !accumulates(variable));
    TOOL_GIVE(continuous, true);
    TOOL_GIVE(atomic, accumulates(variable));
    return MPI_SUCCESS;
}

/* A call on a session, which holds the mutex from pvar_call_begin() to pvar_call_end(). */
struct pvar_call {
    int code;
    const struct pvar_handle *session;
    struct msg_figures figures;
};

static struct pvar_call pvar_call_begin(MPI_T_pvar_session session)
{
    /* A callback may get here with the library's lock held, so that one always comes first. */
    lock_acquire();
    pthread_mutex_lock(&mutex);
    struct msg_figures latest = figures_read();
    lock_release();

    struct pvar_call call = {MPI_SUCCESS, table_get(&pvar_handles, index_of(session)), latest};
    if (!tool_is_started())
        call.code = MPI_T_ERR_NOT_INITIALIZED;
    else if (!call.session || call.session->variable)
        call.code = MPI_T_ERR_INVALID_SESSION;
    return call;
}

static int pvar_call_end(const struct pvar_call *call)
{
    pthread_mutex_unlock(&mutex);
    return call->code;
}

/* Records `code` unless the condition holds or the call has failed; returns whether all is well.
 */
static bool pvar_call_require(struct pvar_call *call, bool condition, int code)
{
    if (!call->code && !condition)
        call->code = code;
    return !call->code;
}

/* NULL once the call has failed. */
static struct pvar_handle *pvar_call_view(struct pvar_call *call, MPI_T_pvar_handle handle)
{
    struct pvar_handle *entry = table_get(&pvar_handles, index_of(handle));
    bool valid = entry && entry->session == call->session;
    return pvar_call_require(call, valid, MPI_T_ERR_INVALID_HANDLE) ? entry : NULL;
}

static uint64_t pvar_call_figure(const struct pvar_call *call, const struct pvar *variable)
{
    return *(const uint64_t *)((const char *)&call->figures + variable->offset);
}

int MPI_T_pvar_session_create(MPI_T_pvar_session *session)
{
    if (!tool_is_started())
        return MPI_T_ERR_NOT_INITIALIZED;
    if (!session)
        return MPI_T_ERR_INVALID;
    pthread_mutex_lock(&mutex);
    *session = handle_add((struct pvar_handle){0});
    pthread_mutex_unlock(&mutex);
    return MPI_SUCCESS;
}

int MPI_T_pvar_session_free(MPI_T_pvar_session *session)
{
    struct pvar_call call = pvar_call_begin(session ? *session : MPI_T_PVAR_SESSION_NULL);
    if (call.code)
        return pvar_call_end(&call);
    for (uint32_t index = 0; index < pvar_handles.count; index++) {
        const struct pvar_handle *entry = table_get(&pvar_handles, index);
        if (entry && entry->session == call.session)
            handle_remove(index);
    }
    handle_remove(index_of(*session));
    *session = MPI_T_PVAR_SESSION_NULL;
    return pvar_call_end(&call);
}

int MPI_T_pvar_handle_alloc(MPI_T_pvar_session session, int index, void *object,
                            MPI_T_pvar_handle *handle, int *count)
{
    (void)object;
    struct pvar_call call = pvar_call_begin(session);
    pvar_call_require(&call, index >= 0 && index < VARIABLE_COUNT, MPI_T_ERR_INVALID_INDEX);
    if (pvar_call_require(&call, handle && count, MPI_T_ERR_INVALID)) {
        const struct pvar *variable = &variables[index];
        uint64_t zero = accumulates(variable) ? pvar_call_figure(&call, variable) : 0;
        *handle = handle_add((struct pvar_handle){call.session, variable, zero});
        *count = 1;
    }
    return pvar_call_end(&call);
}

int MPI_T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
    struct pvar_call call = pvar_call_begin(session);
    if (pvar_call_require(&call, handle, MPI_T_ERR_INVALID) && pvar_call_view(&call, *handle)) {
        handle_remove(index_of(*handle));
        *handle = MPI_T_PVAR_HANDLE_NULL;
    }
    return pvar_call_end(&call);
}

/* MPI_T_PVAR_ALL_HANDLES passes over continuous variables; naming one is an error. */
static int start_or_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    struct pvar_call call = pvar_call_begin(session);
    if (handle != MPI_T_PVAR_ALL_HANDLES && pvar_call_view(&call, handle))
        call.code = MPI_T_ERR_PVAR_NO_STARTSTOP;
    return pvar_call_end(&call);
}

int MPI_T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return start_or_stop(session, handle);
}

int MPI_T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return start_or_stop(session, handle);
}

/* Reads into `old`, then sets to `new`; either may be NULL, but not both. */
static int exchange(MPI_T_pvar_session session, MPI_T_pvar_handle handle, unsigned long long *old,
                    const unsigned long long *new)
{
    struct pvar_call call = pvar_call_begin(session);
    struct pvar_handle *entry = pvar_call_view(&call, handle);
    if (pvar_call_require(&call, old || new, MPI_T_ERR_INVALID) &&
        pvar_call_require(&call, !new || accumulates(entry->variable), MPI_T_ERR_PVAR_NO_WRITE)) {
        uint64_t figure = pvar_call_figure(&call, entry->variable);
        TOOL_GIVE(old, figure - entry->zero);
        if (new)
            entry->zero = figure - *new;
    }
    return pvar_call_end(&call);
}

int MPI_T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *value)
{
    return exchange(session, handle, value, NULL);
}

int MPI_T_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *value)
{
    return exchange(session, handle, NULL, value);
}

int MPI_T_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *value)
{
    return exchange(session, handle, value, value ? &(unsigned long long){0} : NULL);
}

int MPI_T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    if (handle != MPI_T_PVAR_ALL_HANDLES)
        return exchange(session, handle, NULL, &(unsigned long long){0});
    struct pvar_call call = pvar_call_begin(session);
    for (uint32_t index = 0; !call.code && index < pvar_handles.count; index++) {
        struct pvar_handle *entry = table_get(&pvar_handles, index);
        if (entry && entry->session == call.session && accumulates(entry->variable))
            entry->zero = pvar_call_figure(&call, entry->variable);
    }
    return pvar_call_end(&call);
}
