#include "comm/meeting.h"

#include "base/memory.h"
#include "comm/construct.h"
#include "comm/group.h"
#include "job/job.h"

static struct context *meeting_place;

/* A tree over `members`, in which places are counted from the root. */
struct meeting {
    const struct rank_map *members;
    int place, root;
    uint64_t key;
};

struct note {
    uint64_t key;
    struct offer offer;
    int64_t group_size; /* in a leader's note about its group */
};

void meetings_start(uint64_t context_id, struct rank_map *everybody)
{
    meeting_place = context_open(process_msg, context_id, CONTEXT_COLLECTIVE, everybody, job.rank);
    context_set_name(meeting_place, "a communicator being made");
}

/* One step of SplitMix64. */
static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) + UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

uint64_t meeting_key_of_tag(const struct comm *parent, int tag)
{
    return mix(mix(0, parent->first_id), (uint64_t)tag);
}

uint64_t meeting_key_of_text(const char *text)
{
    uint64_t key = 1;
    for (; *text; text++)
        key = mix(key, (unsigned char)*text);
    return key;
}

static struct meeting meeting_of(const struct rank_map *members, int rank, int root, uint64_t key)
{
    for (int i = 0; i < members->size; i++)
        key = mix(key, (uint64_t)rank_map_process(members, i));
    return (struct meeting){members, (rank - root + members->size) % members->size, root, key};
}

static struct envelope address_of_process(int process, uint64_t key)
{
    return (struct envelope){meeting_place, process, (int)(key & TAG_LIMIT)};
}

static struct envelope address_of_place(const struct meeting *meeting, int place)
{
    int rank = (place + meeting->root) % meeting->members->size;
    return address_of_process(rank_map_process(meeting->members, rank), meeting->key);
}

static void send_bytes(struct envelope to, const void *data, size_t bytes)
{
    struct buffer buffer = buffer_of_bytes(data, bytes);
    msg_send(&to, &buffer, SEND_STANDARD);
}

static void check_no_collision(bool holds)
{
    if (!holds)
        fatal("two threads are making communicators with tags that Weir cannot tell apart; "
              "change either tag");
}

static void receive_bytes(struct envelope from, void *data, size_t bytes)
{
    struct buffer buffer = buffer_of_bytes(data, bytes);
    struct outcome outcome;
    check_no_collision(msg_receive(&from, &buffer, &outcome) == OK && outcome.bytes == bytes);
}

/* A place's parent lies this far below it, and its children at the smaller powers of two above. */
static int reach(const struct meeting *meeting)
{
    int distance = 1;
    while (distance < meeting->members->size && !(meeting->place & distance))
        distance *= 2;
    return distance;
}

/* Leaves the combined offer of all members in the root's note. */
static void collect(const struct meeting *meeting, struct note *note)
{
    int limit = MIN(reach(meeting), meeting->members->size - meeting->place);
    for (int distance = 1; distance < limit; distance *= 2) {
        struct note child;
        receive_bytes(address_of_place(meeting, meeting->place + distance), &child, sizeof child);
        check_no_collision(child.key == meeting->key);
        offer_combine(&note->offer, &child.offer);
    }
    if (meeting->place > 0)
        send_bytes(address_of_place(meeting, meeting->place - reach(meeting)), note, sizeof *note);
}

static void spread(const struct meeting *meeting, void *data, size_t bytes)
{
    int distance = reach(meeting);
    if (meeting->place > 0)
        receive_bytes(address_of_place(meeting, meeting->place - distance), data, bytes);
    for (distance /= 2; distance > 0; distance /= 2)
        if (meeting->place + distance < meeting->members->size)
            send_bytes(address_of_place(meeting, meeting->place + distance), data, bytes);
}

static void spread_note(const struct meeting *meeting, struct note *note)
{
    spread(meeting, note, sizeof *note);
    check_no_collision(note->key == meeting->key);
}

enum error meeting_open_comm(uint64_t key, struct comm **comm)
{
    struct meeting meeting = meeting_of((*comm)->local, (*comm)->rank, 0, key);
    struct note note = {.key = meeting.key, .offer = offer_make(meeting.place == 0)};
    collect(&meeting, &note);
    spread_note(&meeting, &note);
    return offer_accept(&note.offer, comm);
}

static void trade(const struct junction *junction, const void *mine, size_t my_bytes, void *theirs,
                  size_t their_bytes)
{
    struct envelope other = address_of_process(junction->remote_leader, junction->leaders_key);
    struct buffer outgoing = buffer_of_bytes(mine, my_bytes);
    struct request *send = msg_start_send(&other, &outgoing, SEND_STANDARD);
    receive_bytes(other, theirs, their_bytes);
    request_finish(send, NULL);
}

/* Turns a leader's note about its own group into one about both offers and the remote group, whose
 * processes it returns. */
static int *trade_groups(const struct junction *junction, struct note *note)
{
    size_t size = (size_t)junction->group->size;
    struct note mine = {junction->leaders_key, note->offer, junction->group->size}, theirs;
    trade(junction, &mine, sizeof mine, &theirs, sizeof theirs);
    check_no_collision(theirs.key == mine.key);
    offer_combine(&note->offer, &theirs.offer);
    note->group_size = theirs.group_size;

    int *local = memory_zeroed(size, sizeof *local);
    int *remote = memory_zeroed((size_t)theirs.group_size, sizeof *remote);
    for (int rank = 0; rank < junction->group->size; rank++)
        local[rank] = rank_map_process(junction->group, rank);
    trade(junction, local, size * sizeof *local, remote,
          (size_t)theirs.group_size * sizeof *remote);
    free(local);
    return remote;
}

enum error meeting_join_groups(const struct junction *junction, struct comm **inter)
{
    struct meeting meeting =
        meeting_of(junction->group, junction->rank, junction->leader, junction->group_key);
    struct note note = {.key = meeting.key, .offer = offer_make(meeting.place == 0)};
    collect(&meeting, &note);
    int *processes = meeting.place == 0 ? trade_groups(junction, &note) : NULL;
    spread_note(&meeting, &note);
    if (!processes)
        processes = memory_zeroed((size_t)note.group_size, sizeof *processes);
    spread(&meeting, processes, (size_t)note.group_size * sizeof *processes);

    struct rank_map *remote = rank_map_create((int)note.group_size, processes);
    free(processes);
    int shared = ranks_count_shared(remote, junction->group);
    enum error error;
    if (shared > 0) {
        error = error_set(ERR_COMM, "the two groups must be disjoint, but %d processes are in both",
                          shared);
    } else {
        *inter = comm_create(comm_reserve_index(), junction->group, junction->rank, remote);
        error = offer_accept(&note.offer, inter);
    }
    rank_map_release(remote);
    return error;
}
