/* A strided write takes few system calls, and never undoes what others write to its gaps.
 * ranks: 2 4 */
#include "intercept.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

enum { COUNT = 1000, SHARED_MODE = MPI_MODE_RDWR | MPI_MODE_CREATE };

static int values[COUNT];

static int value_at(int index)
{
    return index + 1;
}

/* This rank sees every `step`th int from `first` on. */
static void view_every(MPI_File file, int first, int step)
{
    MPI_Datatype turn;
    MPI_Type_create_resized(MPI_INT, 0, step * (MPI_Aint)sizeof(int), &turn);
    scratch_view(file, first * (MPI_Offset)sizeof(int), MPI_INT, turn, "native");
    for (int i = 0; i < COUNT; i++)
        values[i] = value_at(first + i * step);
}

static MPI_File open_alone(const char *name, int mode)
{
    MPI_File file;
    OK(MPI_File_open(MPI_COMM_SELF, name, mode, MPI_INFO_NULL, &file));
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

/* Collective. Of each `step` ints, the first `written` must have their values, and the rest 0. */
static void check_and_delete(int step, int written)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0) {
        FILE *stream = fopen("data", "r");
        CHECK(stream);
        int index = 0;
        for (int value; fread(&value, sizeof value, 1, stream) == 1; index++)
            CHECK_EQUAL(value, index % step < written ? value_at(index) : 0);
        CHECK_EQUAL(index, (COUNT - 1) * step + written);
        CHECK(fclose(stream) == 0 && unlink("data") == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void write_interleaved(int mode, const char *sieving)
{
    MPI_File file = scratch_open(mode | MPI_MODE_CREATE);
    scratch_hint(file, "romio_ds_write", sieving);
    view_every(file, test_rank, test_size + 1);
    intercept_afresh(NULL);
    MPI_File_write(file, values, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void close_pieces_share_a_system_call_unless_a_hint_forbids_it(void)
{
    write_interleaved(MPI_MODE_WRONLY, "automatic");
    CHECK_EQUAL(intercepted.writes, 1);
    check_and_delete(test_size + 1, test_size);

    write_interleaved(MPI_MODE_RDWR, "disable");
    CHECK_EQUAL(intercepted.writes, COUNT);
    CHECK_EQUAL(intercepted.reads, 0);
    check_and_delete(test_size + 1, test_size);
}

/* The race. Rank 0 has read its gaps, and dawdles while the last rank tries to write to them. */

static void dawdle(void)
{
    intercepted.after_call = NULL;
    CHECK(close(creat("gaps were read", 0600)) == 0);
    for (int i = 0; i < 30 && access("gaps were written", F_OK) != 0; i++)
        usleep(1000);
}

enum neighbour {
    CONTIGUOUS,
    WRITE_ONLY,
    AT_SHARED_POINTER,
    STRIDED,
    PIECE_BY_PIECE,
    IN_THE_BACKGROUND,
    ATOMIC,
    AS_ON_NFS,
    PAST_ITS_OWN_LOCK,
    NEIGHBOUR_COUNT,
};

static void write_as(enum neighbour neighbour, MPI_File file, int count)
{
    MPI_Request request;
    if (neighbour == CONTIGUOUS || neighbour == WRITE_ONLY) {
        for (int i = 0; i < count; i++)
            MPI_File_write_at(file, i, &values[i], 1, MPI_INT, MPI_STATUS_IGNORE);
    } else if (neighbour == AT_SHARED_POINTER) {
        MPI_File_write_shared(file, values, count, MPI_INT, MPI_STATUS_IGNORE);
    } else if (neighbour == IN_THE_BACKGROUND) {
        MPI_File_iwrite(file, values, count, MPI_INT, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_File_write(file, values, count, MPI_INT, MPI_STATUS_IGNORE);
    }
}

static int lock_from(off_t start, off_t bytes)
{
    int descriptor = open("data", O_RDWR | O_CREAT, 0600);
    struct flock range = {.l_type = F_WRLCK, .l_start = start, .l_len = bytes};
    CHECK(fcntl(descriptor, F_SETLK, &range) == 0);
    return descriptor;
}

static void await_the_reading(void)
{
    while (access("gaps were read", F_OK) != 0)
        usleep(200);
}

static void end_race(int step, int written)
{
    check_and_delete(step, written);
    CHECK(test_rank != 0 || (unlink("gaps were read") == 0 && unlink("gaps were written") == 0));
}

static void race(enum neighbour neighbour)
{
    enum { STEP = 40 }; /* makes the access long enough to go on in the background */
    bool is_neighbour = test_rank == test_size - 1;
    MPI_File file =
        open_alone(is_neighbour && neighbour == AS_ON_NFS ? "nfs:data" : "data",
                   neighbour == WRITE_ONLY ? MPI_MODE_WRONLY | MPI_MODE_CREATE : SHARED_MODE);
    view_every(file, !is_neighbour, STEP);
    bool locks = is_neighbour && neighbour == PAST_ITS_OWN_LOCK;
    int locked = locks ? lock_from(0, 1) : -1;
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0) {
        intercept_afresh(dawdle);
        MPI_File_write(file, values, COUNT, MPI_INT, MPI_STATUS_IGNORE);
        CHECK_EQUAL(intercepted.reads, 1);
    } else if (is_neighbour) {
        MPI_File_set_atomicity(file, neighbour == ATOMIC);
        scratch_hint(file, "romio_ds_write", neighbour == PIECE_BY_PIECE ? "disable" : "automatic");
        await_the_reading();
        write_as(neighbour, file, COUNT);
        CHECK(close(creat("gaps were written", 0600)) == 0);
    }
    CHECK(!locks || close(locked) == 0);
    MPI_File_close(&file);
    end_race(STEP, 2);
}

static void no_kind_of_independent_write_is_undone(void)
{
    for (enum neighbour neighbour = 0; neighbour < NEIGHBOUR_COUNT; neighbour++)
        race(neighbour);
}

/* The other ranks write collectively, and their aggregator leaves gaps too. Either side dawdles. */
static void race_with_two_phase(bool aggregator_dawdles)
{
    int step = test_size + 1;
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank > 0, 0, &comm);
    MPI_File file;
    OK(MPI_File_open(comm, "data", SHARED_MODE, MPI_INFO_NULL, &file));
    scratch_hint(file, "romio_cb_write", "enable");
    scratch_hint(file, "cb_nodes", "1");
    view_every(file, test_rank, step);
    int dawdler = aggregator_dawdles ? 1 : 0;
    intercept_afresh(test_rank == dawdler ? dawdle : NULL);
    if (test_rank == 1 - dawdler)
        await_the_reading();
    OK(MPI_File_write_all(file, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    if (test_rank == 1 - dawdler)
        CHECK(close(creat("gaps were written", 0600)) == 0);
    CHECK_EQUAL(intercepted.writes, test_rank < 2);
    OK(MPI_File_close(&file));
    MPI_Comm_free(&comm);
    end_race(step, test_size);
}

static void a_two_phase_write_neither_undoes_nor_is_undone(void)
{
    race_with_two_phase(false);
    race_with_two_phase(true);
}

static void the_programs_own_locks_stop_no_write(void)
{
    const off_t lengths[] = {0, 100}; /* the first goes to the end of the file */
    for (int i = 0; i < LENGTH(lengths); i++) {
        int locked = test_rank == 0 ? lock_from(50, lengths[i]) : -1;
        write_interleaved(MPI_MODE_RDWR, "automatic");
        CHECK(test_rank != 0 || close(locked) == 0);
        check_and_delete(test_size + 1, test_size);
    }
}

/* For the rest of the process. An emulator has no filters. */
static bool withdraw_locks(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, F_OFD_GETLK, 0, 2),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, F_OFD_SETLKW, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {LENGTH(steps), steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    bool is_filtered = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
    CHECK(is_filtered || errno == EINVAL);
    return is_filtered;
}

static void all_write_piece_by_piece_if_one_rank_has_no_locks(void)
{
    int has_none = test_rank == 1 && withdraw_locks();
    MPI_Bcast(&has_none, 1, MPI_INT, 1, MPI_COMM_WORLD);
    write_interleaved(MPI_MODE_RDWR, "enable");
    CHECK_EQUAL(intercepted.writes, has_none ? COUNT : 1);
    check_and_delete(test_size + 1, test_size);
}

int main(int argc, char **argv)
{
    scratch_start(&argc, &argv, MPI_THREAD_SINGLE);
    RUN(close_pieces_share_a_system_call_unless_a_hint_forbids_it);
    RUN(no_kind_of_independent_write_is_undone);
    RUN(a_two_phase_write_neither_undoes_nor_is_undone);
    RUN(the_programs_own_locks_stop_no_write);
    RUN(all_write_piece_by_piece_if_one_rank_has_no_locks);
    return scratch_finish();
}
