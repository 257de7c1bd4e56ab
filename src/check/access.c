#include "check/access.h"

#include "base/map.h"
#include "base/memory.h"

enum { OPEN_LIMIT = 16 };

static bool are_alike(const struct byte_access *one, const struct byte_access *other)
{
    return one->site == other->site && one->process == other->process &&
           one->traits == other->traits && one->before == other->before &&
           one->after == other->after && one->op == other->op && one->element == other->element;
}

void access_list_add(struct access_list *list, const struct byte_access *access)
{
    struct byte_access *last = list->count ? &list->items[list->count - 1] : NULL;
    if (last && last->end == access->first && are_alike(last, access) && !access->sampled_bytes &&
        !order_deeds(last->completed, access->completed)) {
        last->end = access->end;
        return;
    }
    if (list->count == list->capacity) {
        list->capacity = MAX(2 * list->capacity, 2);
        list->items = memory_resize(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = *access;
}

void access_list_destroy(struct access_list *list)
{
    free(list->items);
    *list = (struct access_list){0};
}

static void sort(struct access_list *list, int (*compare)(const void *, const void *))
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare);
}

static int compare_places(const void *one, const void *other)
{
    const struct byte_access *a = one, *b = other;
    return (a->first > b->first) - (a->first < b->first);
}

void access_list_visit_overlaps(struct access_list *list,
                                void (*visit)(void *state, const struct byte_access *one,
                                              const struct byte_access *other),
                                void *state)
{
    sort(list, compare_places);
    const struct byte_access *open[OPEN_LIMIT];
    int open_count = 0;
    for (size_t at = 0; at < list->count; at++) {
        const struct byte_access *access = &list->items[at];
        int kept_count = 0, alike = -1;
        for (int i = 0; i < open_count; i++) {
            if (open[i]->end <= access->first)
                continue;
            if ((open[i]->traits | access->traits) & ACCESS_WRITES)
                visit(state, open[i], access);
            alike = are_alike(open[i], access) ? kept_count : alike;
            open[kept_count++] = open[i];
        }
        open_count = kept_count;
        if (alike >= 0)
            open[alike] = open[alike]->end < access->end ? access : open[alike];
        else
            open[open_count < OPEN_LIMIT ? (size_t)open_count++ : at % OPEN_LIMIT] = access;
    }
}

static int compare_sites(const void *one, const void *other)
{
    const struct byte_access *a = one, *b = other;
    return (a->site->id > b->site->id) - (a->site->id < b->site->id);
}

int access_list_send(struct access_list *list, struct check_packet model)
{
    sort(list, compare_sites);
    int packet_count = 0;
    for (size_t first = 0, end = 0; first < list->count; first = end, packet_count++) {
        model.site = list->items[first].site;
        while (end < list->count && list->items[end].site == model.site &&
               end - first < CHECK_BODY_LIMIT_BYTES / sizeof *list->items)
            end++;
        model.body = &list->items[first];
        model.bytes = (end - first) * sizeof *list->items;
        check_packet_send(&model);
    }
    return packet_count;
}

bool access_list_receive(struct access_list *list, const struct check_packet *packet)
{
    struct byte_access access;
    if (!packet->site || packet->bytes % sizeof access != 0)
        return false;
    for (size_t at = 0; at < packet->bytes; at += sizeof access) {
        memcpy(&access, (const char *)packet->body + at, sizeof access);
        if (access.first < 0 || access.end - access.first < MAX(access.sampled_bytes, 1))
            return false;
        access.site = packet->site;
        access.process = packet->process;
        access_list_add(list, &access);
    }
    return true;
}

uint32_t access_checksum(const void *data, size_t bytes)
{
    uint64_t sum = 0;
    for (size_t at = 0; at < bytes; at += sizeof sum) {
        uint64_t word = 0;
        memory_copy(&word, (const char *)data + at, MIN(bytes - at, sizeof word));
        sum = hash_mix(sum ^ word) + sum;
    }
    return (uint32_t)hash_mix(sum);
}
