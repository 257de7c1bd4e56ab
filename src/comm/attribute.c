#include "comm/attribute.h"

#include "base/memory.h"

struct attribute {
    struct attribute *next;
    struct keyval *keyval; /* held */
    struct attribute_value value;
    bool leaving; /* its delete callback is running, and must not be run again from within */
};

static struct table keyvals;

struct keyval *keyval_create(const struct keyval *model)
{
    struct keyval *keyval = memory_duplicate(model, sizeof *model);
    keyval->index = table_add(&keyvals, keyval);
    keyval->references = 1;
    return keyval;
}

struct keyval *keyval_at(uint32_t index)
{
    return table_get(&keyvals, index);
}

static struct keyval *keyval_hold(struct keyval *keyval)
{
    keyval->references++;
    return keyval;
}

static void keyval_release(struct keyval *keyval)
{
    if (--keyval->references > 0)
        return;
    table_remove(&keyvals, keyval->index);
    free(keyval);
}

void keyval_free(struct keyval *keyval)
{
    /* Libraries free a keyval from its delete callback, which runs once for each object. */
    if (keyval->freed)
        return;
    keyval->freed = true;
    keyval_release(keyval);
}

static struct attribute *find(struct attribute *list, const struct keyval *keyval)
{
    while (list && list->keyval != keyval)
        list = list->next;
    return list;
}

static void push(struct attribute **list, struct keyval *keyval, struct attribute_value value)
{
    struct attribute *attribute = memory_allocate(sizeof *attribute);
    *attribute = (struct attribute){.next = *list, .keyval = keyval_hold(keyval), .value = value};
    *list = attribute;
}

static void drop(struct attribute **list, struct attribute *attribute)
{
    while (*list != attribute)
        list = &(*list)->next;
    *list = attribute->next;
    keyval_release(attribute->keyval);
    free(attribute);
}

/* The attribute stays readable during its callback, which may change the rest of the list. */
static enum error discard(struct attribute **list, uint32_t owner, struct attribute *attribute)
{
    struct keyval *keyval = attribute->keyval;
    attribute->leaving = true;
    enum error error = keyval->callbacks->discard(keyval, owner, &attribute->value);
    attribute->leaving = false;
    if (!error)
        drop(list, attribute);
    return error;
}

struct attribute_value *attribute_get(struct attribute *list, const struct keyval *keyval)
{
    struct attribute *attribute = find(list, keyval);
    return attribute ? &attribute->value : NULL;
}

enum error attribute_set(struct attribute **list, uint32_t owner, struct keyval *keyval,
                         struct attribute_value value)
{
    keyval_hold(keyval);
    enum error error = attribute_delete(list, owner, keyval);
    if (!error)
        push(list, keyval, value);
    keyval_release(keyval);
    return error;
}

enum error attribute_delete(struct attribute **list, uint32_t owner, struct keyval *keyval)
{
    struct attribute *attribute = find(*list, keyval);
    return attribute && !attribute->leaving ? discard(list, owner, attribute) : OK;
}

enum error attributes_copy(struct attribute *from, uint32_t owner, struct attribute **to)
{
    /* Callbacks may change the list, so work from a picture of it, which comes out oldest first. */
    struct attribute *picture = NULL;
    for (; from; from = from->next)
        push(&picture, from->keyval, from->value);

    enum error error = OK;
    while (picture) {
        struct attribute *old = picture;
        struct attribute_value copy;
        bool wanted = false;
        if (!error)
            error = old->keyval->callbacks->copy(old->keyval, owner, &old->value, &copy, &wanted);
        if (!error && wanted)
            push(to, old->keyval, copy);
        drop(&picture, old);
    }
    return error;
}

enum error attributes_delete_all(struct attribute **list, uint32_t owner)
{
    enum error error = OK;
    while (*list && !error) {
        if ((*list)->leaving)
            return error_set(ERR_OTHER, "an attribute's delete callback is freeing its own object");
        error = discard(list, owner, *list);
    }
    return error;
}

void attributes_abandon(struct attribute **list, uint32_t owner)
{
    while (attributes_delete_all(list, owner) != OK)
        drop(list, *list);
}
