/* Packing and unpacking. The native packed form is the bare stream, with no header. */
#include "api/args/comm.h"
#include "api/args/output.h"
#include "api/args/type.h"
#include "type/basic.h"
#include "type/external.h"
#include "type/signature.h"

#include <inttypes.h>

enum pack_form { FORM_NATIVE, FORM_EXTERNAL32 };

/* The packed side of a call. */
struct pack_buffer {
    enum pack_form form;
    const void *start;
    MPI_Count size;
    struct integer_output position;
};

static enum pack_form arg_native(struct call *call, MPI_Comm comm)
{
    arg_comm(call, comm);
    return FORM_NATIVE;
}

static enum pack_form arg_external(struct call *call, const char *datarep)
{
    arg_pointer(call, datarep, "datarep");
    if (datarep && strcmp(datarep, "external32") != 0)
        call_fail(call, ERR_UNSUPPORTED_DATAREP, "datarep must be \"external32\"");
    return FORM_EXTERNAL32;
}

/* No type is larger in external32 than in memory, so this cannot overflow. */
static size_t packed_bytes(enum pack_form form, const struct datatype *type, size_t count)
{
    return count * (form == FORM_NATIVE ? type->size : signature_size(type, external32_sizes));
}

/* Moves the position on by `bytes`, and returns where they are. */
static char *claim(struct call *call, struct pack_buffer packed, size_t bytes)
{
    int64_t position = output_get(call, packed.position);
    if (packed.size < 0 || position < 0)
        call_fail(call, ERR_ARG,
                  "the packed buffer's size is %lld and position is %" PRId64
                  "; neither may be negative",
                  (long long)packed.size, position);
    else if (bytes > 0 && (int64_t)bytes > packed.size - position)
        call_fail(call, ERR_TRUNCATE,
                  "the data takes %zu bytes from position %" PRId64
                  ", but the packed buffer's size is %lld",
                  bytes, position, (long long)packed.size);
    else if (bytes > 0 && !packed.start)
        call_fail(call, ERR_ARG, "the packed buffer is a null pointer");
    else
        output_set(call, packed.position, position + (int64_t)bytes);
    return address_add(packed.start, position);
}

static int transfer(struct call *call, bool is_packing, struct pack_buffer packed, const void *buf,
                    MPI_Count count, MPI_Datatype handle)
{
    struct datatype *type = arg_datatype(call, handle);
    struct buffer data = arg_typed_buffer(call, buf, count, type);
    char *place =
        claim(call, packed, call_ok(call) ? packed_bytes(packed.form, type, (size_t)count) : 0);
    if (!call_ok(call) || data.bytes == 0)
        return call_finish(call);

    if (call_is_checked(call)) {
        check_array(check_site(), &(struct typed_array){buf, (size_t)count, type});
        check_list(place, packed_bytes(packed.form, type, (size_t)count), 1, "packed bytes");
    }
    if (packed.form == FORM_NATIVE && is_packing)
        buffer_read(&data, 0, place, data.bytes);
    else if (packed.form == FORM_NATIVE)
        buffer_write(&data, 0, place, data.bytes);
    else if (is_packing)
        call->error = external32_pack(type, &data, 0, data.bytes, place);
    else
        external32_unpack(type, &data, 0, data.bytes, place);
    return call_finish(call);
}

static int pack_size(struct call *call, enum pack_form form, MPI_Count incount, MPI_Datatype handle,
                     struct integer_output size)
{
    const struct datatype *type = arg_any_datatype(call, handle);
    size_t count = arg_typed_count(call, incount, type, "incount");
    output_set(call, size, (int64_t)packed_bytes(form, type, count));
    return call_finish(call);
}

int MPI_Pack(const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize,
             int *position, MPI_Comm comm)
{
    struct call *call = CALL();
    struct pack_buffer packed = {arg_native(call, comm), outbuf, outsize, OUTPUT(position)};
    return transfer(call, true, packed, inbuf, incount, datatype);
}

int MPI_Pack_c(const void *inbuf, MPI_Count incount, MPI_Datatype datatype, void *outbuf,
               MPI_Count outsize, MPI_Count *position, MPI_Comm comm)
{
    struct call *call = CALL();
    struct pack_buffer packed = {arg_native(call, comm), outbuf, outsize, OUTPUT(position)};
    return transfer(call, true, packed, inbuf, incount, datatype);
}

int MPI_Unpack(const void *inbuf, int insize, int *position, void *outbuf, int outcount,
               MPI_Datatype datatype, MPI_Comm comm)
{
    struct call *call = CALL();
    struct pack_buffer packed = {arg_native(call, comm), inbuf, insize, OUTPUT(position)};
    return transfer(call, false, packed, outbuf, outcount, datatype);
}

int MPI_Unpack_c(const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
                 MPI_Count outcount, MPI_Datatype datatype, MPI_Comm comm)
{
    struct call *call = CALL();
    struct pack_buffer packed = {arg_native(call, comm), inbuf, insize, OUTPUT(position)};
    return transfer(call, false, packed, outbuf, outcount, datatype);
}

int MPI_Pack_size(int incount, MPI_Datatype datatype, MPI_Comm comm, int *size)
{
    struct call *call = CALL();
    return pack_size(call, arg_native(call, comm), incount, datatype, OUTPUT(size));
}

int MPI_Pack_size_c(MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, MPI_Count *size)
{
    struct call *call = CALL();
    return pack_size(call, arg_native(call, comm), incount, datatype, OUTPUT(size));
}

int MPI_Pack_external(const char *datarep, const void *inbuf, int incount, MPI_Datatype datatype,
                      void *outbuf, MPI_Aint outsize, MPI_Aint *position)
{
    struct call *call = CALL();
    struct pack_buffer packed = {arg_external(call, datarep), outbuf, outsize, OUTPUT(position)};
    return transfer(call, true, packed, inbuf, incount, datatype);
}

int MPI_Pack_external_c(const char *datarep, const void *inbuf, MPI_Count incount,
                        MPI_Datatype datatype, void *outbuf, MPI_Count outsize, MPI_Count *position)
{
    struct call *call = CALL();
    struct pack_buffer packed = {arg_external(call, datarep), outbuf, outsize, OUTPUT(position)};
    return transfer(call, true, packed, inbuf, incount, datatype);
}

int MPI_Unpack_external(const char *datarep, const void *inbuf, MPI_Aint insize, MPI_Aint *position,
                        void *outbuf, int outcount, MPI_Datatype datatype)
{
    struct call *call = CALL();
    struct pack_buffer packed = {arg_external(call, datarep), inbuf, insize, OUTPUT(position)};
    return transfer(call, false, packed, outbuf, outcount, datatype);
}

int MPI_Unpack_external_c(const char *datarep, const void *inbuf, MPI_Count insize,
                          MPI_Count *position, void *outbuf, MPI_Count outcount,
                          MPI_Datatype datatype)
{
    struct call *call = CALL();
    struct pack_buffer packed = {arg_external(call, datarep), inbuf, insize, OUTPUT(position)};
    return transfer(call, false, packed, outbuf, outcount, datatype);
}

int MPI_Pack_external_size(const char *datarep, int incount, MPI_Datatype datatype, MPI_Aint *size)
{
    struct call *call = CALL();
    return pack_size(call, arg_external(call, datarep), incount, datatype, OUTPUT(size));
}

int MPI_Pack_external_size_c(const char *datarep, MPI_Count incount, MPI_Datatype datatype,
                             MPI_Count *size)
{
    struct call *call = CALL();
    return pack_size(call, arg_external(call, datarep), incount, datatype, OUTPUT(size));
}
