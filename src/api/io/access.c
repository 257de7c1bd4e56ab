/* Reading and writing files: three ways to say where, alone or together, in three ways to finish.
 */
#include "io/access.h"
#include "api/args/file.h"
#include "api/args/request.h"
#include "api/args/type.h"
#include "check/file.h"

/* What sets one call apart from the others. */
enum access_form {
    READ = 0,
    WRITE = 1 << 0,
    ALL = 1 << 1,
    AT = 1 << 2,
    SHARED = 1 << 3,
    ORDERED = SHARED | ALL,
};

struct file_arguments {
    enum access_form form;
    MPI_File fh;
    MPI_Offset offset;
    const void *buf;
    MPI_Count count;
    MPI_Datatype datatype;
};

#define ARGUMENTS(form, offset) (&(struct file_arguments){form, fh, offset, buf, count, datatype})

/* Returns how many bytes moved, if it blocks. */
static size_t perform(struct call *call, struct file *file, const struct file_arguments *given,
                      struct request **request)
{
    struct datatype *type = arg_datatype(call, given->datatype);
    struct io_access access = {
        .positioning = given->form & AT       ? AT_OFFSET
                       : given->form & SHARED ? AT_SHARED_POINTER
                                              : AT_POINTER,
        .is_collective = given->form & ALL,
        .offset = given->offset,
        .transfer = {.direction = given->form & WRITE ? IO_WRITE : IO_READ,
                     .array = given->buf,
                     .type = type,
                     .data = arg_typed_buffer(call, given->buf, given->count, type)},
    };
    if (file)
        call->error = (call_is_checked(call) ? check_file_access : file_access)(file, call->error,
                                                                                &access, request);
    return access.transfer.data_done;
}

/* A null status is taken for MPI_STATUS_IGNORE, as MPICH's file calls take it. */
static void report(MPI_Status *status, size_t bytes)
{
    if (status)
        status_from_bytes(status, bytes);
}

static int blocking(struct call *call, const struct file_arguments *given, MPI_Status *status)
{
    report(status, perform(call, arg_file(call, given->fh), given, NULL));
    return call_finish(call);
}

static int nonblocking(struct call *call, const struct file_arguments *given, MPI_Request *handle)
{
    struct file *file = arg_file(call, given->fh);
    arg_pointer(call, handle, "request");
    struct request *request = NULL;
    perform(call, file, given, &request);
    if (handle)
        *handle = request ? request_hand_out(request) : MPI_REQUEST_NULL;
    return call_finish(call);
}

/* A split collective is a nonblocking one whose request stays with the file. */
static int begin(struct call *call, const struct file_arguments *given)
{
    struct file *file = arg_file(call, given->fh);
    if (file && file->split.request)
        call_fail(call, ERR_IO,
                  "%s has not been ended; a file allows one split collective at a time",
                  file->split.begun_by);
    struct request *request = NULL;
    perform(call, file, given, &request);
    if (request)
        file->split = (struct split_collective){request, call->name, given->form};
    return call_finish(call);
}

static int end(struct call *call, enum access_form form, MPI_File fh, const void *buf,
               MPI_Status *status)
{
    (void)buf; /* only there to tell a Fortran compiler that it may have changed */
    struct file *file = arg_file(call, fh);
    if (file && !file->split.request) {
        call_fail(call, ERR_IO, "no split collective has begun on the file");
    } else if (file && file->split.form != form) {
        call_fail(call, ERR_IO, "this does not end %s, which is what began", file->split.begun_by);
    } else if (file) {
        struct request *request = file->split.request;
        struct outcome outcome;
        file->split.request = NULL;
        call->error = request_finish(request, &outcome);
        report(status, outcome.bytes);
    }
    return call_finish(call);
}

int MPI_File_read_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                     MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | AT, offset), status);
}

int MPI_File_read_at_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                       MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | AT, offset), status);
}

int MPI_File_iread_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                      MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ | AT, offset), request);
}

int MPI_File_iread_at_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                        MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ | AT, offset), request);
}

int MPI_File_write_at(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                      MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | AT, offset), status);
}

int MPI_File_write_at_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                        MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | AT, offset), status);
}

int MPI_File_iwrite_at(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                       MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE | AT, offset), request);
}

int MPI_File_iwrite_at_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                         MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE | AT, offset), request);
}

int MPI_File_read_at_all(MPI_File fh, MPI_Offset offset, void *buf, int count,
                         MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | AT | ALL, offset), status);
}

int MPI_File_read_at_all_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                           MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | AT | ALL, offset), status);
}

int MPI_File_iread_at_all(MPI_File fh, MPI_Offset offset, void *buf, int count,
                          MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ | AT | ALL, offset), request);
}

int MPI_File_iread_at_all_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                            MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ | AT | ALL, offset), request);
}

int MPI_File_read_at_all_begin(MPI_File fh, MPI_Offset offset, void *buf, int count,
                               MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(READ | AT | ALL, offset));
}

int MPI_File_read_at_all_begin_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                                 MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(READ | AT | ALL, offset));
}

int MPI_File_read_at_all_end(MPI_File fh, void *buf, MPI_Status *status)
{
    return end(CALL(), READ | AT | ALL, fh, buf, status);
}

int MPI_File_write_at_all(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                          MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | AT | ALL, offset), status);
}

int MPI_File_write_at_all_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                            MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | AT | ALL, offset), status);
}

int MPI_File_iwrite_at_all(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                           MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE | AT | ALL, offset), request);
}

int MPI_File_iwrite_at_all_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                             MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE | AT | ALL, offset), request);
}

int MPI_File_write_at_all_begin(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                                MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(WRITE | AT | ALL, offset));
}

int MPI_File_write_at_all_begin_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                                  MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(WRITE | AT | ALL, offset));
}

int MPI_File_write_at_all_end(MPI_File fh, const void *buf, MPI_Status *status)
{
    return end(CALL(), WRITE | AT | ALL, fh, buf, status);
}

int MPI_File_read(MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ, 0), status);
}

int MPI_File_read_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ, 0), status);
}

int MPI_File_iread(MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ, 0), request);
}

int MPI_File_iread_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ, 0), request);
}

int MPI_File_write(MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                   MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE, 0), status);
}

int MPI_File_write_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE, 0), status);
}

int MPI_File_iwrite(MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                    MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE, 0), request);
}

int MPI_File_iwrite_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE, 0), request);
}

int MPI_File_read_all(MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | ALL, 0), status);
}

int MPI_File_read_all_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | ALL, 0), status);
}

int MPI_File_iread_all(MPI_File fh, void *buf, int count, MPI_Datatype datatype,
                       MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ | ALL, 0), request);
}

int MPI_File_iread_all_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ | ALL, 0), request);
}

int MPI_File_read_all_begin(MPI_File fh, void *buf, int count, MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(READ | ALL, 0));
}

int MPI_File_read_all_begin_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(READ | ALL, 0));
}

int MPI_File_read_all_end(MPI_File fh, void *buf, MPI_Status *status)
{
    return end(CALL(), READ | ALL, fh, buf, status);
}

int MPI_File_write_all(MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                       MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | ALL, 0), status);
}

int MPI_File_write_all_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | ALL, 0), status);
}

int MPI_File_iwrite_all(MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                        MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE | ALL, 0), request);
}

int MPI_File_iwrite_all_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE | ALL, 0), request);
}

int MPI_File_write_all_begin(MPI_File fh, const void *buf, int count, MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(WRITE | ALL, 0));
}

int MPI_File_write_all_begin_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(WRITE | ALL, 0));
}

int MPI_File_write_all_end(MPI_File fh, const void *buf, MPI_Status *status)
{
    return end(CALL(), WRITE | ALL, fh, buf, status);
}

int MPI_File_read_shared(MPI_File fh, void *buf, int count, MPI_Datatype datatype,
                         MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | SHARED, 0), status);
}

int MPI_File_read_shared_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                           MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | SHARED, 0), status);
}

int MPI_File_iread_shared(MPI_File fh, void *buf, int count, MPI_Datatype datatype,
                          MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ | SHARED, 0), request);
}

int MPI_File_iread_shared_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                            MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(READ | SHARED, 0), request);
}

int MPI_File_write_shared(MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                          MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | SHARED, 0), status);
}

int MPI_File_write_shared_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                            MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | SHARED, 0), status);
}

int MPI_File_iwrite_shared(MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                           MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE | SHARED, 0), request);
}

int MPI_File_iwrite_shared_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                             MPI_Request *request)
{
    return nonblocking(CALL(), ARGUMENTS(WRITE | SHARED, 0), request);
}

int MPI_File_read_ordered(MPI_File fh, void *buf, int count, MPI_Datatype datatype,
                          MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | ORDERED, 0), status);
}

int MPI_File_read_ordered_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                            MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(READ | ORDERED, 0), status);
}

int MPI_File_read_ordered_begin(MPI_File fh, void *buf, int count, MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(READ | ORDERED, 0));
}

int MPI_File_read_ordered_begin_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(READ | ORDERED, 0));
}

int MPI_File_read_ordered_end(MPI_File fh, void *buf, MPI_Status *status)
{
    return end(CALL(), READ | ORDERED, fh, buf, status);
}

int MPI_File_write_ordered(MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                           MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | ORDERED, 0), status);
}

int MPI_File_write_ordered_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                             MPI_Status *status)
{
    return blocking(CALL(), ARGUMENTS(WRITE | ORDERED, 0), status);
}

int MPI_File_write_ordered_begin(MPI_File fh, const void *buf, int count, MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(WRITE | ORDERED, 0));
}

int MPI_File_write_ordered_begin_c(MPI_File fh, const void *buf, MPI_Count count,
                                   MPI_Datatype datatype)
{
    return begin(CALL(), ARGUMENTS(WRITE | ORDERED, 0));
}

int MPI_File_write_ordered_end(MPI_File fh, const void *buf, MPI_Status *status)
{
    return end(CALL(), WRITE | ORDERED, fh, buf, status);
}
