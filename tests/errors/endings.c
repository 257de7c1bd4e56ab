/* Ends in the way that its argument names. Rank 0 waits for ever where it can. */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* As a thread does while it waits for input. */
static void *keep_input_locked(void *unused)
{
    flockfile(stdin);
    return unused;
}

static void abort_after_logging(bool input_is_locked)
{
    pthread_t reader;
    if (input_is_locked && pthread_create(&reader, NULL, keep_input_locked, NULL) == 0)
        pthread_join(reader, NULL);
    FILE *log = fopen("log", "w");
    if (log && fputs("the last words", log) != EOF)
        MPI_Abort(MPI_COMM_WORLD, 42);
}

static void fail(const char *ending)
{
    printf("said before the end");
    if (strcmp(ending, "bad_rank") == 0)
        MPI_Send(NULL, 0, MPI_INT, 7, 0, MPI_COMM_WORLD);
    if (strcmp(ending, "chosen_fatal") == 0) {
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_size(MPI_COMM_SELF, NULL);
    }
    if (strcmp(ending, "abort") == 0)
        MPI_Abort(MPI_COMM_SELF, 42);
    if (strncmp(ending, "logged", strlen("logged")) == 0)
        abort_after_logging(strcmp(ending, "logged_while_reading") == 0);
    if (strcmp(ending, "abort_256") == 0)
        MPI_Abort(MPI_COMM_WORLD, 256);
    if (strcmp(ending, "own_error") == 0) {
        int class;
        MPI_Add_error_class(&class);
        MPI_Add_error_string(class, "the mesh is \033[2Jinside out");
        MPI_Comm_call_errhandler(MPI_COMM_WORLD, class);
    }
}

int main(int argc, char **argv)
{
    const char *ending = argv[1];
    if (strcmp(ending, "too_early") == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        fail(ending);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();

    if (strcmp(ending, "too_late") == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    return 0;
}
