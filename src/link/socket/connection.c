#include "link/socket/connection.h"

#include "base/memory.h"
#include "os/shared.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RECORD_HEAD_BYTES = offsetof(struct packet, inline_payload),
    PAIR_RING_BYTES = 128 * KIB,
    LONGEST_RECORD_BYTES = CONNECTION_PAYLOAD_BYTES + sizeof(struct packet),
    INPUT_BYTES = 3 * LONGEST_RECORD_BYTES,
};

/* A record never wraps: one of PACKET_KIND_LINK says that the next is at the start. Each side
 * stores its position and then looks at the other's flag, and the other does the reverse, all in
 * one total order, so no wake-up is lost. */
struct pair_ring {
    _Alignas(128) _Atomic uint64_t written;   /* by the writer */
    _Alignas(128) _Atomic uint64_t consumed;  /* by the reader */
    _Alignas(128) _Atomic uint32_t is_polled; /* the reader clears it; the writer sets it */
    _Atomic uint32_t wants_room;              /* the writer sets it; the reader clears it */
    _Alignas(128) char records[PAIR_RING_BYTES];
};

enum { MEMORY_BYTES = 2 * sizeof(struct pair_ring) };

static size_t record_bytes(const struct connection *connection, size_t payload_bytes)
{
    return round_up(RECORD_HEAD_BYTES + payload_bytes, connection->rings ? CACHE_LINE_BYTES : 8);
}

static struct packet_view record_view(char *record)
{
    return (struct packet_view){(struct packet *)record, record + RECORD_HEAD_BYTES};
}

static _Noreturn void refuse_record(void)
{
    fatal("another job sent a malformed packet; check that both run one version of Weir");
}

enum error connection_make_memory(int *memory)
{
    enum error error = shared_file_create("weir-connection", memory);
    if (!error && (error = shared_file_resize(*memory, MEMORY_BYTES)))
        close(*memory);
    return error;
}

enum error connection_attach(struct connection *connection, struct watched_socket *socket,
                             int memory, bool has_dialled)
{
    connection->socket = socket;
    if (memory < 0)
        return OK;
    struct stat status;
    if (fstat(memory, &status) != 0 || status.st_size != MEMORY_BYTES)
        return error_set(ERR_OTHER, "the two jobs run different versions of Weir");
    void *mapping;
    enum error error = shared_file_map(memory, 0, MEMORY_BYTES, &mapping);
    if (error)
        return error;
    connection->rings = mapping;
    connection->out = &connection->rings[has_dialled];
    connection->in = &connection->rings[!has_dialled];
    return OK;
}

void connection_close(struct connection *connection)
{
    if (connection->socket)
        socket_close(connection->socket);
    if (connection->rings)
        shared_detach(connection->rings, MEMORY_BYTES);
    free(connection->input.bytes);
    free(connection->output.bytes);
    *connection = (struct connection){0};
}

/* Within a host. */

/* A full socket has an event pending already. */
static void signal_peer(const struct connection *connection)
{
    send(connection->socket->descriptor, "", 1, MSG_NOSIGNAL);
}

void connection_wake_peer(struct connection *connection)
{
    struct pair_ring *ring = connection->out;
    atomic_thread_fence(memory_order_seq_cst);
    if (ring && !atomic_load(&ring->is_polled) && !atomic_exchange(&ring->is_polled, true))
        signal_peer(connection);
}

static char *ring_record(struct pair_ring *ring, uint64_t position)
{
    return ring->records + position % PAIR_RING_BYTES;
}

static size_t bytes_to_ring_end(uint64_t position)
{
    return PAIR_RING_BYTES - position % PAIR_RING_BYTES;
}

static char *claim_in_ring(struct connection *connection)
{
    size_t left = bytes_to_ring_end(connection->written);
    size_t skipped = connection->claimed_bytes > left ? left : 0;
    uint64_t end = connection->written + skipped + connection->claimed_bytes;
    if (end > connection->write_limit)
        connection->write_limit = atomic_load(&connection->out->consumed) + PAIR_RING_BYTES;
    if (end > connection->write_limit)
        return NULL;
    if (skipped)
        record_view(ring_record(connection->out, connection->written)).packet->kind =
            PACKET_KIND_LINK;
    connection->written += skipped;
    return ring_record(connection->out, connection->written);
}

static char *peek_in_ring(struct connection *connection)
{
    if (connection->consumed == connection->read_limit) {
        bool has_hung_up = atomic_load(&connection->has_hung_up);
        connection->read_limit = atomic_load(&connection->in->written);
        if (connection->consumed == connection->read_limit) {
            connection->has_ended = has_hung_up;
            return NULL;
        }
    }
    if (record_view(ring_record(connection->in, connection->consumed)).packet->kind ==
        PACKET_KIND_LINK)
        connection->consumed += bytes_to_ring_end(connection->consumed);
    char *record = ring_record(connection->in, connection->consumed);
    connection->peeked_bytes = record_bytes(connection, record_view(record).packet->bytes);
    if (connection->peeked_bytes > bytes_to_ring_end(connection->consumed))
        refuse_record();
    return record;
}

static void release_in_ring(struct connection *connection)
{
    struct pair_ring *ring = connection->in;
    connection->consumed += connection->peeked_bytes;
    atomic_store(&ring->consumed, connection->consumed);
    /* Waking a writer costs as much as reading many packets, so it waits for room for many. */
    if (atomic_load(&ring->wants_room) &&
        connection->read_limit - connection->consumed <= PAIR_RING_BYTES / 2 &&
        atomic_exchange(&ring->wants_room, false))
        signal_peer(connection);
}

/* Between hosts. */

/* With the poller's lock. What a lost peer cannot take is dropped. */
static void output_send(struct connection *connection)
{
    struct socket_buffer *output = &connection->output;
    if (output->start == output->end)
        return;
    ssize_t sent = send(connection->socket->descriptor, output->bytes + output->start,
                        output->end - output->start, MSG_NOSIGNAL);
    output->start =
        sent < 0 && errno != EAGAIN ? output->end : output->start + (size_t)MAX(sent, 0);
}

static char *claim_in_output(struct connection *connection)
{
    struct socket_buffer *output = &connection->output;
    poller_lock();
    if (!output->bytes)
        output->bytes = memory_zeroed(LONGEST_RECORD_BYTES, 1);
    output_send(connection);
    char *record = output->start == output->end ? output->bytes : NULL;
    poller_unlock();
    return record;
}

static void commit_output(struct connection *connection)
{
    poller_lock();
    connection->output.start = 0;
    connection->output.end = connection->claimed_bytes;
    output_send(connection);
    poller_unlock();
}

static char *whole_input_record(struct connection *connection)
{
    struct socket_buffer *input = &connection->input;
    if (input->end - input->start < RECORD_HEAD_BYTES)
        return NULL;
    char *record = input->bytes + input->start;
    connection->peeked_bytes = record_bytes(connection, record_view(record).packet->bytes);
    if (connection->peeked_bytes > LONGEST_RECORD_BYTES)
        refuse_record();
    return connection->peeked_bytes <= input->end - input->start ? record : NULL;
}

static char *peek_in_input(struct connection *connection)
{
    struct socket_buffer *input = &connection->input;
    if (!input->bytes)
        input->bytes = memory_allocate(INPUT_BYTES + sizeof(struct packet));
    char *record;
    while (!(record = whole_input_record(connection))) {
        input->end -= input->start;
        memmove(input->bytes, input->bytes + input->start, input->end);
        input->start = 0;
        ssize_t got = recv(connection->socket->descriptor, input->bytes + input->end,
                           INPUT_BYTES - input->end, 0);
        if (got <= 0) {
            connection->has_ended = got == 0 || errno != EAGAIN;
            break;
        }
        input->end += (size_t)got;
    }
    return record;
}

/* Both. */

struct packet_view connection_claim(struct connection *connection, size_t bytes)
{
    if (!connection->socket)
        return (struct packet_view){0};
    connection->claimed_bytes = record_bytes(connection, bytes);
    char *record = connection->rings ? claim_in_ring(connection) : claim_in_output(connection);
    if (!record)
        return (struct packet_view){0};
    record_view(record).packet->bytes = (uint16_t)bytes;
    return record_view(record);
}

void connection_commit(struct connection *connection)
{
    if (!connection->rings) {
        commit_output(connection);
        return;
    }
    connection->written += connection->claimed_bytes;
    atomic_store_explicit(&connection->out->written, connection->written, memory_order_release);
    connection_wake_peer(connection);
}

struct packet_view connection_peek(struct connection *connection)
{
    char *record = connection->rings ? peek_in_ring(connection) : peek_in_input(connection);
    return record ? record_view(record) : (struct packet_view){0};
}

void connection_release(struct connection *connection)
{
    if (connection->rings)
        release_in_ring(connection);
    else
        connection->input.start += connection->peeked_bytes;
}

bool connection_stop_polling(struct connection *connection)
{
    if (connection->rings)
        atomic_store(&connection->in->is_polled, false);
    return !connection_peek(connection).packet && !connection->has_ended;
}

void connection_ask_for_room(struct connection *connection)
{
    if (connection->rings)
        atomic_store(&connection->out->wants_room, true);
}

/* Beside rings, a byte that is not 0 is the status. Beside records it comes as urgent data. */
void connection_on_event(struct connection *connection, uint32_t events)
{
    struct watched_socket *socket = connection->socket;
    unsigned char bytes[64];
    if (!connection->rings) {
        output_send(connection);
        if ((events & EPOLLPRI) && recv(socket->descriptor, bytes, 1, MSG_OOB) == 1)
            socket->abort_status = bytes[0];
        return;
    }
    ssize_t got;
    while ((got = recv(socket->descriptor, bytes, sizeof bytes, 0)) > 0)
        for (ssize_t at = 0; at < got; at++)
            socket->abort_status = bytes[at] ? bytes[at] : socket->abort_status;
    if (got == 0 || errno != EAGAIN)
        atomic_store(&connection->has_hung_up, true);
}

void connection_tell_abort(const struct connection *connection, int status)
{
    if (connection->socket)
        send(connection->socket->descriptor, &(unsigned char){(unsigned char)status}, 1,
             MSG_NOSIGNAL | (connection->rings ? 0 : MSG_OOB));
}
