/* Handles that are left behind, or used too long. */
#include "scenario.h"

static int value, other;

SCENARIO(overwritten_request, 1, "error request-leak", "unsanitized")
{
    MPI_Request request;
    MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, &request); /* here */
    MPI_Irecv(&other, 1, MPI_INT, 0, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

SCENARIO(collective_not_completed, 2, "error request-leak", "unsanitized")
{
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request); /* here */
    MPI_Barrier(WORLD);
}

SCENARIO(collective_freed, 1, "error freed-collective")
{
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request); /* here */
    MPI_Request_free(&request);
}

SCENARIO(both_freed, 1, "note freed-receive")
{
    MPI_Request request;
    value = 3;
    MPI_Irecv(&other, 1, MPI_INT, 0, 0, WORLD, &request); /* here */
    MPI_Request_free(&request);
    MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, 1, NULL, 0, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
    EXPECT(other == 3);
}

SCENARIO(probed_and_forgotten, 1, "error unreceived-message")
{
    MPI_Request request;
    MPI_Message message;
    MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    MPI_Mprobe(0, 0, WORLD, &message, MPI_STATUS_IGNORE); /* here */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void combine(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
}

SCENARIO(one_of_each, 2, "note handle-leak", "note handle-leak", "note handle-leak",
         "note handle-leak", "note handle-leak", "note handle-leak", "note handle-leak",
         "unsanitized")
{
    MPI_Comm comm;
    MPI_Group group;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Info info;
    MPI_Win window;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);                               /* here */
    MPI_Comm_group(WORLD, &group);                            /* here */
    MPI_Type_contiguous(2, MPI_INT, &type);                   /* here */
    MPI_Op_create(combine, 1, &op);                           /* here */
    MPI_Info_create(&info);                                   /* here */
    MPI_Win_create(&value, 4, 4, info, WORLD, &window);       /* here */
    MPI_Recv_init(&other, 1, MPI_INT, 0, 0, WORLD, &request); /* here */
}

SCENARIO(file_left_open, 1, "error file-leak")
{
    MPI_File file;
    MPI_File_open(WORLD, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
}

SCENARIO(copy_of_a_freed_handle, 1, "status 1", "/freed/")
{
    MPI_Comm comm, copy;
    MPI_Comm_dup(WORLD, &comm);
    copy = comm;
    MPI_Comm_free(&comm);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Barrier(copy);
}

SCENARIO(error_returned, 1, "note failed-call", "/dest is 5/")
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPI_Send(&value, 1, MPI_INT, 5, 0, WORLD) != MPI_SUCCESS); /* here */
}

SCENARIO(never_started, 1, "note unstarted-request")
{
    MPI_Request request;
    MPI_Recv_init(&other, 1, MPI_INT, 0, 0, WORLD, &request); /* here */
    MPI_Wait(&request, MPI_STATUS_IGNORE);                    /* here */
    MPI_Request_free(&request);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type */
static void ignore_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
}

SCENARIO(keys_and_handlers, 1, "note handle-leak", "note handle-leak")
{
    int key;
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(ignore_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_create_errhandler(ignore_error, &handler);                                 /* here */
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL); /* here */
}
