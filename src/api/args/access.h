/* The arguments of one-sided operations. The usual case, plain data for memory that is mapped, is
 * recognized inline and done on the spot; all else, mistakes included, goes to access_generally().
 */
#ifndef API_ARGS_ACCESS_H
#define API_ARGS_ACCESS_H

#include "api/args/request.h"
#include "api/args/type.h"
#include "api/args/window.h"
#include "rma/epoch.h"
#include "rma/spin.h"

/* A buffer of the origin's, as the program gave it. */
struct given_buffer {
    const void *address;
    MPI_Count count;
    MPI_Datatype type;
};

struct given_target {
    int rank;
    MPI_Aint displacement;
    MPI_Count count;
    MPI_Datatype type;
    MPI_Win win;
};

/* How the program will learn that the operation is complete. */
struct given_request {
    bool is_wanted;
    MPI_Request *handle;
};

#define BUFFER(...) ((struct given_buffer){__VA_ARGS__})
#define TARGET(...) ((struct given_target){__VA_ARGS__})
#define NO_REQUEST ((struct given_request){false, NULL})
#define REQUEST_IN(handle) ((struct given_request){true, (handle)})

/* The target's memory, if the operation is the usual case. */
struct plain_place {
    char *at; /* NULL if it is not */
    size_t bytes;
    struct window *window;
    struct target_locks *locks;
    struct datatype *element;
};

static ALWAYS_INLINE bool buffer_is_plain(struct given_buffer buffer, struct given_target target)
{
    return buffer.type == target.type && buffer.count == target.count && buffer.address &&
           buffer.address != MPI_IN_PLACE;
}

static ALWAYS_INLINE struct plain_place
plain_place_of(const struct call *call, struct given_target given, struct given_request request)
{
    struct window *window = window_at(win_index(given.win));
    uint32_t type = datatype_index(given.type);
    if (UNLIKELY(!call_ok(call) || call_is_observed(call) || call_is_checked(call) || !window ||
                 (unsigned)given.rank >= (unsigned)window->size || type >= TYPE_PREDEFINED_END ||
                 (uint64_t)given.count > INT32_MAX || (request.is_wanted && !request.handle)))
        return (struct plain_place){0};

    const struct target *target = &window->targets[given.rank];
    int64_t offset, bytes = given.count * datatype_dense_sizes[type];
    if (UNLIKELY(!target->direct || !epoch_admits(window, target) || !datatype_dense_sizes[type] ||
                 __builtin_mul_overflow(given.displacement, target->unit, &offset) || offset < 0 ||
                 offset > target->bytes - bytes))
        return (struct plain_place){0};
    return (struct plain_place){target->direct + offset, (size_t)bytes, window, target->locks,
                                &datatype_predefined[type]};
}

/* Finishes the call, for an operation that has left nothing for its request to wait for. */
static ALWAYS_INLINE int finish_completed(struct call *call, struct window *window,
                                          struct given_request request)
{
    /* Waiting on a complete request makes no progress, and a program may spin on that. */
    if (request.is_wanted) {
        *request.handle = call_is_checked(call)
                              ? request_hand_out(request_at(process_msg, REQUEST_SENT_INDEX))
                              : request_handle(REQUEST_SENT_INDEX);
        window_poll(window);
    }
    return call_finish(call);
}

/* Finishes the call, for an operation that was done on the spot. */
static ALWAYS_INLINE int plain_finish(struct call *call, struct window *window,
                                      struct given_request request)
{
    window->has_operated = true;
    return finish_completed(call, window, request);
}

enum access_kind { ACCESS_PUT, ACCESS_GET, ACCESS_ACCUMULATE, ACCESS_GET_ACCUMULATE };

struct given_access {
    enum access_kind kind;
    struct given_buffer source, result; /* whichever the kind has */
    struct given_target target;
    MPI_Op op; /* of the accumulating kinds */
    struct given_request request;
};

/* Checks everything, starts the operation and finishes the call. */
int access_generally(struct call *call, const struct given_access *given);

/* The target, with `*layout` set as `struct rma_operation` has it. NULL if the call has failed, or
 * if there is nothing to do: no data, or MPI_PROC_NULL. */
struct target *arg_target_memory(struct call *call, const struct window *window,
                                 const struct given_target *given, struct datatype *type,
                                 struct buffer *layout);

#endif
