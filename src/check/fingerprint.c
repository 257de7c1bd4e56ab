#include "check/fingerprint.h"

#include "type/basic.h"
#include "type/signature.h"

#include <inttypes.h>
#include <stdio.h>

/* A polynomial hash, so that a repetition takes logarithmic time. */
struct sequence_hash {
    uint64_t value, power;
};

#define EMPTY_SEQUENCE ((struct sequence_hash){0, 1})

static struct sequence_hash join(struct sequence_hash first, struct sequence_hash second)
{
    return (struct sequence_hash){first.value * second.power + second.value,
                                  first.power * second.power};
}

static struct sequence_hash repeat(struct sequence_hash one, size_t count)
{
    struct sequence_hash all = EMPTY_SEQUENCE;
    for (; count > 0; count /= 2, one = join(one, one))
        if (count % 2)
            all = join(all, one);
    return all;
}

static struct sequence_hash hash_of_basic(uint8_t index)
{
    const struct basic *basic = &basics[index];
    uint64_t format =
        basic->number << 3 | basic->is_complex << 2 | basic->is_logical << 1 | (index == TYPE_BYTE);
    return (struct sequence_hash){(2 * format + 1) * UINT64_C(0x9e3779b97f4a7c15),
                                  UINT64_C(0xd1342543de82ef95)};
}

static void add_part(struct fingerprint *print, uint8_t index)
{
    if (index == TYPE_PACKED)
        print->parts[0] = index;
    for (size_t i = 0; i < COUNT_OF(print->parts) && print->parts[i] != index; i++) {
        if (!print->parts[i]) {
            print->parts[i] = index;
            return;
        }
    }
}

/* Both add to the parts of `print`, and to its bytes those of an element that is cut. */
static struct sequence_hash hash_array(const struct datatype *type, size_t bytes,
                                       struct fingerprint *print);

static struct sequence_hash hash_members(const struct datatype *type, size_t bytes,
                                         struct fingerprint *print)
{
    struct sequence_hash hash = EMPTY_SEQUENCE;
    for (size_t i = 0; bytes > 0; i++) {
        struct type_member member = signature_member(type, i);
        size_t taken = MIN(bytes, member.count * member.type->size);
        hash = join(hash, hash_array(member.type, taken, print));
        bytes -= taken;
    }
    return hash;
}

static struct sequence_hash hash_array(const struct datatype *type, size_t bytes,
                                       struct fingerprint *print)
{
    if (bytes == 0 || type->size == 0)
        return EMPTY_SEQUENCE;
    if (type->element && !basics[type->element].value) {
        size_t size = datatype_element(type)->size;
        add_part(print, type->element);
        print->bytes += bytes % size;
        return repeat(hash_of_basic(type->element), bytes / size);
    }
    struct sequence_hash whole = EMPTY_SEQUENCE;
    if (bytes >= type->size)
        whole = repeat(hash_members(type, type->size, print), bytes / type->size);
    return join(whole, hash_members(type, bytes % type->size, print));
}

struct fingerprint fingerprint_of(const struct datatype *type, size_t bytes)
{
    struct fingerprint print = {0};
    print.hash = (uint32_t)(hash_array(type, bytes, &print).value >> 32);
    print.bytes = bytes - print.bytes;
    return print;
}

bool fingerprint_is_valid(const struct fingerprint *print)
{
    for (size_t i = 0; i < COUNT_OF(print->parts); i++)
        if (print->parts[i] >= TYPE_LB)
            return false;
    return true;
}

static bool is_raw(const struct fingerprint *print)
{
    return print->parts[0] == TYPE_BYTE && !print->parts[1];
}

/* MPI 4.1, 3.3.1. */
const struct check_rule *fingerprints_clash(const struct fingerprint *one,
                                            const struct fingerprint *other)
{
    static const struct check_rule mismatch = {
        FINDING_ERROR, "type-mismatch",
        "Both sides must give the same basic types in the same order; MPI converts nothing."};
    static const struct check_rule untyped = {
        FINDING_ERROR, "untyped-bytes",
        "MPI_BYTE matches only MPI_BYTE. Give the real type on both sides, or MPI_BYTE on both."};
    static const struct check_rule alias = {
        FINDING_NOTE, "type-alias",
        "These have one format here, but MPI wants the same name on both sides."};
    if (one->bytes != other->bytes)
        return &mismatch;
    if (one->parts[0] == TYPE_PACKED || other->parts[0] == TYPE_PACKED)
        return NULL;
    if (one->hash != other->hash)
        return is_raw(one) || is_raw(other) ? &untyped : &mismatch;
    return memcmp(one->parts, other->parts, sizeof one->parts) == 0 ? NULL : &alias;
}

struct fingerprint_text fingerprint_text(const struct fingerprint *print)
{
    struct fingerprint_text text = {"nothing"};
    const uint8_t *parts = print->parts;
    if (!parts[0])
        return text;
    bool is_mixed = parts[1] != 0;
    int length = snprintf(text.chars, sizeof text.chars, "%" PRIu64 "%s",
                          print->bytes / (is_mixed ? 1 : datatype_predefined[parts[0]].size),
                          is_mixed ? " bytes of" : "");
    for (size_t i = 0; i < COUNT_OF(print->parts) && parts[i]; i++)
        length += snprintf(text.chars + length, sizeof text.chars - (size_t)length, "%s %s",
                           i > 0 ? "," : "", basics[parts[i]].name);
    return text;
}
