#include "dynamic/port.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static struct list ports = {&ports, &ports};

/* Enough of a name to know it by, and none of its key. */
struct port_text {
    char chars[64];
};

static struct port_text port_text(const char *name)
{
    enum { PUBLIC_CHARS = 22 };
    struct port_text text;
    snprintf(text.chars, sizeof text.chars, "\"%.*s%s\"", PUBLIC_CHARS, name,
             strnlen(name, PUBLIC_CHARS + 1) > PUBLIC_CHARS ? "..." : "");
    text_make_printable(text.chars);
    return text;
}

static enum error name_parse(const char *name, struct listener_address *address)
{
    if (address_parse(name, address))
        return OK;
    return error_set(ERR_PORT,
                     "%s is not a whole port name from this version of Weir; use what "
                     "MPI_Open_port or MPI_Lookup_name gave",
                     port_text(name).chars);
}

enum error port_open(bool needs_network, struct port **opened)
{
    joined_prepare();
    struct port *port = memory_zeroed(1, sizeof *port);
    enum error error = listener_open(&port->listener);
    if (!error && needs_network)
        error = listener_open_network(&port->listener);
    if (error) {
        listener_close(&port->listener);
        free(port);
        return error;
    }
    address_format(&port->listener.address, port->name);
    port->references = 1;
    list_append(&ports, &port->link);
    *opened = port;
    return OK;
}

enum error port_find(const char *name, struct port **port)
{
    struct listener_address address;
    enum error error = name_parse(name, &address);
    if (error)
        return error;
    LIST_FOR_EACH (at, &ports) {
        *port = CONTAINER_OF(at, struct port, link);
        if (memcmp(&(*port)->listener.address.secret, &address.secret, sizeof address.secret) == 0)
            return OK;
    }
    return error_set(ERR_PORT, "the port %s is closed, or was opened by another process",
                     port_text(name).chars);
}

static void port_release(struct port *port)
{
    if (--port->references == 0)
        free(port);
}

void port_close(struct port *port)
{
    list_remove(&port->link);
    listener_close(&port->listener);
    port->is_closed = true;
    process_wake();
    port_release(port);
}

void ports_stop(void)
{
    LIST_FOR_EACH_SAFE (at, &ports)
        port_close(CONTAINER_OF(at, struct port, link));
}

/* A meeting goes: the client's greeting, the server's proof, the client's terms, the server's
 * terms. A client that times out does so before the third, and one that has sent it waits for the
 * fourth.
 */

struct client_wait {
    struct port *port;
    const struct meeting *meeting;
    struct caller client;
};

static struct caller *first_caller(struct listener *listener)
{
    listener_collect(listener);
    return list_is_empty(&listener->greeted)
               ? NULL
               : CONTAINER_OF(listener->greeted.next, struct caller, link);
}

static bool lifeline_is_cut(const struct meeting *meeting)
{
    const struct caller *caller =
        meeting->lifeline_port ? first_caller(&meeting->lifeline_port->listener) : NULL;
    const struct watched_socket *lifeline = caller ? caller->socket : meeting->lifeline;
    return lifeline && socket_has_hung_up(lifeline);
}

static bool client_has_come(void *argument)
{
    struct client_wait *wait = argument;
    if (wait->port->is_closed)
        return true;
    struct caller *caller = first_caller(&wait->port->listener);
    if (!caller)
        return lifeline_is_cut(wait->meeting);
    wait->client = caller_take(caller);
    return true;
}

static bool serve(const struct caller *client, uint64_t proof, struct meeting *meeting)
{
    struct outside_wait wait = {"hearing from a client", NO_DEADLINE};
    void *theirs = memory_allocate(meeting->bytes);
    bool has_met = outside_send(wait, client->socket, &proof, sizeof proof) == 0 &&
                   outside_receive(wait, client->socket, theirs, meeting->bytes) == 0 &&
                   outside_send(wait, client->socket, meeting->terms, meeting->bytes) == 0;
    if (has_met) {
        memcpy(meeting->terms, theirs, meeting->bytes);
        meeting->socket = client->socket;
        meeting->is_local = client->is_local;
    } else {
        socket_close(client->socket);
    }
    if (client->memory >= 0)
        close(client->memory);
    free(theirs);
    return has_met;
}

enum error port_accept(struct port *port, struct meeting *meeting)
{
    enum error error = OK;
    port->references++;
    for (bool has_met = false; !has_met && !error;) {
        struct client_wait wait = {port, meeting, {.socket = NULL}};
        if (!outside_await(meeting->wait, client_has_come, &wait))
            error = error_set(ERR_PORT, "nobody connected to the port %s before the timeout",
                              port_text(port->name).chars);
        else if (!wait.client.socket)
            error = error_set(ERR_PORT, "the port %s was closed before anybody connected",
                              port_text(port->name).chars);
        else
            has_met = serve(&wait.client, port->listener.address.secret.proof, meeting);
    }
    port_release(port);
    return error;
}

static enum error refuse_unmet(const char *name, const struct listener_address *address,
                               int failure)
{
    if (failure == ETIMEDOUT)
        return error_set(ERR_PORT,
                         "nobody accepted at the port %s in time; to wait longer, set the info key "
                         "\"timeout\" or WEIR_CONNECT_TIMEOUT",
                         port_text(name).chars);
    if (failure == ECONNREFUSED || failure == ECONNRESET)
        return error_set(ERR_PORT, "the port %s is closed, or its process has ended",
                         port_text(name).chars);
    return error_set(ERR_PORT,
                     "cannot reach the port %s at %s: %s; its process can name another network in "
                     "WEIR_FABRIC_INTERFACE",
                     port_text(name).chars, address->ip, strerror(failure));
}

enum error port_connect(const char *name, struct meeting *meeting)
{
    struct listener_address address;
    enum error error = name_parse(name, &address);
    if (error)
        return error;
    joined_prepare();
    struct dial dial = {.to = &address, .memory = -1};
    uint64_t proof;
    int failure = outside_dial(meeting->wait, &dial);
    if (!failure)
        failure = outside_receive(meeting->wait, dial.socket, &proof, sizeof proof);
    if (!failure && proof != address.secret.proof)
        failure = ECONNREFUSED;
    struct outside_wait wait = {"hearing from the server", NO_DEADLINE};
    if (!failure)
        failure = outside_send(wait, dial.socket, meeting->terms, meeting->bytes);
    if (!failure)
        failure = outside_receive(wait, dial.socket, meeting->terms, meeting->bytes);
    if (failure && dial.socket)
        socket_close(dial.socket);
    meeting->socket = failure ? NULL : dial.socket;
    meeting->is_local = dial.is_local;
    return failure ? refuse_unmet(name, &address, failure) : OK;
}
