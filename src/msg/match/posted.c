#include "msg/match/posted.h"

/* A 27-point stencil posts 26, and walking them is cheaper than building an index at every step.
 * Once there is one, a look in it costs only as much as a short walk. */
enum { WALK_LIMIT = 32, INDEXED_WALK_LIMIT = 8 };

enum { FORM_ANY_SOURCE = 1, FORM_ANY_TAG = 2, FORM_COUNT = 4 };

void chain_append(struct map *index, uint64_t key, struct list *link)
{
    struct list *oldest = map_get(index, key);
    if (oldest) {
        list_append(oldest, link);
    } else {
        list_init(link);
        map_set(index, key, link);
    }
}

void chain_remove(struct map *index, uint64_t key, struct list *link)
{
    if (list_is_empty(link))
        map_remove(index, key);
    else if (map_get(index, key) == link)
        map_set(index, key, link->next);
    list_remove(link);
}

static struct request *receive_at(struct list *at)
{
    return CONTAINER_OF(at, struct request, queue);
}

static int form_of(const struct request *receive)
{
    return (receive->process == RANK_ANY ? FORM_ANY_SOURCE : 0) |
           (receive->tag == TAG_ANY ? FORM_ANY_TAG : 0);
}

NOINLINE void posted_unindex(struct match_queues *queues, struct request *receive)
{
    chain_remove(&queues->posted_index, match_key(receive->process, receive->tag),
                 &receive->receive.chain);
    queues->indexed_by_form[form_of(receive)]--;
}

/* The receives not yet indexed are always the newest. */
static void update_index(struct match_queues *queues)
{
    struct list *at = &queues->posted;
    while (at->previous != &queues->posted && !receive_at(at->previous)->receive.indexed)
        at = at->previous;
    for (; at != &queues->posted; at = at->next) {
        struct request *receive = receive_at(at);
        receive->receive.indexed = true;
        receive->receive.order = queues->posted_order++;
        chain_append(&queues->posted_index, match_key(receive->process, receive->tag),
                     &receive->receive.chain);
        queues->indexed_by_form[form_of(receive)]++;
    }
}

NOINLINE struct request *posted_search(struct match_queues *queues, int process, int tag)
{
    struct list *at = queues->posted.next;
    int limit = queues->posted_index.count ? INDEXED_WALK_LIMIT : WALK_LIMIT;
    for (int step = 0; step < limit && at != &queues->posted; step++, at = at->next)
        if (pattern_matches(receive_at(at)->process, receive_at(at)->tag, process, tag))
            return receive_at(at);
    if (at == &queues->posted)
        return NULL;

    update_index(queues);
    struct request *oldest = NULL;
    for (int form = 0; form < FORM_COUNT; form++) {
        if (queues->indexed_by_form[form] == 0)
            continue;
        struct list *chain =
            map_get(&queues->posted_index, match_key(form & FORM_ANY_SOURCE ? RANK_ANY : process,
                                                     form & FORM_ANY_TAG ? TAG_ANY : tag));
        struct request *receive = chain ? CONTAINER_OF(chain, struct request, receive.chain) : NULL;
        if (receive && (!oldest || receive->receive.order < oldest->receive.order))
            oldest = receive;
    }
    return oldest;
}
