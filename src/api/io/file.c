/* Opening, closing and deleting files, and their sizes, hints and consistency. */
#include "api/args/file.h"
#include "api/args/comm.h"
#include "api/args/object.h"
#include "api/args/output.h"
#include "check/collective.h"
#include "check/leak.h"
#include "io/manipulate.h"
#include "os/lock.h"

static const struct {
    int amode;
    enum file_mode mode;
} modes[] = {
    {MPI_MODE_RDONLY, FILE_READ_ONLY},        {MPI_MODE_WRONLY, FILE_WRITE_ONLY},
    {MPI_MODE_RDWR, FILE_READ_WRITE},         {MPI_MODE_CREATE, FILE_CREATE},
    {MPI_MODE_EXCL, FILE_EXCLUSIVE},          {MPI_MODE_DELETE_ON_CLOSE, FILE_DELETE_ON_CLOSE},
    {MPI_MODE_UNIQUE_OPEN, FILE_UNIQUE_OPEN}, {MPI_MODE_APPEND, FILE_APPEND},
    {MPI_MODE_SEQUENTIAL, FILE_SEQUENTIAL},
};

static unsigned arg_amode(struct call *call, int amode)
{
    unsigned mode = 0;
    int unknown = amode;
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        mode |= amode & modes[i].amode ? modes[i].mode : 0;
        unknown &= ~modes[i].amode;
    }
    if (unknown)
        call_fail(call, ERR_AMODE, "amode is %#x, of which %#x is no MPI_MODE_ of files",
                  (unsigned)amode, (unsigned)unknown);
    return mode;
}

int MPI_File_open(MPI_Comm handle, const char *filename, int amode, MPI_Info info, MPI_File *fh)
{
    struct call *call = CALL();
    call->scope = &file_default_scope;
    struct comm *comm = arg_intracomm(call, handle);
    if (fh)
        *fh = MPI_FILE_NULL;
    if (!call_ok(call))
        return call_finish(call);

    arg_pointer(call, filename, "filename");
    arg_pointer(call, fh, "fh");
    unsigned mode = arg_amode(call, amode);
    struct info *hints = arg_info(call, info);
    struct file *file = NULL;
    check_collective_call(comm, &(struct collective_call){.name = "file",
                                                          .digested = "the mode of a file",
                                                          .digest = (uint32_t)amode});
    call->error = file_open(comm, call->error, filename, mode, hints, &file);
    if (file)
        leak_watch(LEAK_FILE, file->scope.index);
    if (file && fh)
        *fh = file_handle(file->scope.index);
    return call_finish(call);
}

int MPI_File_close(MPI_File *fh)
{
    struct call *call = CALL();
    arg_pointer(call, fh, "fh");
    struct file *file = arg_collective_file(call, fh ? *fh : MPI_FILE_NULL, FILE_CALL_CLOSE);
    if (!file || !fh)
        return call_finish(call);

    /* An error goes to the file's own handler, so the file must outlast the call. */
    call->error = file_close(file);
    lock_acquire();
    int code = call_finish(call);
    file_free(file);
    lock_release();
    *fh = MPI_FILE_NULL;
    return code;
}

int MPI_File_delete(const char *filename, MPI_Info info)
{
    struct call *call = CALL();
    call->scope = &file_default_scope;
    arg_pointer(call, filename, "filename");
    arg_info(call, info);
    if (call_ok(call))
        call->error = file_delete(filename);
    return call_finish(call);
}

static int resize(struct call *call, MPI_File fh, MPI_Offset size, bool reserves)
{
    struct file *file = arg_collective_file(call, fh, FILE_CALL_NEEDS_QUIET);
    if (file)
        call->error = file_resize(file, size, reserves);
    return call_finish(call);
}

int MPI_File_set_size(MPI_File fh, MPI_Offset size)
{
    return resize(CALL(), fh, size, false);
}

int MPI_File_preallocate(MPI_File fh, MPI_Offset size)
{
    return resize(CALL(), fh, size, true);
}

int MPI_File_get_size(MPI_File fh, MPI_Offset *size)
{
    struct call *call = CALL();
    const struct file *file = arg_file(call, fh);
    int64_t bytes = 0;
    if (file)
        call->error = file_size(file, &bytes);
    output_set(call, OUTPUT(size), bytes);
    return call_finish(call);
}

int MPI_File_get_group(MPI_File fh, MPI_Group *group)
{
    struct call *call = CALL();
    const struct file *file = arg_file(call, fh);
    arg_pointer(call, group, "group");
    if (call_ok(call))
        *group = group_hand_out(file->comm->local, file->comm->session);
    return call_finish(call);
}

int MPI_File_get_amode(MPI_File fh, int *amode)
{
    struct call *call = CALL();
    const struct file *file = arg_file(call, fh);
    int bits = 0;
    for (size_t i = 0; file && i < COUNT_OF(modes); i++)
        bits |= file->mode & modes[i].mode ? modes[i].amode : 0;
    output_set(call, OUTPUT(amode), bits);
    return call_finish(call);
}

/* Each collective access votes on the hints, so the ranks need not agree on them here. */
int MPI_File_set_info(MPI_File fh, MPI_Info info)
{
    struct call *call = CALL();
    struct file *file = arg_collective_file(call, fh, FILE_CALL_OTHER);
    const struct info *hints = arg_info(call, info);
    if (call_ok(call))
        hints_update(&file->hints, hints, file->comm->size);
    return call_finish(call);
}

int MPI_File_get_info(MPI_File fh, MPI_Info *info_used)
{
    struct call *call = CALL();
    const struct file *file = arg_file(call, fh);
    arg_pointer(call, info_used, "info_used");
    if (call_ok(call))
        *info_used = info_hand_out(hints_report(&file->hints, file->storage.name));
    return call_finish(call);
}

int MPI_File_set_atomicity(MPI_File fh, int flag)
{
    struct call *call = CALL();
    struct file *file = arg_collective_file(call, fh, FILE_CALL_OTHER);
    if (file)
        call->error = file_set_atomic(file, flag != 0);
    return call_finish(call);
}

int MPI_File_get_atomicity(MPI_File fh, int *flag)
{
    struct call *call = CALL();
    const struct file *file = arg_file(call, fh);
    output_set(call, OUTPUT(flag), file && file->is_atomic);
    return call_finish(call);
}

int MPI_File_sync(MPI_File fh)
{
    struct call *call = CALL();
    struct file *file = arg_collective_file(call, fh, FILE_CALL_SYNC);
    if (file)
        call->error = file_sync(file);
    return call_finish(call);
}
