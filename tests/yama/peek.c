/* usage: peek ranks|stay|spawn, or peek PID ADDRESS
 *
 * As a job, each rank reads a word of the next rank's memory, and rank 0 says how many could. With
 * "stay", it also says where its own word is, and the job deadlocks. With "spawn", it first trades
 * a long message with a job that it starts. Given a process, this reads its word from outside. */
#define _GNU_SOURCE 1
#include <mpi.h>

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { COUNT = 1 << 20 };

static int numbers[COUNT];

static int can_read(long pid, long address)
{
    int word;
    struct iovec here = {&word, sizeof word}, there = {(void *)(uintptr_t)address, sizeof word};
    return process_vm_readv((pid_t)pid, &here, 1, &there, 1, 0) == sizeof word;
}

static void trade(MPI_Comm other, int given, int expected)
{
    numbers[COUNT - 1] = given;
    MPI_Sendrecv_replace(numbers, COUNT, MPI_INT, 0, 0, 0, 0, other, MPI_STATUS_IGNORE);
    assert(numbers[COUNT - 1] == expected);
    MPI_Comm_disconnect(&other);
}

int main(int count, char **words)
{
    if (count == 3)
        return puts(can_read(strtol(words[1], NULL, 0), strtol(words[2], NULL, 0)) ? "open"
                                                                                   : "closed") < 0;
    int rank, size, readers;
    MPI_Comm other;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        trade(other, 2, 1);
        return MPI_Finalize();
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0 && strcmp(words[1], "spawn") == 0) {
        MPI_Comm_spawn(words[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other,
                       MPI_ERRCODES_IGNORE);
        trade(other, 1, 2);
    }

    long own[] = {getpid(), (long)numbers}, next[2];
    MPI_Sendrecv(own, 2, MPI_LONG, (rank + size - 1) % size, 0, next, 2, MPI_LONG,
                 (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int has_read = can_read(next[0], next[1]);
    MPI_Allreduce(&has_read, &readers, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d of %d read their neighbour\n", readers, size);
    if (rank == 0 && strcmp(words[1], "stay") == 0)
        printf("at %ld %ld\n", own[0], own[1]);
    if (strcmp(words[1], "stay") == 0)
        MPI_Recv(NULL, 0, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
