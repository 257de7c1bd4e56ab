/* Intrusive circular lists. A list's head and its members are the same type. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "base/common.h"

struct list {
    struct list *next, *previous;
};

#define LIST_FOR_EACH(at, head) for (struct list *at = (head)->next; at != (head); at = at->next)

/* The body may remove `at`, and no other member. */
#define LIST_FOR_EACH_SAFE(at, head)                                                               \
    for (struct list *at = (head)->next, *at##_next = at->next; at != (head);                      \
         at = at##_next, at##_next = at->next)

static inline void list_init(struct list *head)
{
    head->next = head->previous = head;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

/* Puts `item` just before `position`: at the end of the list, if `position` is its head. */
static inline void list_append(struct list *position, struct list *item)
{
    struct list *last = position->previous;
    item->next = position;
    item->previous = last;
    last->next = item;
    position->previous = item;
}

static inline void list_remove(struct list *item)
{
    item->previous->next = item->next;
    item->next->previous = item->previous;
}

/* Leaves `item` empty, so that list_is_empty(item) tells whether it is a member. */
static inline void list_detach(struct list *item)
{
    list_remove(item);
    list_init(item);
}

#endif
