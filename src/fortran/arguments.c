#include "fortran/arguments.h"

#include <stdio.h>
#include <string.h>

/* The common blocks of mpif.h. gfortran aligns a block for the widest vector that it may use. */
#define COMMON_BLOCK(name) EXPORTED _Alignas(64) MPI_Fint mpi_##name##_block_
COMMON_BLOCK(bottom);
COMMON_BLOCK(in_place);
COMMON_BLOCK(buffer_automatic);
COMMON_BLOCK(unweighted);
COMMON_BLOCK(weights_empty);
COMMON_BLOCK(status_ignore)[MPI_F_STATUS_SIZE];
COMMON_BLOCK(statuses_ignore)[MPI_F_STATUS_SIZE];

/* Lets C code know Fortran's MPI_STATUS_IGNORE when it is handed one. */
__attribute__((constructor)) static void publish_ignored_statuses(void)
{
    MPI_F_STATUS_IGNORE = mpi_status_ignore_block_;
    MPI_F_STATUSES_IGNORE = mpi_statuses_ignore_block_;
}

void *buffer_to_c(void *buffer)
{
    if (buffer == &mpi_bottom_block_)
        return MPI_BOTTOM;
    if (buffer == &mpi_in_place_block_)
        return MPI_IN_PLACE;
    return buffer == &mpi_buffer_automatic_block_ ? MPI_BUFFER_AUTOMATIC : buffer;
}

MPI_Status *status_to_c(MPI_Fint *status)
{
    bool ignored = status == mpi_status_ignore_block_ || status == mpi_statuses_ignore_block_;
    return ignored ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

int *weights_to_c(int *weights)
{
    if (weights == &mpi_unweighted_block_)
        return MPI_UNWEIGHTED;
    return weights == &mpi_weights_empty_block_ ? MPI_WEIGHTS_EMPTY : weights;
}

void indexes_to_fortran(int *indexes, int count)
{
    for (int i = 0; i < count; i++)
        if (indexes[i] >= 0)
            indexes[i]++;
}

void *fortran_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory) {
        fprintf(stderr, "weir: no memory for %zu bytes of a Fortran call's arguments\n", bytes);
        PMPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return memory;
}

char *string_to_c(const char *chars, size_t length, bool trim_front, size_t room)
{
    while (length > 0 && chars[length - 1] == ' ')
        length--;
    for (; trim_front && length > 0 && *chars == ' '; chars++)
        length--;
    return memcpy(fortran_allocate(length + room + 1), chars, length);
}

void string_to_fortran(const char *string, char *chars, size_t length)
{
    size_t used = strnlen(string, length);
    memcpy(chars, string, used);
    memset(chars + used, ' ', length - used);
}
