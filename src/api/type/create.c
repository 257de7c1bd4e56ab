/* The datatype constructors, and committing and freeing. */
#include "api/args/type.h"
#include "check/leak.h"
#include "comm/attribute.h"
#include "type/construct.h"

static const struct array_constants array_constants = {
    .order_c = MPI_ORDER_C,
    .order_fortran = MPI_ORDER_FORTRAN,
    .distribute_block = MPI_DISTRIBUTE_BLOCK,
    .distribute_cyclic = MPI_DISTRIBUTE_CYCLIC,
    .distribute_none = MPI_DISTRIBUTE_NONE,
    .default_block = MPI_DISTRIBUTE_DFLT_DARG,
};

/* An argument's C type decides which array of MPI_Type_get_contents() it comes back in, and that is
 * all that sets the forms of a constructor apart. A negative length is refused as the argument
 * that it is. */
#define FIELD(kind, values, length, name)                                                          \
    {                                                                                              \
        FIELD_##kind, (length) > 0 ? (size_t)(length) : 0, values, name                            \
    }
#define ARRAY(kind, array, length) FIELD(kind, array, length, #array)
#define ONE(kind, argument) FIELD(kind, &(argument), 1, #argument)

#define CONTENTS(COMBINER, ...)                                                                    \
    (&(struct type_contents){.combiner = COMBINER_##COMBINER,                                      \
                             .field_count = COUNT_OF(((struct contents_field[]){__VA_ARGS__})),    \
                             .fields = (struct contents_field[]){__VA_ARGS__},                     \
                             .constants = &array_constants})

/* Completes the contents with their types. NULL if the call fails. */
static struct datatype *construct(struct call *call, struct type_contents contents,
                                  struct datatype *const *types, size_t type_count,
                                  MPI_Datatype *newtype)
{
    contents.types = types;
    contents.type_count = type_count;
    for (size_t i = 0; i < contents.field_count; i++) {
        if (contents.fields[i].count > 0)
            arg_pointer(call, contents.fields[i].values, contents.fields[i].name);
    }
    arg_pointer(call, newtype, "newtype");

    struct datatype *type = NULL;
    if (call_ok(call))
        call->error = datatype_construct(&contents, &type);
    if (call_ok(call)) {
        datatype_publish(type);
        leak_watch(LEAK_DATATYPE, type->index);
        *newtype = datatype_handle(type->index);
    }
    return type;
}

static int derive(struct call *call, const struct type_contents *contents, MPI_Datatype oldtype,
                  MPI_Datatype *newtype)
{
    struct datatype *old = arg_any_datatype(call, oldtype);
    construct(call, *contents, &old, 1, newtype);
    return call_finish(call);
}

static int derive_struct(struct call *call, const struct type_contents *contents,
                         const MPI_Datatype *handles, MPI_Datatype *newtype)
{
    size_t count = contents->fields[1].count;
    if (count > 0)
        arg_pointer(call, handles, "array_of_types");
    struct datatype **types = memory_zeroed(call_ok(call) ? count : 0, sizeof(struct datatype *));
    for (size_t i = 0; call_ok(call) && i < count; i++)
        types[i] = arg_any_datatype(call, handles[i]);
    construct(call, *contents, types, count, newtype);
    free(types);
    return call_finish(call);
}

int MPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return derive(CALL(), CONTENTS(CONTIGUOUS, ONE(INT, count)), oldtype, newtype);
}

int MPI_Type_contiguous_c(MPI_Count count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return derive(CALL(), CONTENTS(CONTIGUOUS, ONE(LARGE, count)), oldtype, newtype);
}

int MPI_Type_vector(int count, int blocklength, int stride, MPI_Datatype oldtype,
                    MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(VECTOR, ONE(INT, count), ONE(INT, blocklength), ONE(INT, stride)),
                  oldtype, newtype);
}

int MPI_Type_vector_c(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                      MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(VECTOR, ONE(LARGE, count), ONE(LARGE, blocklength), ONE(LARGE, stride)),
                  oldtype, newtype);
}

int MPI_Type_create_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                            MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(HVECTOR, ONE(INT, count), ONE(INT, blocklength), ONE(ADDRESS, stride)),
                  oldtype, newtype);
}

int MPI_Type_create_hvector_c(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                              MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(HVECTOR, ONE(LARGE, count), ONE(LARGE, blocklength), ONE(LARGE, stride)),
                  oldtype, newtype);
}

int MPI_Type_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                     MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(HVECTOR, ONE(INT, count), ONE(INT, blocklength), ONE(ADDRESS, stride)),
                  oldtype, newtype);
}

int MPI_Type_indexed(int count, const int array_of_blocklengths[],
                     const int array_of_displacements[], MPI_Datatype oldtype,
                     MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(INDEXED, ONE(INT, count), ARRAY(INT, array_of_blocklengths, count),
                           ARRAY(INT, array_of_displacements, count)),
                  oldtype, newtype);
}

int MPI_Type_indexed_c(MPI_Count count, const MPI_Count array_of_blocklengths[],
                       const MPI_Count array_of_displacements[], MPI_Datatype oldtype,
                       MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(INDEXED, ONE(LARGE, count), ARRAY(LARGE, array_of_blocklengths, count),
                           ARRAY(LARGE, array_of_displacements, count)),
                  oldtype, newtype);
}

int MPI_Type_create_hindexed(int count, const int array_of_blocklengths[],
                             const MPI_Aint array_of_displacements[], MPI_Datatype oldtype,
                             MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(HINDEXED, ONE(INT, count), ARRAY(INT, array_of_blocklengths, count),
                           ARRAY(ADDRESS, array_of_displacements, count)),
                  oldtype, newtype);
}

int MPI_Type_create_hindexed_c(MPI_Count count, const MPI_Count array_of_blocklengths[],
                               const MPI_Count array_of_displacements[], MPI_Datatype oldtype,
                               MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(HINDEXED, ONE(LARGE, count), ARRAY(LARGE, array_of_blocklengths, count),
                           ARRAY(LARGE, array_of_displacements, count)),
                  oldtype, newtype);
}

int MPI_Type_hindexed(int count, int array_of_blocklengths[], MPI_Aint array_of_displacements[],
                      MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(HINDEXED, ONE(INT, count), ARRAY(INT, array_of_blocklengths, count),
                           ARRAY(ADDRESS, array_of_displacements, count)),
                  oldtype, newtype);
}

int MPI_Type_create_indexed_block(int count, int blocklength, const int array_of_displacements[],
                                  MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(INDEXED_BLOCK, ONE(INT, count), ONE(INT, blocklength),
                           ARRAY(INT, array_of_displacements, count)),
                  oldtype, newtype);
}

int MPI_Type_create_indexed_block_c(MPI_Count count, MPI_Count blocklength,
                                    const MPI_Count array_of_displacements[], MPI_Datatype oldtype,
                                    MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(INDEXED_BLOCK, ONE(LARGE, count), ONE(LARGE, blocklength),
                           ARRAY(LARGE, array_of_displacements, count)),
                  oldtype, newtype);
}

int MPI_Type_create_hindexed_block(int count, int blocklength,
                                   const MPI_Aint array_of_displacements[], MPI_Datatype oldtype,
                                   MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(HINDEXED_BLOCK, ONE(INT, count), ONE(INT, blocklength),
                           ARRAY(ADDRESS, array_of_displacements, count)),
                  oldtype, newtype);
}

int MPI_Type_create_hindexed_block_c(MPI_Count count, MPI_Count blocklength,
                                     const MPI_Count array_of_displacements[], MPI_Datatype oldtype,
                                     MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(HINDEXED_BLOCK, ONE(LARGE, count), ONE(LARGE, blocklength),
                           ARRAY(LARGE, array_of_displacements, count)),
                  oldtype, newtype);
}

int MPI_Type_create_struct(int count, const int array_of_blocklengths[],
                           const MPI_Aint array_of_displacements[],
                           const MPI_Datatype array_of_types[], MPI_Datatype *newtype)
{
    return derive_struct(CALL(),
                         CONTENTS(STRUCT, ONE(INT, count), ARRAY(INT, array_of_blocklengths, count),
                                  ARRAY(ADDRESS, array_of_displacements, count)),
                         array_of_types, newtype);
}

int MPI_Type_create_struct_c(MPI_Count count, const MPI_Count array_of_blocklengths[],
                             const MPI_Count array_of_displacements[],
                             const MPI_Datatype array_of_types[], MPI_Datatype *newtype)
{
    return derive_struct(CALL(),
                         CONTENTS(STRUCT, ONE(LARGE, count),
                                  ARRAY(LARGE, array_of_blocklengths, count),
                                  ARRAY(LARGE, array_of_displacements, count)),
                         array_of_types, newtype);
}

int MPI_Type_struct(int count, int array_of_blocklengths[], MPI_Aint array_of_displacements[],
                    MPI_Datatype array_of_types[], MPI_Datatype *newtype)
{
    return derive_struct(CALL(),
                         CONTENTS(STRUCT, ONE(INT, count), ARRAY(INT, array_of_blocklengths, count),
                                  ARRAY(ADDRESS, array_of_displacements, count)),
                         array_of_types, newtype);
}

int MPI_Type_create_subarray(int ndims, const int array_of_sizes[], const int array_of_subsizes[],
                             const int array_of_starts[], int order, MPI_Datatype oldtype,
                             MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(SUBARRAY, ONE(INT, ndims), ARRAY(INT, array_of_sizes, ndims),
                           ARRAY(INT, array_of_subsizes, ndims), ARRAY(INT, array_of_starts, ndims),
                           ONE(INT, order)),
                  oldtype, newtype);
}

int MPI_Type_create_subarray_c(int ndims, const MPI_Count array_of_sizes[],
                               const MPI_Count array_of_subsizes[],
                               const MPI_Count array_of_starts[], int order, MPI_Datatype oldtype,
                               MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(SUBARRAY, ONE(INT, ndims), ARRAY(LARGE, array_of_sizes, ndims),
                           ARRAY(LARGE, array_of_subsizes, ndims),
                           ARRAY(LARGE, array_of_starts, ndims), ONE(INT, order)),
                  oldtype, newtype);
}

int MPI_Type_create_darray(int size, int rank, int ndims, const int array_of_gsizes[],
                           const int array_of_distribs[], const int array_of_dargs[],
                           const int array_of_psizes[], int order, MPI_Datatype oldtype,
                           MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(DARRAY, ONE(INT, size), ONE(INT, rank), ONE(INT, ndims),
                           ARRAY(INT, array_of_gsizes, ndims), ARRAY(INT, array_of_distribs, ndims),
                           ARRAY(INT, array_of_dargs, ndims), ARRAY(INT, array_of_psizes, ndims),
                           ONE(INT, order)),
                  oldtype, newtype);
}

int MPI_Type_create_darray_c(int size, int rank, int ndims, const MPI_Count array_of_gsizes[],
                             const int array_of_distribs[], const int array_of_dargs[],
                             const int array_of_psizes[], int order, MPI_Datatype oldtype,
                             MPI_Datatype *newtype)
{
    return derive(CALL(),
                  CONTENTS(DARRAY, ONE(INT, size), ONE(INT, rank), ONE(INT, ndims),
                           ARRAY(LARGE, array_of_gsizes, ndims),
                           ARRAY(INT, array_of_distribs, ndims), ARRAY(INT, array_of_dargs, ndims),
                           ARRAY(INT, array_of_psizes, ndims), ONE(INT, order)),
                  oldtype, newtype);
}

int MPI_Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                            MPI_Datatype *newtype)
{
    return derive(CALL(), CONTENTS(RESIZED, ONE(ADDRESS, lb), ONE(ADDRESS, extent)), oldtype,
                  newtype);
}

int MPI_Type_create_resized_c(MPI_Datatype oldtype, MPI_Count lb, MPI_Count extent,
                              MPI_Datatype *newtype)
{
    return derive(CALL(), CONTENTS(RESIZED, ONE(LARGE, lb), ONE(LARGE, extent)), oldtype, newtype);
}

int MPI_Type_dup(MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    struct call *call = CALL();
    struct datatype *old = arg_any_datatype(call, oldtype);
    struct datatype *type =
        construct(call, (struct type_contents){.combiner = COMBINER_DUP}, &old, 1, newtype);
    if (!type)
        return call_finish(call);

    type->committed = old->committed;
    call->error = attributes_copy(old->attributes, old->index, &type->attributes);
    if (!call_ok(call)) {
        /* If an attribute refuses to go, the type has to stay for it. */
        if (attributes_delete_all(&type->attributes, type->index) == OK)
            datatype_release(type);
        *newtype = MPI_DATATYPE_NULL;
    }
    return call_finish(call);
}

static struct datatype *arg_datatype_pointer(struct call *call, const MPI_Datatype *handle)
{
    arg_pointer(call, handle, "datatype");
    return arg_any_datatype(call, handle ? *handle : MPI_BYTE);
}

/* The dataloop was compiled as the type was made, so there is nothing left to do. */
int MPI_Type_commit(MPI_Datatype *datatype)
{
    struct call *call = CALL();
    struct datatype *type = arg_datatype_pointer(call, datatype);
    if (call_ok(call))
        type->committed = true;
    return call_finish(call);
}

int MPI_Type_free(MPI_Datatype *datatype)
{
    struct call *call = CALL();
    struct datatype *type = arg_datatype_pointer(call, datatype);
    if (type->permanent)
        call_fail(call, ERR_TYPE, "%s is predefined, and cannot be freed",
                  type->contents ? "a datatype from MPI_Type_create_f90_*" : datatype_label(type));
    else if (type->handles == 0)
        call_fail(call, ERR_TYPE, "the datatype has been freed already");

    if (call_ok(call) && type->handles == 1)
        call->error = attributes_delete_all(&type->attributes, type->index);
    if (call_ok(call)) {
        type->handles--;
        datatype_release(type);
        *datatype = MPI_DATATYPE_NULL;
    }
    return call_finish(call);
}
