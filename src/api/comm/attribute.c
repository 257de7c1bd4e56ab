#include "api/comm/attribute.h"

#include "api/args/comm.h"
#include "api/args/type.h"
#include "api/args/window.h"
#include "api/call/error_code.h"
#include "check/leak.h"
#include "check/p2p.h"
#include "job/job.h"
#include "job/universe.h"

void *attribute_as_pointer(struct attribute_value *value)
{
    if (value->flavour == ATTRIBUTE_POINTER)
        return value->pointer;
    return value->flavour == ATTRIBUTE_INTEGER ? (void *)&value->integer : &value->address_integer;
}

intptr_t attribute_as_integer(const struct attribute_value *value)
{
    if (value->flavour == ATTRIBUTE_POINTER)
        return (intptr_t)value->pointer;
    return value->flavour == ATTRIBUTE_INTEGER ? value->integer : value->address_integer;
}

static struct attribute_value pointer_value(void *pointer)
{
    return (struct attribute_value){.flavour = ATTRIBUTE_POINTER, .pointer = pointer};
}

/* Keyvals */

static int call_copy(const struct keyval *keyval, uint32_t owner, void *in, void **out, int *flag)
{
    int key = keyval_handle(keyval->index);
    user_function *function = keyval->copy;
    void *state = keyval->state;
    if (keyval->kind == OBJECT_COMM)
        return ((MPI_Comm_copy_attr_function *)function)(comm_handle(owner), key, state, in, out,
                                                         flag);
    if (keyval->kind == OBJECT_WIN)
        return ((MPI_Win_copy_attr_function *)function)(win_handle(owner), key, state, in, out,
                                                        flag);
    return ((MPI_Type_copy_attr_function *)function)(datatype_handle(owner), key, state, in, out,
                                                     flag);
}

static int call_delete(const struct keyval *keyval, uint32_t owner, void *value)
{
    int key = keyval_handle(keyval->index);
    user_function *function = keyval->discard;
    void *state = keyval->state;
    if (keyval->kind == OBJECT_COMM)
        return ((MPI_Comm_delete_attr_function *)function)(comm_handle(owner), key, value, state);
    if (keyval->kind == OBJECT_WIN)
        return ((MPI_Win_delete_attr_function *)function)(win_handle(owner), key, value, state);
    return ((MPI_Type_delete_attr_function *)function)(datatype_handle(owner), key, value, state);
}

static enum error copy_in_c(const struct keyval *keyval, uint32_t owner,
                            struct attribute_value *value, struct attribute_value *copy,
                            bool *wanted)
{
    /* The predefined functions are not called: in the standard ABI they are no real addresses. */
    *copy = *value;
    *wanted = keyval->copy == (user_function *)MPI_COMM_DUP_FN;
    if (!keyval->copy || *wanted)
        return OK;

    void *in = attribute_as_pointer(value), *out = NULL;
    int flag = 0;
    struct callout callout = callout_begin();
    int code = call_copy(keyval, owner, in, &out, &flag);
    callout_end(callout);

    /* A pointer to an integer that Fortran set would not outlive the original. */
    if (out != in)
        *copy = pointer_value(out);
    *wanted = flag;
    return error_from_callback(code, "attribute copy function");
}

static enum error discard_in_c(const struct keyval *keyval, uint32_t owner,
                               struct attribute_value *value)
{
    if (!keyval->discard)
        return OK;
    struct callout callout = callout_begin();
    int code = call_delete(keyval, owner, attribute_as_pointer(value));
    callout_end(callout);
    return error_from_callback(code, "attribute delete function");
}

static int create_keyval(struct call *call, enum object_kind kind, user_function *copy,
                         user_function *discard, int *keyval, void *state)
{
    static const struct keyval_callbacks in_c = {copy_in_c, discard_in_c};
    arg_pointer(call, keyval, "keyval");
    if (call_ok(call)) {
        struct keyval model = {
            .kind = kind, .callbacks = &in_c, .copy = copy, .discard = discard, .state = state};
        uint32_t index = keyval_create(&model)->index;
        *keyval = keyval_handle(index);
        leak_watch(LEAK_KEYVAL, index);
    }
    return call_finish(call);
}

static struct keyval *arg_keyval(struct call *call, int handle, enum object_kind kind)
{
    struct keyval *keyval = keyval_at(keyval_index(handle));
    if (keyval_is_predefined_for_comm(handle) || keyval_is_predefined_for_win(handle))
        call_fail(
            call, ERR_KEYVAL, "keyval %#x is predefined, and can only be read from a %s", handle,
            object_kind_name(keyval_is_predefined_for_win(handle) ? OBJECT_WIN : OBJECT_COMM));
    else if (!keyval)
        call_fail(call, ERR_KEYVAL, "%#x is no keyval, or one that has been freed", handle);
    else if (keyval->kind != kind)
        call_fail(call, ERR_KEYVAL, "keyval %#x was made for a %s, not for a %s", handle,
                  object_kind_name(keyval->kind), object_kind_name(kind));
    return keyval;
}

static int free_keyval(struct call *call, enum object_kind kind, int *handle)
{
    arg_pointer(call, handle, "keyval");
    struct keyval *keyval = handle ? arg_keyval(call, *handle, kind) : NULL;
    if (call_ok(call)) {
        keyval_free(keyval);
        *handle = MPI_KEYVAL_INVALID;
    }
    return call_finish(call);
}

/* Attributes */

struct attribute_owner {
    uint32_t index;
    struct attribute **list;
};

static struct attribute_owner arg_owner(struct call *call, enum object_kind kind, uintptr_t handle)
{
    if (kind == OBJECT_COMM) {
        struct comm *comm = arg_comm_at_any_stage(call, HANDLE_FROM_BITS(MPI_Comm, handle));
        return (struct attribute_owner){comm->scope.index, &comm->attributes};
    }
    if (kind == OBJECT_WIN) {
        struct window *window = arg_window(call, HANDLE_FROM_BITS(MPI_Win, handle));
        return (struct attribute_owner){window->scope.index, &window->attributes};
    }
    struct datatype *type = arg_any_datatype(call, HANDLE_FROM_BITS(MPI_Datatype, handle));
    return (struct attribute_owner){type->index, &type->attributes};
}

/* A value, as each language reads it. */
struct attribute_reading {
    bool is_set;
    void *pointer;
    intptr_t integer;
};

static struct attribute_reading reading_of_int(const int *place)
{
    return (struct attribute_reading){true, (void *)place, *place};
}

static struct attribute_reading read_predefined_of_comm(int keyval)
{
    /* Each host has its own monotonic clock. */
    static const int tag_limit = TAG_LIMIT, host = MPI_PROC_NULL, io = MPI_ANY_SOURCE;
    static const int truth[] = {false, true};
    static int universe_size;
    switch (keyval) {
    case MPI_TAG_UB:
        check_tag_limit_is_known();
        return reading_of_int(&tag_limit);
    case MPI_HOST:
        return reading_of_int(&host);
    case MPI_IO:
        return reading_of_int(&io);
    case MPI_WTIME_IS_GLOBAL:
        return reading_of_int(&truth[job.host_count == 1]);
    case MPI_LASTUSEDCODE:
        return reading_of_int(&last_error_class);
    case MPI_APPNUM:
        return job.appnum >= 0 ? reading_of_int(&job.appnum) : (struct attribute_reading){0};
    default:
        universe_size = job_universe_size();
        return reading_of_int(&universe_size);
    }
}

static struct attribute_reading read_predefined_of_window(struct window *window, int keyval)
{
    static const int model = MPI_WIN_UNIFIED;
    static const int flavors[] = {
        [WINDOW_CREATED] = MPI_WIN_FLAVOR_CREATE,
        [WINDOW_ALLOCATED] = MPI_WIN_FLAVOR_ALLOCATE,
        [WINDOW_SHARED] = MPI_WIN_FLAVOR_SHARED,
        [WINDOW_DYNAMIC] = MPI_WIN_FLAVOR_DYNAMIC,
    };
    switch (keyval) {
    case MPI_WIN_BASE:
        return (struct attribute_reading){true, window->base, (intptr_t)window->base};
    case MPI_WIN_SIZE:
        return (struct attribute_reading){true, &window->bytes, window->bytes};
    case MPI_WIN_DISP_UNIT:
        return reading_of_int(&window->unit);
    case MPI_WIN_CREATE_FLAVOR:
        return reading_of_int(&flavors[window->flavor]);
    default:
        return reading_of_int(&model);
    }
}

static struct attribute_reading read_attribute(struct call *call, enum object_kind kind,
                                               struct attribute_owner owner, int handle)
{
    if (kind == OBJECT_COMM && keyval_is_predefined_for_comm(handle))
        return read_predefined_of_comm(handle);
    if (kind == OBJECT_WIN && keyval_is_predefined_for_win(handle))
        return read_predefined_of_window(window_at(owner.index), handle);
    struct attribute_value *value = attribute_get(*owner.list, arg_keyval(call, handle, kind));
    if (!value)
        return (struct attribute_reading){0};
    return (struct attribute_reading){true, attribute_as_pointer(value),
                                      attribute_as_integer(value)};
}

int attribute_call_get(struct call *call, enum object_kind kind, uintptr_t handle, int keyval,
                       void *out, int *flag, enum attribute_flavour flavour)
{
    struct attribute_owner owner = arg_owner(call, kind, handle);
    arg_pointer(call, out, "attribute_val");
    arg_pointer(call, flag, "flag");
    if (call_ok(call)) {
        struct attribute_reading reading = read_attribute(call, kind, owner, keyval);
        *flag = reading.is_set;
        if (reading.is_set)
            memcpy(out, flavour == ATTRIBUTE_POINTER ? (void *)&reading.pointer : &reading.integer,
                   sizeof(void *));
    }
    return call_finish(call);
}

int attribute_call_set(struct call *call, enum object_kind kind, uintptr_t handle, int keyval,
                       struct attribute_value value)
{
    struct attribute_owner owner = arg_owner(call, kind, handle);
    struct keyval *key = arg_keyval(call, keyval, kind);
    if (call_ok(call))
        call->error = attribute_set(owner.list, owner.index, key, value);
    return call_finish(call);
}

static int delete_attribute(struct call *call, enum object_kind kind, uintptr_t handle, int keyval)
{
    struct attribute_owner owner = arg_owner(call, kind, handle);
    struct keyval *key = arg_keyval(call, keyval, kind);
    if (call_ok(call))
        call->error = attribute_delete(owner.list, owner.index, key);
    return call_finish(call);
}

/* Communicators */

int MPI_Comm_create_keyval(MPI_Comm_copy_attr_function *copy_fn,
                           MPI_Comm_delete_attr_function *delete_fn, int *keyval, void *extra_state)
{
    return create_keyval(CALL(), OBJECT_COMM, (user_function *)copy_fn, (user_function *)delete_fn,
                         keyval, extra_state);
}

int MPI_Comm_free_keyval(int *keyval)
{
    return free_keyval(CALL(), OBJECT_COMM, keyval);
}

int MPI_Comm_set_attr(MPI_Comm comm, int keyval, void *value)
{
    return attribute_call_set(CALL(), OBJECT_COMM, HANDLE_BITS(comm), keyval, pointer_value(value));
}

int MPI_Comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag)
{
    return attribute_call_get(CALL(), OBJECT_COMM, HANDLE_BITS(comm), keyval, value, flag,
                              ATTRIBUTE_POINTER);
}

int MPI_Comm_delete_attr(MPI_Comm comm, int keyval)
{
    return delete_attribute(CALL(), OBJECT_COMM, HANDLE_BITS(comm), keyval);
}

/* The same, by their MPI-1 names */

int MPI_Keyval_create(MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn, int *keyval,
                      void *extra_state)
{
    return create_keyval(CALL(), OBJECT_COMM, (user_function *)copy_fn, (user_function *)delete_fn,
                         keyval, extra_state);
}

int MPI_Keyval_free(int *keyval)
{
    return free_keyval(CALL(), OBJECT_COMM, keyval);
}

int MPI_Attr_put(MPI_Comm comm, int keyval, void *value)
{
    return attribute_call_set(CALL(), OBJECT_COMM, HANDLE_BITS(comm), keyval, pointer_value(value));
}

int MPI_Attr_get(MPI_Comm comm, int keyval, void *value, int *flag)
{
    return attribute_call_get(CALL(), OBJECT_COMM, HANDLE_BITS(comm), keyval, value, flag,
                              ATTRIBUTE_POINTER);
}

int MPI_Attr_delete(MPI_Comm comm, int keyval)
{
    return delete_attribute(CALL(), OBJECT_COMM, HANDLE_BITS(comm), keyval);
}

/* Datatypes */

int MPI_Type_create_keyval(MPI_Type_copy_attr_function *copy_fn,
                           MPI_Type_delete_attr_function *delete_fn, int *keyval, void *extra_state)
{
    return create_keyval(CALL(), OBJECT_TYPE, (user_function *)copy_fn, (user_function *)delete_fn,
                         keyval, extra_state);
}

int MPI_Type_free_keyval(int *keyval)
{
    return free_keyval(CALL(), OBJECT_TYPE, keyval);
}

int MPI_Type_set_attr(MPI_Datatype type, int keyval, void *value)
{
    return attribute_call_set(CALL(), OBJECT_TYPE, HANDLE_BITS(type), keyval, pointer_value(value));
}

int MPI_Type_get_attr(MPI_Datatype type, int keyval, void *value, int *flag)
{
    return attribute_call_get(CALL(), OBJECT_TYPE, HANDLE_BITS(type), keyval, value, flag,
                              ATTRIBUTE_POINTER);
}

int MPI_Type_delete_attr(MPI_Datatype type, int keyval)
{
    return delete_attribute(CALL(), OBJECT_TYPE, HANDLE_BITS(type), keyval);
}

/* Windows */

int MPI_Win_create_keyval(MPI_Win_copy_attr_function *copy_fn,
                          MPI_Win_delete_attr_function *delete_fn, int *keyval, void *extra_state)
{
    return create_keyval(CALL(), OBJECT_WIN, (user_function *)copy_fn, (user_function *)delete_fn,
                         keyval, extra_state);
}

int MPI_Win_free_keyval(int *keyval)
{
    return free_keyval(CALL(), OBJECT_WIN, keyval);
}

int MPI_Win_set_attr(MPI_Win win, int keyval, void *value)
{
    return attribute_call_set(CALL(), OBJECT_WIN, HANDLE_BITS(win), keyval, pointer_value(value));
}

int MPI_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag)
{
    return attribute_call_get(CALL(), OBJECT_WIN, HANDLE_BITS(win), keyval, value, flag,
                              ATTRIBUTE_POINTER);
}

int MPI_Win_delete_attr(MPI_Win win, int keyval)
{
    return delete_attribute(CALL(), OBJECT_WIN, HANDLE_BITS(win), keyval);
}
