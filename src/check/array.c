#include "check/array.h"

#include "base/map.h"
#include "check/effort.h"
#include "check/finding.h"
#include "os/allocation.h"
#include "os/memcheck.h"
#include "os/variables.h"
#include "stall/wait_for.h"
#include "type/basic.h"
#include "type/contents.h"
#include "type/signature.h"

enum { FRAME_LIMIT = 24, CANDIDATE_LIMIT = 32, COMPARED_RUNS = 32, REMEMBERED_ARRAYS = 1024 };

/* That many are looked at whatever the effort. */
enum { FIRST_ARRAYS = 128 };

struct array_use {
    bool is_room;
    const char *items; /* for a list, which is given as bytes */
    size_t item_bytes;
};

/* Where its bytes lie. */
struct array_span {
    uintptr_t first;     /* of the first element */
    uintptr_t low, high; /* the second is 0 if the array may join several objects */
};

static bool has_byte_displacements(const struct datatype *type, int depth)
{
    const struct type_contents *contents = type->contents;
    if (!contents)
        return false;
    enum combiner combiner = contents->combiner;
    return depth > 8 || combiner == COMBINER_STRUCT || combiner == COMBINER_HINDEXED ||
           combiner == COMBINER_HINDEXED_BLOCK || combiner == COMBINER_HVECTOR ||
           (contents->type_count > 0 && has_byte_displacements(contents->types[0], depth + 1));
}

static uintptr_t address_at(const struct typed_array *array, size_t stream_offset)
{
    struct run run;
    datatype_runs(array->type, stream_offset, 1, &run, 1);
    return (uintptr_t)array->address + (uintptr_t)run.offset;
}

static struct array_span span_of(const struct typed_array *array)
{
    ptrdiff_t offset;
    size_t bytes = datatype_span(array->type, array->count, &offset);
    uintptr_t low = (uintptr_t)array->address + (uintptr_t)offset;
    bool may_join = array->count == 1 && has_byte_displacements(array->type, 0);
    return (struct array_span){address_at(array, 0), low, may_join ? 0 : low + bytes};
}

/* Types. */

enum type_fit { FIT_GOOD, FIT_LOOSE, FIT_BAD };

static enum type_fit fit_of(const struct datatype *basic, struct declared_scalar scalar)
{
    const struct basic *facts = &basics[basic->index];
    /* Characters are storage for anything. */
    if (scalar.kind == SCALAR_UNKNOWN || scalar.bytes == 1 || basic->index == TYPE_BYTE ||
        basic->index == TYPE_PACKED)
        return FIT_GOOD;
    if (basic->size == 1)
        return FIT_LOOSE;
    bool is_real = facts->number >= NUMBER_FLOAT, is_signed = facts->number < NUMBER_UINT8;
    if (basic->size / (facts->is_complex ? 2 : 1) != scalar.bytes)
        return FIT_BAD;
    if (is_real != (scalar.kind == SCALAR_REAL))
        return scalar.bytes == 2 && is_real ? FIT_GOOD : FIT_BAD; /* C has had no half floats */
    return is_real || scalar.kind == SCALAR_INTEGRAL || basic->index == TYPE_WCHAR ||
                   is_signed == (scalar.kind == SCALAR_SIGNED)
               ? FIT_GOOD
               : FIT_LOOSE;
}

/* The worst fit among the first runs of one basic type. */
struct type_comparison {
    const struct typed_array *array;
    const struct variable *variable;
    size_t stream_offset;
    int run_count;
    enum type_fit fit;
    const struct datatype *basic;
    struct declared_scalar scalar;
    size_t offset;
};

static bool compare_run(void *state, const struct datatype *basic, size_t count)
{
    struct type_comparison *comparison = state;
    const struct variable *variable = comparison->variable;
    size_t offset = address_at(comparison->array, comparison->stream_offset) - variable->address;
    comparison->stream_offset += count * basic->size;
    if (offset < variable->bytes || comparison->run_count == 0) {
        struct declared_scalar scalar = variable_scalar_at(variable, offset);
        if (fit_of(basic, scalar) > comparison->fit) {
            comparison->fit = fit_of(basic, scalar);
            comparison->basic = basic;
            comparison->scalar = scalar;
            comparison->offset = offset;
        }
    }
    return ++comparison->run_count < COMPARED_RUNS;
}

static struct type_comparison compare_types(const struct typed_array *array,
                                            const struct variable *variable)
{
    struct type_comparison comparison = {.array = array, .variable = variable};
    signature_visit(array->type, 0, typed_array_bytes(array), compare_run, &comparison);
    return comparison;
}

/* MPI 4.1, 3.3.1. Variables may share a place, and then one that fits is enough. */
static void check_types(const struct check_site *site, const struct typed_array *array,
                        const struct variable *variables, int count)
{
    static const char remedy[] = "The datatype must be that of the variables in the buffer.";
    static const struct check_rule wrong = {FINDING_ERROR, "buffer-type", remedy};
    static const struct check_rule suspect = {FINDING_NOTE, "buffer-type", remedy};
    struct type_comparison best = {.fit = FIT_BAD};
    for (int i = 0; i < count; i++) {
        struct type_comparison comparison = compare_types(array, &variables[i]);
        if (comparison.fit < best.fit || (comparison.fit == best.fit && !best.variable))
            best = comparison;
    }
    if (best.fit == FIT_GOOD || !best.variable)
        return;
    /* Fortran's work arrays and C's allocations are used for one type after another. */
    bool is_sure = best.fit == FIT_BAD && !best.variable->is_target && !best.variable->is_fortran &&
                   !best.variable->is_doubtful;
    finding_tell(is_sure ? &wrong : &suspect, site,
                 "the datatype has %s where %s%s has %s, at byte %zu", datatype_label(best.basic),
                 best.variable->is_target ? "*" : "", best.variable->name,
                 best.scalar.type_name ? best.scalar.type_name : "another", best.offset);
}

/* Sizes. */

static bool exceeds(const struct array_span *span, uintptr_t start, size_t bytes)
{
    return span->high && bytes > 0 && (span->low < start || span->high - start > bytes);
}

struct memory_object {
    uintptr_t start;
    size_t bytes;
    const char *name; /* NULL for an allocation */
    bool is_doubtful;
};

/* Whether the array goes beyond what it lies in. */
static bool find_excess(const struct array_span *span, const struct variable *variables, int count,
                        struct memory_object *object)
{
    struct allocation block;
    for (int i = 0; i < count; i++)
        if (!exceeds(span, variables[i].address, variables[i].bytes))
            return false;
    if (count > 0)
        *object = (struct memory_object){variables->address, variables->bytes, variables->name,
                                         variables->is_doubtful};
    else if (span->high && allocation_find(span->first, &block))
        *object = (struct memory_object){block.start, block.bytes, NULL, false};
    else
        return false;
    return exceeds(span, object->start, object->bytes);
}

static void tell_excess(const struct check_site *site, const struct typed_array *array,
                        struct array_use use, const struct array_span *span,
                        const struct memory_object *object)
{
    static const char remedy[] =
        "The count is of elements, not bytes, and the buffer must have room for all of them.";
    static const struct check_rule overrun = {FINDING_ERROR, "buffer-size", remedy};
    static const struct check_rule suspect = {FINDING_NOTE, "buffer-size", remedy};
    static const struct check_rule overstated = {
        FINDING_NOTE, "buffer-size",
        "A long enough message would overrun the buffer. Give the count that it has room for."};
    finding_tell(
        use.is_room           ? &overstated
        : object->is_doubtful ? &suspect
                              : &overrun,
        site, "%zu %s%s take bytes %td to %td of %s, which has %s%zu",
        use.items ? array->count / use.item_bytes : array->count, use.items ? "" : "of ",
        use.items ? use.items : datatype_label(array->type), (ptrdiff_t)(span->low - object->start),
        (ptrdiff_t)(span->high - 1 - object->start), object->name ? object->name : "an allocation",
        object->name ? "" : "at most ", object->bytes);
}

/* Keeps those that are, or are not, targets of pointers, with one in scope first. None if none is.
 */
static int choose(const struct variable *found, int found_count, bool are_targets,
                  struct variable *chosen)
{
    int count = 0;
    for (int pass = 0; pass < 2 && (pass == 0 || count > 0); pass++)
        for (int i = 0; i < found_count; i++)
            if (found[i].is_target == are_targets && found[i].is_in_scope == (pass == 0))
                chosen[count++] = found[i];
    return count;
}

static bool examine(const struct check_site *site, const struct typed_array *array,
                    struct array_use use)
{
    struct array_span span = span_of(array);
    struct call_frame frames[FRAME_LIMIT];
    struct variable found[CANDIDATE_LIMIT], chosen[CANDIDATE_LIMIT];
    int frame_count = call_frames_find(call_origin.site, frames, FRAME_LIMIT);
    int found_count = variables_find(frames, frame_count, span.first, found, CANDIDATE_LIMIT);
    int count = choose(found, found_count, false, chosen);
    struct memory_object object;
    bool has_excess = find_excess(&span, chosen, count, &object);
    if (has_excess)
        tell_excess(site, array, use, &span, &object);
    if (count == 0)
        count = choose(found, found_count, true, chosen);
    check_types(site, array, chosen, count);
    return has_excess;
}

/* Returns whether it was found too large just now. */
static bool examine_if_new(const struct check_site *site, const struct typed_array *array,
                           struct array_use use)
{
    static uint64_t remembered[REMEMBERED_ARRAYS], examined_count;
    if (typed_array_bytes(array) == 0)
        return false;
    uint64_t key =
        hash_mix(hash_mix(hash_mix(2 * site->id + use.is_room) + (uintptr_t)array->address) +
                 array->count) +
        array->type->index;
    uint64_t *slot = &remembered[key % REMEMBERED_ARRAYS];
    if (*slot == key || (examined_count >= FIRST_ARRAYS && !effort_allows(UINT64_MAX)))
        return false;
    *slot = key;
    examined_count++;
    int64_t began_ns = effort_begin();
    memcheck_mute(); /* it reads pointers that may not have been set */
    bool has_excess = examine(site, array, use);
    memcheck_unmute();
    effort_end(began_ns);
    return has_excess;
}

void check_array(const struct check_site *site, const struct typed_array *array)
{
    examine_if_new(site, array, (struct array_use){0});
}

void check_room(struct check_site *site, const struct typed_array *array)
{
    site->overstates_room |= examine_if_new(site, array, (struct array_use){.is_room = true});
}

void check_list(const void *list, size_t count, size_t item_bytes, const char *items)
{
    struct typed_array bytes = {list, count * item_bytes, &datatype_predefined[TYPE_BYTE]};
    if (count > 1)
        examine_if_new(check_site(), &bytes, (struct array_use){false, items, item_bytes});
}
