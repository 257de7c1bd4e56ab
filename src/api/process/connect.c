/* Ports, published names, and the calls that connect groups which have no communicator in common.
 */
#include "dynamic/connect.h"

#include "api/args/comm.h"
#include "api/args/object.h"
#include "api/args/value.h"
#include "dynamic/names.h"

static_assert(ADDRESS_TEXT_BYTES <= MPI_MAX_PORT_NAME, "a port's name must fit");

static void arg_port(struct call *call, const char *port_name)
{
    arg_text(call, port_name, MPI_MAX_PORT_NAME - 1, ERR_PORT, "port_name");
}

int MPI_Open_port(MPI_Info info, char *port_name)
{
    struct call *call = CALL();
    arg_info(call, info);
    arg_pointer(call, port_name, "port_name");
    struct port *port = NULL;
    if (call_ok(call))
        call->error = port_open(true, &port);
    if (call_ok(call))
        text_hand_out(port->name, port_name, MPI_MAX_PORT_NAME);
    return call_finish(call);
}

int MPI_Close_port(const char *port_name)
{
    struct call *call = CALL();
    arg_port(call, port_name);
    struct port *port = NULL;
    if (call_ok(call))
        call->error = port_find(port_name, &port);
    if (call_ok(call))
        port_close(port);
    return call_finish(call);
}

static int meet(struct call *call, enum error (*how)(const struct port_use *, struct comm **),
                const char *port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *newcomm)
{
    struct port_use use = {.local = arg_intracomm(call, comm), .root = root, .name = port_name};
    arg_root(call, use.local, root);
    arg_new_comm(call, newcomm);
    if (!call_ok(call))
        return call_finish(call);
    if (use.local->rank == root) {
        arg_port(call, port_name);
        use.hints = arg_info(call, info);
        use.error = call->error;
    }
    struct comm *inter = NULL;
    call->error = how(&use, &inter);
    return comm_hand_out(call, inter, newcomm);
}

int MPI_Comm_accept(const char *port_name, MPI_Info info, int root, MPI_Comm comm,
                    MPI_Comm *newcomm)
{
    return meet(CALL(), comm_accept, port_name, info, root, comm, newcomm);
}

int MPI_Comm_connect(const char *port_name, MPI_Info info, int root, MPI_Comm comm,
                     MPI_Comm *newcomm)
{
    return meet(CALL(), comm_connect, port_name, info, root, comm, newcomm);
}

int MPI_Comm_join(int fd, MPI_Comm *intercomm)
{
    struct call *call = CALL();
    arg_new_comm(call, intercomm);
    struct comm *inter = NULL;
    if (call_ok(call))
        call->error = comm_join_over_socket(fd, &inter);
    return comm_hand_out(call, inter, intercomm);
}

static void arg_service(struct call *call, const char *service_name, MPI_Info info)
{
    arg_text(call, service_name, SERVICE_NAME_LIMIT, ERR_ARG, "service_name");
    arg_info(call, info);
}

static int change_name(struct call *call, enum error (*how)(const char *, const char *),
                       const char *service_name, MPI_Info info, const char *port_name)
{
    arg_service(call, service_name, info);
    arg_port(call, port_name);
    if (call_ok(call))
        call->error = how(service_name, port_name);
    return call_finish(call);
}

int MPI_Publish_name(const char *service_name, MPI_Info info, const char *port_name)
{
    return change_name(CALL(), name_publish, service_name, info, port_name);
}

int MPI_Unpublish_name(const char *service_name, MPI_Info info, const char *port_name)
{
    return change_name(CALL(), name_unpublish, service_name, info, port_name);
}

int MPI_Lookup_name(const char *service_name, MPI_Info info, char *port_name)
{
    struct call *call = CALL();
    arg_service(call, service_name, info);
    arg_pointer(call, port_name, "port_name");
    if (call_ok(call))
        call->error = name_look_up(service_name, port_name, MPI_MAX_PORT_NAME);
    return call_finish(call);
}
