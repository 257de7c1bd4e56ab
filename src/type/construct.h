/* Making derived datatypes. A recipe is a constructor's arguments just as the program gave them;
 * the type keeps a copy, for MPI_Type_get_contents() and as its signature. */
#ifndef TYPE_CONSTRUCT_H
#define TYPE_CONSTRUCT_H

#include "type/datatype.h"

/* Beside each are its fields, which are in MPI's order. */
enum combiner {
    COMBINER_DUP,
    COMBINER_CONTIGUOUS,     /* count */
    COMBINER_VECTOR,         /* count, length, stride */
    COMBINER_HVECTOR,        /* the same */
    COMBINER_INDEXED,        /* count, lengths, displacements */
    COMBINER_HINDEXED,       /* the same */
    COMBINER_STRUCT,         /* the same, and a type for each block */
    COMBINER_INDEXED_BLOCK,  /* count, length, displacements */
    COMBINER_HINDEXED_BLOCK, /* the same */
    COMBINER_SUBARRAY,       /* dimensions, sizes, subsizes, starts, order */
    COMBINER_DARRAY,   /* size, rank, dimensions, sizes, distributions, blocks, grid sizes, order */
    COMBINER_RESIZED,  /* lb, extent */
    COMBINER_F90_REAL, /* precision, range; the type is the predefined one that it stands for */
    COMBINER_F90_COMPLEX, /* the same */
    COMBINER_F90_INTEGER, /* range */
};

/* int, MPI_Aint and MPI_Count. */
enum field_kind { FIELD_INT, FIELD_ADDRESS, FIELD_LARGE, FIELD_KIND_COUNT };

/* One argument: an array, or a number as an array of one. */
struct field {
    enum field_kind kind;
    size_t count;
    const void *values;
    const char *name; /* static */
};

/* The ABI's values for the constants of the array constructors. */
struct array_constants {
    int order_c, order_fortran;
    int distribute_block, distribute_cyclic, distribute_none, default_block;
};

struct recipe {
    enum combiner combiner;
    size_t field_count, type_count;
    const struct field *fields;
    struct datatype *const *types;
    const struct array_constants *constants; /* static */
};

static inline size_t field_width(const struct field *field)
{
    return field->kind == FIELD_INT ? sizeof(int) : sizeof(int64_t);
}

static inline int64_t field_value(const struct field *field, size_t index)
{
    if (field->kind == FIELD_INT)
        return ((const int *)field->values)[index];
    /* MPI_Count may be a long long, which must not be read as a long. */
    int64_t value;
    memcpy(&value, (const char *)field->values + index * sizeof value, sizeof value);
    return value;
}

/* Checks the values in the recipe, whose arrays must have the lengths that it states. The new type
 * has one reference and no index. */
enum error datatype_construct(const struct recipe *recipe, struct datatype **made);

/* Gives a type an index, and makes its reference the program's. */
void datatype_publish(struct datatype *type);

/* The type that the same calls would make if each basic type had the size that `sizes` gives for
 * its index, and no alignment: a type as it lies in a file (MPI 4.1, 14.5.1). */
enum error datatype_rescale(const struct datatype *type, const size_t *sizes,
                            struct datatype **made);

#endif
