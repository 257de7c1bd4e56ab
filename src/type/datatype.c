#include "type/datatype.h"

#include "type/basic.h"
#include "type/construct.h"

struct table datatype_table;

void datatype_hold(struct datatype *type)
{
    if (type && !type->permanent)
        type->references++;
}

NOINLINE void datatype_release(struct datatype *type)
{
    if (!type || type->permanent || --type->references > 0)
        return;
    if (type->index)
        table_remove(&datatype_table, type->index - TYPE_PREDEFINED_END);
    for (size_t i = 0; type->recipe && i < type->recipe->type_count; i++)
        datatype_release(type->recipe->types[i]);
    layout_release(type->layout);
    free(type->recipe);
    free(type->name);
    free(type);
}

const char *datatype_name(const struct datatype *type)
{
    if (type->name)
        return type->name;
    if (type->index == TYPE_C_FLOAT_COMPLEX)
        return "MPI_C_COMPLEX"; /* of its two names, the standard makes the other the synonym */
    return datatype_is_predefined(type) ? basics[type->index].name : "";
}

const char *datatype_label(const struct datatype *type)
{
    /* Not the program's name for it, which could hold anything. */
    return datatype_is_predefined(type) ? basics[type->index].name : "a derived datatype";
}

bool datatype_count_fits(const struct datatype *type, size_t count)
{
    ptrdiff_t bytes;
    ptrdiff_t reach;
    ptrdiff_t sum;
    return count <= PTRDIFF_MAX && !__builtin_mul_overflow(count, type->size, &bytes) &&
           (count <= 1 ||
            (!__builtin_mul_overflow(count - 1, type->extent, &reach) && reach != PTRDIFF_MIN &&
             !__builtin_add_overflow(type->true_lb, reach, &sum) &&
             !__builtin_add_overflow(type->true_lb + type->true_extent, reach, &sum) &&
             !__builtin_add_overflow(type->true_extent, labs(reach), &sum)));
}

size_t datatype_span(const struct datatype *type, size_t count, ptrdiff_t *low)
{
    if (count == 0 || type->size == 0) {
        *low = 0;
        return 0;
    }
    ptrdiff_t reach = (ptrdiff_t)(count - 1) * type->extent;
    *low = type->true_lb + MIN(reach, 0);
    return (size_t)(type->true_extent + labs(reach));
}

char *datatype_allocate(const struct datatype *type, size_t count, void **allocation)
{
    ptrdiff_t low;
    size_t bytes = datatype_span(type, count, &low);

    /* A user's operation may assign whole C structures, padding and all. Padding is less than the
     * alignment, or else part of a small extent. */
    size_t margin = _Alignof(max_align_t);
    if (type->extent > type->true_extent)
        margin += round_up(MIN((size_t)(type->extent - type->true_extent), 4 * KIB), margin);
    size_t misalignment = (size_t)low % _Alignof(max_align_t);
    *allocation = memory_allocate(margin + misalignment + bytes + margin);
    return address_add((char *)*allocation + margin + misalignment, -low);
}
