#include "api/args/object.h"

#include "check/leak.h"
#include "comm/group.h"
#include "comm/info.h"
#include "runtime/mixing.h"
#include "runtime/session.h"

void call_fail_handle(struct call *call, enum error class, const char *kind, uint32_t index,
                      uintptr_t bits)
{
    if (index != INDEX_NULL)
        mixing_refuse();
    if (index == INDEX_NULL)
        call_fail(call, class, "the %s is the null handle", kind);
    else if (index == INDEX_INVALID)
        call_fail(call, class, "%#zx is no %s handle", (size_t)bits, kind);
    else
        call_fail(call, class, "the %s %#zx has been freed", kind, (size_t)bits);
}

static void release_group(void *group)
{
    group_release(group);
}

struct group *arg_group(struct call *call, MPI_Group handle)
{
    struct group *group = group_at(group_index(handle));
    if (!group) {
        call_fail_handle(call, ERR_GROUP, "group", group_index(handle), HANDLE_BITS(handle));
        return group_at(GROUP_EMPTY_INDEX);
    }
    if (!call->scope && session_at(group->session))
        call->scope = &session_at(group->session)->scope;
    call_hold(call, group_hold(group), release_group);
    return group;
}

static void release_info(void *info)
{
    info_release(info);
}

struct info *arg_real_info(struct call *call, MPI_Info handle)
{
    struct info *info = info_at(info_index(handle));
    if (!info)
        call_fail_handle(call, ERR_INFO, "info", info_index(handle), HANDLE_BITS(handle));
    return info;
}

struct info *arg_info(struct call *call, MPI_Info handle)
{
    struct info *info = handle == MPI_INFO_NULL ? NULL : arg_real_info(call, handle);
    if (info)
        call_hold(call, info_hold(info), release_info);
    return info;
}

static void release_errhandler(void *handler)
{
    errhandler_release(handler);
}

struct errhandler *arg_any_errhandler(struct call *call, MPI_Errhandler handle)
{
    struct errhandler *handler = errhandler_at(errhandler_index(handle));
    if (!handler)
        call_fail_handle(call, ERR_ERRHANDLER, "error handler", errhandler_index(handle),
                         HANDLE_BITS(handle));
    return handler;
}

struct errhandler *arg_errhandler(struct call *call, MPI_Errhandler handle, enum object_kind kind)
{
    struct errhandler *handler = arg_any_errhandler(call, handle);
    if (handler)
        call_hold(call, errhandler_hold(handler), release_errhandler);
    if (!handler || !handler->invoke || handler->kind == kind)
        return handler;
    call_fail(call, ERR_ERRHANDLER, "the error handler was made for a %s, not for a %s",
              object_kind_name(handler->kind), object_kind_name(kind));
    return NULL;
}

void arg_initial_errhandler(struct call *call, MPI_Errhandler handle, enum object_kind kind,
                            struct error_scope *scope)
{
    /* The standard wants a real handler, but programs pass the null one, and MPICH lets them. */
    handle = handle == MPI_ERRHANDLER_NULL ? MPI_ERRORS_ARE_FATAL : handle;
    *scope = (struct error_scope){kind, INDEX_NULL, arg_errhandler(call, handle, kind)};
    if (scope->handler)
        call->scope = scope;
}

struct session *arg_session(struct call *call, MPI_Session handle)
{
    struct session *session = session_at(session_index(handle));
    if (!session)
        call_fail_handle(call, ERR_SESSION, "session", session_index(handle), HANDLE_BITS(handle));
    else if (!call->scope)
        call->scope = &session->scope;
    return session;
}

MPI_Group group_hand_out(struct rank_map *map, uint32_t session)
{
    struct group *group = group_create(map);
    if (map->size > 0)
        group->session = session;
    leak_watch(LEAK_GROUP, group->index);
    return group_handle(group->index);
}

MPI_Info info_hand_out(struct info *info)
{
    uint32_t index = info_publish(info);
    leak_watch(LEAK_INFO, index);
    return info_handle(index);
}
