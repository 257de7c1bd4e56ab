/* A datatype's layout as 64-bit words, for another process of the job:
 *
 *     type   = node... offset item extent element
 *     node   = -count stride item  |  count (offset item)...
 *     item   = -bytes, for a run  |  the number of an earlier node, from 1
 *
 * A shared node is written once. Decoding builds the layout anew, through the checked arithmetic
 * of shapes, so nothing that the sender says about sizes or bounds is taken on trust. */
#include "type/shape.h"

enum { TRAILER_WORDS = 4 };

/* Each constructor adds one level, or else levels that multiply the size, which 63 bits bound. */
enum { NODE_DEPTH_LIMIT = DATATYPE_DEPTH_LIMIT + 3 * 64 };

struct writer {
    int64_t *words;
    size_t count, capacity, node_count;
};

static void write_word(struct writer *writer, int64_t word)
{
    if (writer->count == writer->capacity) {
        writer->capacity = MAX(2 * writer->capacity, 16);
        writer->words = memory_resize(writer->words, writer->capacity, sizeof word);
    }
    writer->words[writer->count++] = word;
}

static void write_item(struct writer *writer, int64_t distance, struct layout item)
{
    write_word(writer, distance);
    write_word(writer, item.node ? (int64_t)item.node->mark : -(int64_t)item.bytes);
}

static void write_node(struct writer *writer, struct layout_node *node)
{
    if (!node || node->mark)
        return;
    write_node(writer, node->item);
    for (size_t i = 0; node->nodes && i < node->count; i++)
        write_node(writer, node->nodes[i]);

    size_t start;
    write_word(writer, node->entries ? (int64_t)node->count : -(int64_t)node->count);
    if (!node->entries)
        write_item(writer, node->stride, layout_part(node, 0, &start));
    for (size_t i = 0; node->entries && i < node->count; i++)
        write_item(writer, node->entries[i].offset, layout_part(node, i, &start));
    node->mark = ++writer->node_count;
}

static void clear_marks(struct layout_node *node)
{
    if (!node || !node->mark)
        return;
    node->mark = 0;
    clear_marks(node->item);
    for (size_t i = 0; node->nodes && i < node->count; i++)
        clear_marks(node->nodes[i]);
}

void *datatype_encode(const struct datatype *type, size_t *bytes)
{
    struct writer writer = {0};
    write_node(&writer, type->layout.node);
    write_item(&writer, type->layout.offset, type->layout);
    write_word(&writer, type->extent);
    write_word(&writer, type->element);
    clear_marks(type->layout.node);
    *bytes = writer.count * sizeof *writer.words;
    return writer.words;
}

struct decoded {
    struct shape shape;
    size_t depth;
};

struct reader {
    const char *next;
    size_t words_left;
    struct decoded *nodes;
    size_t node_count, capacity;
    size_t depth; /* the greatest among the items of the node being read */
    bool malformed;
};

static int64_t read_word(struct reader *reader)
{
    int64_t word = 0;
    reader->malformed |= reader->words_left == 0;
    if (!reader->malformed) {
        memcpy(&word, reader->next, sizeof word);
        reader->next += sizeof word;
        reader->words_left--;
    }
    return word;
}

static struct shape read_item(struct reader *reader)
{
    int64_t item = read_word(reader);
    if (item <= 0)
        return shape_of_run(-(size_t)item);
    if ((size_t)item > reader->node_count)
        return (struct shape){.overflowed = true};
    reader->depth = MAX(reader->depth, reader->nodes[item - 1].depth);
    return shape_hold(reader->nodes[item - 1].shape);
}

static struct shape read_placed_item(struct reader *reader)
{
    int64_t offset = read_word(reader);
    return shape_move(read_item(reader), offset, 1);
}

static void read_node(struct reader *reader)
{
    struct shape shape;
    int64_t count = read_word(reader);
    reader->depth = 0;
    if (count < 0) {
        int64_t stride = read_word(reader);
        shape = shape_repeat(read_item(reader), -(size_t)count, stride, 1);
    } else {
        struct shape_list list = {0};
        for (int64_t i = 0; i < count && !reader->malformed; i++)
            shape_list_add(&list, read_placed_item(reader));
        shape = shape_list_finish(&list);
    }
    if (reader->node_count == reader->capacity) {
        reader->capacity = MAX(2 * reader->capacity, 4);
        reader->nodes = memory_resize(reader->nodes, reader->capacity, sizeof *reader->nodes);
    }
    reader->nodes[reader->node_count++] = (struct decoded){shape, reader->depth + 1};
    reader->malformed |= reader->depth >= NODE_DEPTH_LIMIT || count == 0;
}

static bool is_made_of(const struct datatype *type, int64_t element)
{
    if (element <= 0 || element >= TYPE_PREDEFINED_END)
        return element == 0;
    size_t element_size = datatype_predefined[element].size;
    return element_size > 0 && type->size % element_size == 0;
}

struct datatype *datatype_decode(const void *encoded, size_t bytes)
{
    struct reader reader = {.next = encoded,
                            .words_left = bytes / sizeof(int64_t),
                            .malformed = bytes % sizeof(int64_t) != 0};
    while (reader.words_left > TRAILER_WORDS && !reader.malformed)
        read_node(&reader);
    struct shape shape = read_placed_item(&reader);
    struct datatype *type = shape_to_type(shape_resize(shape, 0, read_word(&reader), 1));
    int64_t element = read_word(&reader);

    for (size_t i = 0; i < reader.node_count; i++)
        layout_release(reader.nodes[i].shape.layout);
    free(reader.nodes);
    if (!type || reader.malformed || !is_made_of(type, element)) {
        datatype_release(type);
        return NULL;
    }
    type->element = (uint8_t)element;
    type->committed = true;
    return type;
}
