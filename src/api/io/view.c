/* File views, file pointers and data representations. */
#include "api/args/file.h"
#include "api/args/object.h"
#include "api/args/output.h"
#include "api/args/type.h"
#include "io/access.h"
#include "io/manipulate.h"

static struct datarep *arg_datarep(struct call *call, const char *name)
{
    arg_pointer(call, name, "datarep");
    struct datarep *datarep = name ? datarep_find(name) : NULL;
    if (!datarep)
        call_fail(call, ERR_UNSUPPORTED_DATAREP,
                  "datarep must be \"native\", \"internal\", \"external32\", or a name given to "
                  "MPI_Register_datarep");
    return datarep;
}

int MPI_File_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                      const char *datarep, MPI_Info info)
{
    struct call *call = CALL();
    struct file *file = arg_collective_file(call, fh, FILE_CALL_NEEDS_QUIET);
    struct datatype *unit = arg_datatype(call, etype);
    struct datatype *tile = arg_datatype(call, filetype);
    struct datarep *form = arg_datarep(call, datarep);
    const struct info *hints = arg_info(call, info);
    int64_t displacement = disp;
    if (file)
        call->error = file_set_view(file, call->error,
                                    disp == MPI_DISPLACEMENT_CURRENT ? NULL : &displacement, unit,
                                    tile, form);
    if (file && call_ok(call))
        hints_update(&file->hints, hints, file->comm->size);
    return call_finish(call);
}

int MPI_File_get_view(MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype,
                      char *datarep)
{
    struct call *call = CALL();
    const struct file *file = arg_file(call, fh);
    arg_pointer(call, disp, "disp");
    arg_pointer(call, etype, "etype");
    arg_pointer(call, filetype, "filetype");
    arg_pointer(call, datarep, "datarep");
    if (call_ok(call)) {
        const struct file_view *view = &file->view;
        *disp = view->displacement;
        *etype = datatype_hand_out(view->etype);
        *filetype = datatype_hand_out(view->filetype);
        memcpy(datarep, view->datarep->name, strlen(view->datarep->name) + 1);
    }
    return call_finish(call);
}

static int get_type_extent(struct call *call, MPI_File fh, MPI_Datatype handle,
                           struct integer_output extent)
{
    const struct file *file = arg_file(call, fh);
    struct datatype *type = arg_any_datatype(call, handle);
    struct datatype *in_file = NULL;
    if (call_ok(call))
        call->error = datarep_file_type(file->view.datarep, type, &in_file);
    output_set(call, extent, in_file ? in_file->extent : 0);
    datatype_release(in_file);
    return call_finish(call);
}

int MPI_File_get_type_extent(MPI_File fh, MPI_Datatype datatype, MPI_Aint *extent)
{
    return get_type_extent(CALL(), fh, datatype, OUTPUT(extent));
}

int MPI_File_get_type_extent_c(MPI_File fh, MPI_Datatype datatype, MPI_Count *extent)
{
    return get_type_extent(CALL(), fh, datatype, OUTPUT(extent));
}

/* File pointers. */

static enum seek_origin arg_whence(struct call *call, int whence)
{
    if (whence == MPI_SEEK_CUR)
        return SEEK_FROM_POINTER;
    if (whence == MPI_SEEK_END)
        return SEEK_FROM_END;
    if (whence != MPI_SEEK_SET)
        call_fail(call, ERR_ARG,
                  "whence is %d; it must be MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
    return SEEK_FROM_START;
}

int MPI_File_seek(MPI_File fh, MPI_Offset offset, int whence)
{
    struct call *call = CALL();
    struct file *file = arg_file(call, fh);
    enum seek_origin origin = arg_whence(call, whence);
    if (call_ok(call))
        call->error = file_seek(file, offset, origin);
    return call_finish(call);
}

int MPI_File_seek_shared(MPI_File fh, MPI_Offset offset, int whence)
{
    struct call *call = CALL();
    struct file *file = arg_collective_file(call, fh, FILE_CALL_OTHER);
    enum seek_origin origin = arg_whence(call, whence);
    if (file)
        call->error = file_seek_shared(file, call->error, offset, origin);
    return call_finish(call);
}

static int get_position(struct call *call, MPI_File fh, enum positioning pointer,
                        MPI_Offset *offset)
{
    struct file *file = arg_file(call, fh);
    int64_t etypes = 0;
    if (file)
        call->error = file_tell(file, pointer, &etypes);
    output_set(call, OUTPUT(offset), etypes);
    return call_finish(call);
}

int MPI_File_get_position(MPI_File fh, MPI_Offset *offset)
{
    return get_position(CALL(), fh, AT_POINTER, offset);
}

int MPI_File_get_position_shared(MPI_File fh, MPI_Offset *offset)
{
    return get_position(CALL(), fh, AT_SHARED_POINTER, offset);
}

int MPI_File_get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset *disp)
{
    struct call *call = CALL();
    const struct file *file = arg_file(call, fh);
    int64_t position = 0;
    if (file)
        call->error = file_position_of(file, offset, &position);
    output_set(call, OUTPUT(disp), position);
    return call_finish(call);
}

/* Users' data representations. */

static enum error measure_by_user(const struct datarep *datarep, const struct datatype *basic,
                                  size_t *size)
{
    MPI_Aint extent = 0;
    struct callout callout = callout_begin();
    int code = ((MPI_Datarep_extent_function *)datarep->measurer)(datatype_handle(basic->index),
                                                                  &extent, datarep->state);
    callout_end(callout);
    if (code != MPI_SUCCESS)
        return error_set(ERR_CONVERSION, "the extent function failed on %s, with code %d",
                         datatype_label(basic), code);
    if (extent == MPI_UNDEFINED)
        return error_set(ERR_VALUE_TOO_LARGE, "the extent function gave MPI_UNDEFINED for %s",
                         datatype_label(basic));
    if (extent < 1 || extent > DATAREP_ELEMENT_LIMIT)
        return error_set(ERR_CONVERSION,
                         "the extent function gave %lld for %s; it must be from 1 to %d",
                         (long long)extent, datatype_label(basic), DATAREP_ELEMENT_LIMIT);
    *size = (size_t)extent;
    return OK;
}

struct size_check {
    const struct datarep *datarep;
    const struct datatype *basic; /* the last that was looked at */
};

static bool has_native_size(void *state, const struct datatype *basic, size_t count)
{
    (void)count;
    struct size_check *check = state;
    check->basic = basic;
    return check->datarep->sizes[basic->index] == basic->size;
}

/* What MPI_CONVERSION_FN_NULL asks for. */
static enum error copy_unconverted(const struct datarep *datarep, enum io_direction direction,
                                   const struct datarep_batch *batch)
{
    struct size_check check = {.datarep = datarep};
    if (!signature_visit(batch->type, batch->start.bytes, batch->length.bytes, has_native_size,
                         &check))
        return error_set(ERR_CONVERSION,
                         "%s has another size in the file, so it needs a conversion function",
                         datatype_label(check.basic));
    if (direction == IO_READ)
        buffer_write(batch->data, batch->start.bytes, batch->converted, batch->length.bytes);
    else
        buffer_read(batch->data, batch->start.bytes, batch->converted, batch->length.bytes);
    return OK;
}

static enum error convert_by_user(const struct datarep *datarep, enum io_direction direction,
                                  const struct datarep_batch *batch)
{
    void (*converter)(void) = datarep->converters[direction];
    if (!converter)
        return copy_unconverted(datarep, direction, batch);

    void *array = (void *)batch->array;
    MPI_Datatype type = datatype_handle(batch->type->index);
    MPI_Offset position = (MPI_Offset)batch->start.elements;
    int count = (int)batch->length.elements; /* a batch is small */
    struct callout callout = callout_begin();
    int code = datarep->counts_are_large
                   ? ((MPI_Datarep_conversion_function_c *)converter)(
                         array, type, count, batch->converted, position, datarep->state)
                   : ((MPI_Datarep_conversion_function *)converter)(
                         array, type, count, batch->converted, position, datarep->state);
    callout_end(callout);
    if (code != MPI_SUCCESS)
        return error_set(ERR_CONVERSION, "the conversion function failed, with code %d", code);
    return OK;
}

static int register_datarep(struct call *call, const char *name, void (*reader)(void),
                            void (*writer)(void), bool counts_are_large,
                            MPI_Datarep_extent_function *measurer, void *state)
{
    call->scope = &file_default_scope;
    arg_pointer(call, name, "datarep");
    if (name && (!*name || strnlen(name, MPI_MAX_DATAREP_STRING) == MPI_MAX_DATAREP_STRING))
        call_fail(call, ERR_ARG, "datarep must have from 1 to %d characters",
                  MPI_MAX_DATAREP_STRING - 1);
    if (!measurer)
        call_fail(call, ERR_ARG, "dtype_file_extent_fn is a null pointer");
    if (call_ok(call))
        call->error = datarep_register(&(struct datarep){
            .name = name,
            .measure = measure_by_user,
            .convert = convert_by_user,
            .converters = {[IO_READ] = reader, [IO_WRITE] = writer},
            .measurer = (void (*)(void))measurer,
            .counts_are_large = counts_are_large,
            .state = state,
        });
    return call_finish(call);
}

int MPI_Register_datarep(const char *datarep, MPI_Datarep_conversion_function *read_fn,
                         MPI_Datarep_conversion_function *write_fn,
                         MPI_Datarep_extent_function *extent_fn, void *state)
{
    return register_datarep(CALL(), datarep, (void (*)(void))read_fn, (void (*)(void))write_fn,
                            false, extent_fn, state);
}

int MPI_Register_datarep_c(const char *datarep, MPI_Datarep_conversion_function_c *read_fn,
                           MPI_Datarep_conversion_function_c *write_fn,
                           MPI_Datarep_extent_function *extent_fn, void *state)
{
    return register_datarep(CALL(), datarep, (void (*)(void))read_fn, (void (*)(void))write_fn,
                            true, extent_fn, state);
}
