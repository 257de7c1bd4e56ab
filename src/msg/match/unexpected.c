#include "msg/match/unexpected.h"

#include "msg/match/posted.h"

enum { BY_SOURCE_AND_TAG, BY_TAG };
enum { WALK_LIMIT = 4 };

/* Lanes. A peer keeps its latest, so that a queue that keeps emptying costs no allocation. */

static struct spill *spill_of(const struct message_lane *lane)
{
    return lane->queues->matcher->spill;
}

static inline struct message_lane *lane_find(struct match_queues *queues,
                                             struct match_source *sender)
{
    struct message_lane *lane = sender->recent_lane;
    if (LIKELY(lane && lane->queues == queues))
        return lane;
    return map_get(&queues->lanes, (uint64_t)sender->process);
}

static void lane_free_if_unused(struct message_lane *lane)
{
    if (lane == lane->sender->recent_lane || !list_is_empty(&lane->messages) || lane->log.count)
        return;
    map_remove(&lane->queues->lanes, (uint64_t)lane->sender->process);
    free(lane);
}

void unexpected_forget_recent_lane(struct match_source *sender)
{
    struct message_lane *lane = sender->recent_lane;
    sender->recent_lane = NULL;
    if (lane)
        lane_free_if_unused(lane);
}

static struct message_lane *lane_for(struct match_queues *queues, const struct arrival *arrival)
{
    struct match_source *sender = arrival->sender;
    struct message_lane *lane = lane_find(queues, sender);
    if (LIKELY(lane && lane == sender->recent_lane))
        return lane;
    if (!lane) {
        lane = memory_allocate(sizeof *lane);
        *lane =
            (struct message_lane){.queues = queues, .sender = sender, .source = arrival->source};
        list_init(&lane->messages);
        log_init(&lane->log, &queues->logs, sender->process);
        map_set(&queues->lanes, (uint64_t)sender->process, lane);
    }
    unexpected_forget_recent_lane(sender);
    return sender->recent_lane = lane;
}

static inline void count(struct message_lane *lane, int change)
{
    lane->queues->unexpected_count += (uint64_t)change;
    lane->sender->unexpected_count += (uint64_t)change;
}

/* In memory. */

static struct message *in_context(struct list *at)
{
    return CONTAINER_OF(at, struct message, in_context);
}

static struct message *in_lane(struct list *at)
{
    return CONTAINER_OF(at, struct message, in_lane);
}

static uint64_t key_of(const struct message *message, int index)
{
    return match_key(index == BY_TAG ? RANK_ANY : message->is.sender->process, message->is.tag);
}

void unexpected_add(struct match_queues *queues, struct message *message)
{
    struct message_lane *lane = lane_for(queues, &message->is);
    message->lane = lane;
    message->order = queues->matcher->usage.arrivals++;
    lane->tags_rise =
        list_is_empty(&lane->messages) ||
        (lane->tags_rise && in_lane(lane->messages.previous)->is.tag < message->is.tag);
    list_append(&queues->unexpected, &message->in_context);
    list_append(&lane->messages, &message->in_lane);
    list_append(&lane->sender->unexpected, &message->in_source);
    count(lane, 1);
}

static inline void remove_from_memory(struct message *message)
{
    struct message_lane *lane = message->lane;
    for (int index = BY_SOURCE_AND_TAG; index <= BY_TAG; index++)
        if (UNLIKELY(message->indexed[index]))
            chain_remove(&lane->queues->unexpected_index, key_of(message, index),
                         &message->chains[index]);
    list_remove(&message->in_context);
    list_remove(&message->in_lane);
    list_remove(&message->in_source);
    message->lane = NULL;
    count(lane, -1);
    lane_free_if_unused(lane);
}

static NOINLINE struct message *find_in_index(struct match_queues *queues, int process, int tag)
{
    /* The messages not yet indexed are always the newest. */
    int index = process == RANK_ANY ? BY_TAG : BY_SOURCE_AND_TAG;
    struct list *head = &queues->unexpected, *at = head;
    if (queues->unexpected_index.count == 0) {
        at = head->next;
        uint64_t most_in_memory = (uint64_t)queues->matcher->usage.held_bytes / MESSAGE_COST_BYTES;
        map_reserve(&queues->unexpected_index, MIN(queues->unexpected_count, most_in_memory));
    }
    while (at->previous != head && !in_context(at->previous)->indexed[index])
        at = at->previous;
    for (; at != head; at = at->next) {
        struct message *message = in_context(at);
        message->indexed[index] = true;
        chain_append(&queues->unexpected_index, key_of(message, index), &message->chains[index]);
    }
    struct list *chain = map_get(&queues->unexpected_index, match_key(process, tag));
    return chain ? CONTAINER_OF(chain - index, struct message, chains) : NULL;
}

/* `lane` is NULL for any source. */
static inline struct message *find_in_memory(struct match_queues *queues, struct message_lane *lane,
                                             int tag)
{
    struct list *head = lane ? &lane->messages : &queues->unexpected, *at = head->next;
    for (int step = 0; step < WALK_LIMIT && at != head; step++, at = at->next) {
        struct message *message = lane ? in_lane(at) : in_context(at);
        if (message->is.tag == tag || tag == TAG_ANY)
            return message;
    }
    if (at == head)
        return NULL;
    struct message *newest = lane && lane->tags_rise ? in_lane(head->previous) : NULL;
    if (newest && tag >= newest->is.tag)
        return tag == newest->is.tag ? newest : NULL;
    return find_in_index(queues, lane ? lane->sender->process : RANK_ANY, tag);
}

/* In the spill. */

static bool is_absorbable(const struct log_entry *entry)
{
    return entry->place == PAYLOAD_ABSENT && !(entry->flags & FLAG_SYNCHRONOUS);
}

static void count_absent_entry(struct message_lane *lane, int change)
{
    lane->absent_count += (uint64_t)change;
    if (lane->absent_count == 0)
        lane->absent_from = 0;
    usage_count_absent(&lane->sender->matcher->usage, &lane->sender->usage, change);
}

static spill_address add_entry(struct message_lane *lane, const struct arrival *arrival,
                               struct log_entry entry)
{
    entry.arrival = lane->queues->matcher->usage.arrivals++;
    entry.bytes = arrival->bytes;
    entry.tag = arrival->tag;
    entry.id = arrival->id;
    entry.flags = arrival->flags;
    spill_address address = log_append(spill_of(lane), &lane->log, &entry);
    if (!address)
        return 0;
    if (lane->log.count == 1) {
        list_append(&lane->queues->spilled_lanes, &lane->in_context);
        list_append(&lane->sender->spilled_lanes, &lane->in_source);
    }
    if (is_absorbable(&entry)) {
        if (lane->absent_count == 0) {
            lane->absent_from = address;
            lane->absent_order = entry.arrival;
        }
        count_absent_entry(lane, 1);
    }
    count(lane, 1);
    return address;
}

bool unexpected_spill(struct match_queues *queues, const struct arrival *arrival,
                      const void *payload)
{
    struct spill *spill = queues->matcher->spill;
    struct log_entry entry = {.place = payload ? PAYLOAD_IN_SPILL : PAYLOAD_ABSENT};
    if (payload && arrival->bytes <= sizeof entry.payload) {
        entry.place = PAYLOAD_IN_ENTRY;
        memcpy(entry.payload, payload, arrival->bytes);
    } else if (payload && !blob_store(spill, payload, arrival->bytes, &entry.blob)) {
        return false;
    }
    if (!add_entry(lane_for(queues, arrival), arrival, entry)) {
        if (entry.place == PAYLOAD_IN_SPILL)
            blob_take(spill, entry.blob, NULL, 0);
        return false;
    }
    arrival->sender->usage.spilled_bytes += payload ? arrival->bytes : 0;
    return true;
}

bool unexpected_spill_stand_in(struct match_queues *queues, struct message *message)
{
    struct message_lane *lane = lane_for(queues, &message->is);
    message->entry =
        add_entry(lane, &message->is,
                  (struct log_entry){.place = PAYLOAD_WITH_STAND_IN, .stand_in = message});
    message->stands_in = message->entry != 0;
    message->lane = message->stands_in ? lane : NULL;
    message->order = queues->matcher->usage.arrivals - 1;
    return message->stands_in;
}

void unexpected_drop_stand_in(struct message *message)
{
    log_move_payload(spill_of(message->lane), message->entry,
                     &(struct log_entry){.place = PAYLOAD_IN_SPILL, .blob = message->blob});
    message->is.sender->usage.spilled_bytes += message->is.bytes;
    message->blob = 0;
    message_destroy(message);
}

static struct arrival arrival_of(const struct message_lane *lane, const struct log_entry *entry)
{
    return (struct arrival){lane->sender, entry->bytes, lane->source,
                            entry->tag,   entry->id,    entry->flags};
}

static struct message *message_from(const struct message_lane *lane, const struct log_entry *entry)
{
    if (entry->place == PAYLOAD_WITH_STAND_IN)
        return entry->stand_in;
    struct arrival arrival = arrival_of(lane, entry);
    struct message *message;
    if (entry->place == PAYLOAD_IN_ENTRY) {
        message = message_create_whole(&arrival);
        memcpy(message->tail, entry->payload, sizeof entry->payload);
        lane->sender->usage.spilled_bytes -= entry->bytes;
    } else {
        message = message_create_absent(&arrival);
        message->place = entry->place;
        message->blob = entry->blob;
    }
    message->order = entry->arrival;
    return message;
}

/* The message takes over the entry's payload, or its place among the absent. */
static struct message *stand_in_for(struct message_lane *lane, spill_address address)
{
    struct log_entry entry = *log_view(spill_of(lane), address);
    struct message *message = message_from(lane, &entry);
    message->stands_in = true;
    message->lane = lane;
    message->entry = address;
    if (is_absorbable(&entry)) {
        message_list_absent(message);
        count_absent_entry(lane, -1);
    }
    log_move_payload(spill_of(lane), address,
                     &(struct log_entry){.place = PAYLOAD_WITH_STAND_IN, .stand_in = message});
    return message;
}

static struct message_lane *in_source(struct list *at)
{
    return CONTAINER_OF(at, struct message_lane, in_source);
}

/* Keeps the peer's lanes sorted. One whose first entry has gone usually stays, or goes last. */
static void note_new_first(struct message_lane *lane)
{
    struct list *head = &lane->sender->spilled_lanes, *before = head;
    if (lane->in_source.next == head ||
        in_source(lane->in_source.next)->log.first_arrival > lane->log.first_arrival)
        return;
    list_remove(&lane->in_source);
    while (in_source(before->previous)->log.first_arrival > lane->log.first_arrival)
        before = before->previous;
    list_append(before, &lane->in_source);
}

/* Wildcards take a block's worth from each lane in turn, which is close to the order on disk. */
static void end_turn(struct message_lane *lane)
{
    list_remove(&lane->in_context);
    list_append(&lane->queues->spilled_lanes, &lane->in_context);
}

static NOINLINE struct message *take_entry(struct message_lane *lane, spill_address address)
{
    bool was_first = address == lane->log.first;
    struct log_entry entry;
    log_remove(spill_of(lane), &lane->log, address, &entry);
    struct message *message = message_from(lane, &entry);
    message->stands_in = false;
    message->lane = NULL;
    if (lane->absent_from == address)
        lane->absent_from = log_next(&entry);
    if (is_absorbable(&entry)) {
        message_list_absent(message);
        count_absent_entry(lane, -1);
    }
    if (lane->log.count == 0) {
        list_remove(&lane->in_context);
        list_remove(&lane->in_source);
    } else if (was_first) {
        note_new_first(lane);
        if (!spill_same_block(spill_of(lane), address, lane->log.first))
            end_turn(lane);
    }
    count(lane, -1);
    lane_free_if_unused(lane);
    return message;
}

static struct match_position position_at(struct message_lane *lane, spill_address address,
                                         const struct log_entry *entry)
{
    return (struct match_position){entry->place == PAYLOAD_WITH_STAND_IN ? entry->stand_in : NULL,
                                   lane, address};
}

/* Moves the spot to the lane's log, if that has an older match. */
static NOINLINE bool look_in_log(struct message_lane *lane, int tag,
                                 struct match_position *position)
{
    struct spill *spill = spill_of(lane);
    uint64_t order = position->message ? position->message->order : UINT64_MAX;
    if (order < lane->log.first_arrival)
        return true;
    spill_address address = log_find(spill, &lane->log, tag);
    const struct log_entry *entry = address ? log_view(spill, address) : NULL;
    if (entry && entry->arrival < order)
        *position = position_at(lane, address, entry);
    return position->message || position->entry;
}

/* MPI keeps no order between sources, so any log with a match will do. */
static NOINLINE bool look_in_logs(struct match_queues *queues, int tag,
                                  struct match_position *position)
{
    struct message_lane *lane =
        CONTAINER_OF(queues->spilled_lanes.next, struct message_lane, in_context);
    if (tag == TAG_ANY || tag == lane->log.first_tag || lane->log.count == queues->logs.count)
        return look_in_log(lane, tag, position);
    spill_address address = log_set_find(spill_of(lane), &queues->logs, tag);
    if (!address)
        return false;
    const struct log_entry *entry = log_view(spill_of(lane), address);
    *position = position_at(map_get(&queues->lanes, (uint64_t)entry->source), address, entry);
    return true;
}

/* Both. */

bool unexpected_find(struct match_queues *queues, struct match_source *sender, int tag,
                     struct match_position *position)
{
    struct message_lane *lane = NULL;
    if (sender) {
        lane = lane_find(queues, sender);
        if (!lane)
            return false;
    }
    *position = (struct match_position){.message = find_in_memory(queues, lane, tag)};
    if (position->message)
        lane = position->message->lane;
    if (lane)
        return UNLIKELY(lane->log.count) ? look_in_log(lane, tag, position)
                                         : position->message != NULL;
    return queues->logs.count && look_in_logs(queues, tag, position);
}

struct arrival unexpected_read(const struct match_position *position)
{
    if (position->message)
        return position->message->is;
    return arrival_of(position->lane, log_view(spill_of(position->lane), position->entry));
}

void unexpected_remove(struct message *message)
{
    if (message->stands_in)
        take_entry(message->lane, message->entry);
    else
        remove_from_memory(message);
}

struct message *unexpected_take(const struct match_position *position)
{
    if (UNLIKELY(position->entry))
        return take_entry(position->lane, position->entry);
    remove_from_memory(position->message);
    return position->message;
}

/* Of the lanes whose logs may have an absorbable entry from before `order`, the likeliest. */
static struct message_lane *lane_absent_before(struct match_source *sender, uint64_t order)
{
    struct message_lane *found = NULL;
    LIST_FOR_EACH (at, &sender->spilled_lanes) {
        struct message_lane *lane = in_source(at);
        if (lane->log.first_arrival >= order)
            break;
        if (lane->absent_count && lane->absent_order < order) {
            found = lane;
            order = lane->absent_order;
        }
    }
    return found;
}

/* Makes `absent_from` and `absent_order` exact. False if that changed the order. */
static bool settle_absent(struct message_lane *lane)
{
    const struct log_entry *entry = log_view(spill_of(lane), lane->absent_from);
    while (!is_absorbable(entry)) {
        cache_note_use(&spill_of(lane)->cache, CACHE_RECORDS, lane->absent_from, sizeof *entry);
        lane->absent_from = log_next(entry);
        entry = log_view(spill_of(lane), lane->absent_from);
    }
    bool was_exact = lane->absent_order == entry->arrival;
    lane->absent_order = entry->arrival;
    return was_exact;
}

bool unexpected_find_absent(struct match_source *sender, struct match_position *position)
{
    *position = (struct match_position){0};
    uint64_t order = UINT64_MAX;
    if (!list_is_empty(&sender->absent)) {
        position->message = CONTAINER_OF(sender->absent.next, struct message, absent);
        order = position->message->lane ? position->message->order : 0;
    }
    struct message_lane *lane = lane_absent_before(sender, order);
    while (lane && !settle_absent(lane))
        lane = lane_absent_before(sender, order);
    if (lane)
        *position = (struct match_position){NULL, lane, lane->absent_from};
    return position->message ? !position->message->cancelling : position->entry != 0;
}

bool unexpected_choose_absent(struct match_source *sender, bool urgent,
                              struct match_position *position)
{
    struct message *latest = CONTAINER_OF(sender->absent.previous, struct message, absent);
    if (!urgent || list_is_empty(&sender->absent) || !(latest->is.flags & FLAG_BLOCKING))
        return unexpected_find_absent(sender, position);
    *position = (struct match_position){.message = latest};
    return true;
}

struct message *unexpected_claim_absent(const struct match_position *position)
{
    struct message *message =
        position->message ? position->message : stand_in_for(position->lane, position->entry);
    message_unlist_absent(message);
    return message;
}

static bool awaits_receiver(uint8_t place, uint8_t flags)
{
    return place == PAYLOAD_ABSENT || (flags & FLAG_SYNCHRONOUS);
}

static struct message *find_send_in_memory(struct message_lane *lane, uint32_t id)
{
    for (struct list *at = lane->messages.previous; at != &lane->messages; at = at->previous) {
        struct message *message = in_lane(at);
        if (message->is.id == id && awaits_receiver(message->place, message->is.flags))
            return message;
    }
    return NULL;
}

/* From both ends, since a program cancels its sends either oldest first or newest first. */
static struct message *find_send_in_log(struct message_lane *lane, uint32_t id)
{
    spill_address ends[] = {lane->log.last, lane->log.first};
    for (uint64_t step = 0; step < lane->log.count; step++) {
        spill_address *at = &ends[step % 2];
        const struct log_entry *entry = log_view(spill_of(lane), *at);
        uint8_t place =
            entry->place == PAYLOAD_WITH_STAND_IN ? entry->stand_in->place : entry->place;
        if (entry->id == id && awaits_receiver(place, entry->flags))
            return stand_in_for(lane, *at);
        *at = step % 2 ? log_next(entry) : entry->links[LOG_IN_ORDER].previous;
    }
    return NULL;
}

struct message *unexpected_find_send(struct match_queues *queues, struct match_source *sender,
                                     uint32_t id)
{
    struct message_lane *lane = lane_find(queues, sender);
    if (!lane)
        return NULL;
    struct message *message = find_send_in_memory(lane, id);
    message = message ? message : find_send_in_log(lane, id);
    return message && !message->rendezvous ? message : NULL;
}

void unexpected_discard(struct match_queues *queues, unsigned kept_flags,
                        void (*discard)(struct message *message, void *state), void *state)
{
    LIST_FOR_EACH_SAFE (at, &queues->unexpected) {
        struct message *message = in_context(at);
        if (!(message->is.flags & kept_flags)) {
            remove_from_memory(message);
            discard(message, state);
        }
    }
    /* Taking entries reorders the lanes, so each in turn is first moved to the end. */
    size_t lane_count = 0;
    LIST_FOR_EACH (at, &queues->spilled_lanes)
        lane_count++;
    for (; lane_count > 0; lane_count--) {
        struct message_lane *lane =
            CONTAINER_OF(queues->spilled_lanes.next, struct message_lane, in_context);
        end_turn(lane);
        for (spill_address address = lane->log.first, next; address; address = next) {
            const struct log_entry *entry = log_view(spill_of(lane), address);
            next = log_next(entry);
            if (!(entry->flags & kept_flags))
                discard(take_entry(lane, address), state);
        }
    }
    /* The empty lanes that are left are their senders' latest. */
    for (size_t i = 0; kept_flags == 0 && i < queues->lanes.capacity; i++) {
        struct message_lane *lane = queues->lanes.entries[i].value;
        if (lane)
            lane->sender->recent_lane = NULL;
        free(lane);
    }
}

uint64_t unexpected_oldest_order(const struct match_source *sender)
{
    const struct list *in_memory = &sender->unexpected, *lanes = &sender->spilled_lanes;
    uint64_t order = UINT64_MAX;
    if (!list_is_empty(in_memory))
        order = CONTAINER_OF(in_memory->next, struct message, in_source)->order;
    if (!list_is_empty(lanes))
        order = MIN(order, in_source(lanes->next)->log.first_arrival);
    return order;
}
