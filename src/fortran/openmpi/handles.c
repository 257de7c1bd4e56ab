#include "fortran/openmpi/handles.h"

#include "fortran/arguments.h"

#define ARRAY_TO_C(kind, type)                                                                     \
    type *kind##_array_to_c(const MPI_Fint *handles, int count)                                    \
    {                                                                                              \
        void **array = fortran_allocate((count > 0 ? (size_t)count : 1) * sizeof(void *));         \
        for (int i = 0; i < count; i++)                                                            \
            array[i] = PMPI_##kind##_f2c(handles[i]);                                              \
        return (void *)array;                                                                      \
    }
#define ARRAY_TO_FORTRAN(kind, type)                                                               \
    void kind##_array_to_fortran(const type *array, MPI_Fint *handles, int count)                  \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            handle_store(&handles[i], PMPI_##kind##_c2f(array[i]));                                \
    }

ARRAY_TO_C(Type, MPI_Datatype)
ARRAY_TO_C(Info, MPI_Info)
ARRAY_TO_C(Request, MPI_Request)
ARRAY_TO_FORTRAN(Type, MPI_Datatype)
ARRAY_TO_FORTRAN(Request, MPI_Request)

int peer_count(MPI_Fint comm)
{
    MPI_Comm handle = PMPI_Comm_f2c(comm);
    int is_inter = false, count = 0;
    if (PMPI_Comm_test_inter(handle, &is_inter) == MPI_SUCCESS)
        (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle, &count);
    return count;
}

int neighbor_count(MPI_Fint comm, int is_sending)
{
    MPI_Comm handle = PMPI_Comm_f2c(comm);
    int topology = MPI_UNDEFINED, count = 0, out_count = 0, rank, weighted;
    PMPI_Topo_test(handle, &topology);
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(handle, &count);
        return 2 * count;
    }
    if (topology == MPI_GRAPH) {
        PMPI_Comm_rank(handle, &rank);
        PMPI_Graph_neighbors_count(handle, rank, &count);
        return count;
    }
    if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors_count(handle, &count, &out_count, &weighted);
    return is_sending ? out_count : count;
}
