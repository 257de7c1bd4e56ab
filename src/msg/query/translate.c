#include "msg/query/translate.h"

#include "base/map.h"
#include "base/memory.h"

/* The packet's header has the number of blocks as its source, and the sender's reach_digest() as
 * its context. An answer's tag is the number of blocks that were left out. */
struct index_block {
    uint64_t job_id; /* 0 for the receiver's own, whose id it may never have needed */
    int32_t first, size;
};

/* Every link carries this much. */
enum { PAYLOAD_BYTES = 4 * KIB };

static uint64_t reach_digest(const struct process_table *table)
{
    uint64_t digest = hash_mix(table->own_id + (uint64_t)table->own_count);
    for (int at = 0; at < table->job_count; at++)
        if (table->jobs[at]->connected_count > 0)
            digest += hash_mix(table->jobs[at]->id + (uint64_t)table->jobs[at]->connected_count);
    return digest;
}

bool translate_has_same_reach(const struct platform *platform, const struct packet *packet)
{
    return !platform_is_joined(platform) ||
           packet->header.context == reach_digest(platform->processes);
}

void translate_send(const struct platform *platform, struct channel *channel,
                    struct control_packet *control)
{
    const struct process_table *table = platform->processes;
    if (!platform_is_joined(platform) || channel->process == platform->process) {
        control_send(channel, control);
        return;
    }
    int room = MAX((PAYLOAD_BYTES - (int)control->bytes) / (int)sizeof(struct index_block), 2);
    struct index_block *blocks = memory_allocate((size_t)room * sizeof *blocks + control->bytes);
    const struct joined_job *receivers = process_table_job_of(table, channel->process);
    int count = 0, left_out = 0;
    blocks[count++] = (struct index_block){receivers ? table->own_id : 0, 0, table->own_count};
    if (receivers)
        blocks[count++] = (struct index_block){0, receivers->first, receivers->size};
    for (int at = 0; at < table->job_count; at++) {
        const struct joined_job *job = table->jobs[at];
        if (job == receivers || job->connected_count == 0)
            continue;
        if (count < room)
            blocks[count++] = (struct index_block){job->id, job->first, job->size};
        else
            left_out++;
    }
    memory_copy(blocks + count, control->payload, control->bytes);
    control->header =
        (struct header){reach_digest(table), count,
                        control->kind == PACKET_ANSWER ? left_out : control->header.tag};
    control->payload = blocks;
    control->bytes += (size_t)count * sizeof *blocks;
    control_send(channel, control);
    free(blocks);
}

/* Receiving. */

struct index_blocks {
    const struct platform *platform;
    const struct index_block *items;
    int count;
};

/* This process's index for one of the sender's in that block, or PROCESS_UNKNOWN. */
static int process_here(const struct platform *platform, const struct index_block *block, int index)
{
    int rank = index - block->first;
    if (block->job_id == 0)
        return rank < platform_own_count(platform) ? rank : PROCESS_UNKNOWN;
    return platform->processes ? process_table_find(platform->processes,
                                                    (struct process_name){block->job_id, rank, 0})
                               : PROCESS_UNKNOWN;
}

static bool reaches_whole_job(const struct platform *platform, const struct index_block *block)
{
    if (block->job_id == 0)
        return true;
    const struct joined_job *job =
        platform->processes ? process_table_find_job(platform->processes, block->job_id) : NULL;
    return job && job->connected_count == block->size;
}

/* Adds a part for each block that the edge passes through. False if any of it had to be left out.
 */
static bool translate_edge(const struct index_blocks *blocks, struct wait_edge edge,
                           struct wait_record *to)
{
    int64_t stride = edge.stride, missing = ((int64_t)edge.last - edge.first) / stride + 1;
    for (const struct index_block *at = blocks->items; at < blocks->items + blocks->count; at++) {
        int64_t first =
            edge.first + (MAX(at->first - edge.first, 0) + stride - 1) / stride * stride;
        int64_t last = MIN(edge.last, at->first + at->size - 1);
        if (first > last)
            continue;
        int count = (int)((last - first) / stride) + 1;
        bool is_reached = to->edge_count < EDGE_LIMIT;
        for (int i = reaches_whole_job(blocks->platform, at) ? count - 1 : 0; i < count; i++)
            is_reached &= process_here(blocks->platform, at, (int)(first + i * stride)) >= 0;
        if (!is_reached)
            continue;
        int here = process_here(blocks->platform, at, (int)first);
        to->edges[to->edge_count++] = (struct wait_edge){here, here + (count - 1) * edge.stride,
                                                         count > 1 ? edge.stride : 1, edge.flags};
        edge.flags |= edge.flags & EDGE_EACH ? 0 : EDGE_JOINED;
        missing -= count;
    }
    return missing == 0;
}

static void translate_record(const struct index_blocks *blocks, const struct wait_record *from,
                             struct wait_record *to)
{
    memcpy(to, from, offsetof(struct wait_record, edges));
    to->edge_count = 0;
    for (uint32_t i = 0; i < from->edge_count; i++)
        if (!translate_edge(blocks, from->edges[i], to) && !(from->flags & RECORD_RUNNING))
            to->flags |= RECORD_UNKNOWN | RECORD_AWAITS_OUTSIDER;
    for (int at = 0; at < blocks->count; at++)
        if (!reaches_whole_job(blocks->platform, &blocks->items[at]))
            to->flags |= RECORD_KNOWS_OUTSIDERS;
}

/* The length of what follows the blocks; negative if they are malformed. */
static int body_bytes(struct packet_view view)
{
    const struct index_block *items = view.payload;
    int count = view.packet->header.source;
    if (count < 0 || (size_t)count * sizeof *items > view.packet->bytes)
        return -1;
    for (const struct index_block *at = items; at < items + count; at++)
        if (at->first < 0 || at->size < 1 || at->size > INT32_MAX - at->first)
            return -1;
    return view.packet->bytes - count * (int)sizeof *items;
}

bool translate_answer(const struct platform *platform, struct packet_view *view,
                      struct translation *room)
{
    const struct packet *packet = view->packet;
    struct index_blocks blocks = {platform, view->payload, packet->header.source};
    if (blocks.count == 0)
        return true;
    int bytes = body_bytes(*view);
    if (bytes < 0)
        return false;
    const void *record = blocks.items + blocks.count;
    if (!wait_record_check(record, (size_t)bytes, INT32_MAX))
        return false;
    translate_record(&blocks, record, &room->record);
    room->record.flags |= packet->header.tag > 0 ? RECORD_KNOWS_OUTSIDERS : 0;
    memcpy(&room->packet, packet, offsetof(struct packet, inline_payload));
    room->packet.bytes = (uint16_t)wait_record_bytes(&room->record);
    *view = (struct packet_view){&room->packet, &room->record};
    return true;
}

int translate_piece_bytes(struct packet_view query)
{
    return query.packet->header.tag < 0 ? -1 : body_bytes(query);
}

void translate_add_piece(const struct platform *platform, struct packet_view query,
                         unsigned char *bitmap, size_t bitmap_bytes)
{
    const struct index_block *items = query.payload;
    int count = query.packet->header.source;
    const unsigned char *piece = (const unsigned char *)(items + count);
    int64_t first = (int64_t)query.packet->header.tag * 8;
    int64_t end = first + (int64_t)body_bytes(query) * 8;
    for (int64_t at = first / 8; count == 0 && at < MIN(end / 8, (int64_t)bitmap_bytes); at++)
        bitmap[at] = piece[at - first / 8];
    for (const struct index_block *at = items; at < items + count; at++) {
        for (int64_t index = MAX(at->first, first); index < MIN(at->first + at->size, end);
             index++) {
            bool is_member = piece[(index - first) / 8] & 1 << index % 8;
            int process = is_member ? process_here(platform, at, (int)index) : PROCESS_UNKNOWN;
            if (process >= 0 && (size_t)process / 8 < bitmap_bytes)
                bitmap[process / 8] |= (unsigned char)(1 << process % 8);
        }
    }
}
