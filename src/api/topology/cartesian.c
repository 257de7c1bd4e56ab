/* Cartesian topologies. */
#include "api/args/topology.h"
#include "api/args/value.h"
#include "comm/construct.h"
#include "comm/dims.h"

#include <limits.h>

static void arg_extents(struct call *call, int ndims, const int *dims, int least)
{
    if (ndims < 0)
        call_fail(call, ERR_DIMS, "ndims is %d; it must not be negative", ndims);
    arg_list(call, ndims, "ndims", dims, "dims");
    for (int i = 0; i < ndims && call_ok(call); i++)
        if (dims[i] < least)
            call_fail(call, ERR_DIMS, "dims[%d] is %d; it must be at least %d", i, dims[i], least);
}

/* Leaves out zeros, and stops growing once it has passed every int. */
static int64_t product_of(int count, const int *extents)
{
    int64_t product = 1;
    for (int i = 0; i < count && product <= INT_MAX; i++)
        product *= MAX(extents[i], 1);
    return product;
}

int MPI_Dims_create(int nnodes, int ndims, int dims[])
{
    struct call *call = CALL();
    if (nnodes < 1)
        call_fail(call, ERR_DIMS, "nnodes is %d; it must be at least 1", nnodes);
    arg_extents(call, ndims, dims, 0);
    if (!call_ok(call))
        return call_finish(call);

    int64_t fixed = product_of(ndims, dims);
    int open_count = 0;
    for (int i = 0; i < ndims; i++)
        open_count += dims[i] == 0;
    if (open_count > 0 ? nnodes % fixed != 0 : nnodes != fixed) {
        call_fail(call, ERR_DIMS, "the dimensions that are set make %lld, which cannot grow to %d",
                  (long long)fixed, nnodes);
    } else if (open_count > 0) {
        int *factors = memory_zeroed((size_t)open_count, sizeof *factors);
        dims_factorize((int)(nnodes / fixed), open_count, factors);
        for (int i = 0, used = 0; i < ndims; i++)
            if (dims[i] == 0)
                dims[i] = factors[used++];
        free(factors);
    }
    return call_finish(call);
}

/* Gives the number of places in the grid. */
static int arg_grid(struct call *call, const struct comm *comm, const struct grid *grid)
{
    arg_extents(call, grid->dimension_count, grid->extents, 1);
    arg_list(call, grid->dimension_count, "ndims", grid->periodic, "periods");
    int64_t size = call_ok(call) ? product_of(grid->dimension_count, grid->extents) : 0;
    if (size > comm->size)
        call_fail(call, ERR_ARG,
                  "the grid has %s%lld places, but the communicator only %d processes",
                  size > INT_MAX ? "at least " : "", (long long)size, comm->size);
    return call_ok(call) ? (int)size : 0;
}

int MPI_Cart_create(MPI_Comm comm_old, int ndims, const int dims[], const int periods[],
                    int reorder, MPI_Comm *comm_cart)
{
    (void)reorder;
    struct call *call = CALL();
    struct comm *parent = arg_intracomm(call, comm_old), *child = NULL;
    struct grid grid = {ndims, dims, periods};
    int size = arg_grid(call, parent, &grid);
    arg_new_comm(call, comm_cart);
    if (call_is_checked(call) && call_ok(call))
        check_collective_call(
            parent,
            &(struct collective_call){
                __func__, .digested = "the dimensions or the periods of a grid",
                .digest = digest_add(digest_add(0, dims, ndims, false), periods, ndims, true)});
    if (call_ok(call)) {
        struct topology *topology =
            parent->rank < size ? topology_create_cartesian(&grid, parent->rank) : NULL;
        call->error = comm_create_with_topology(parent, size, topology, &child);
    }
    return comm_hand_out(call, child, comm_cart);
}

int MPI_Cart_map(MPI_Comm handle, int ndims, const int dims[], const int periods[], int *newrank)
{
    struct call *call = CALL();
    struct comm *comm = arg_intracomm(call, handle);
    int size = arg_grid(call, comm, &(struct grid){ndims, dims, periods});
    return integer_hand_out(call, rank_among_first(comm, size), newrank, "newrank");
}

static const struct grid *arg_cartesian(struct call *call, const struct comm *comm)
{
    return &arg_topology(call, comm, TOPOLOGY_CARTESIAN)->grid;
}

int MPI_Cart_sub(MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm)
{
    struct call *call = CALL();
    struct comm *parent = arg_comm(call, comm), *child = NULL;
    const struct grid *grid = arg_cartesian(call, parent);
    arg_list(call, grid->dimension_count, "ndims", remain_dims, "remain_dims");
    arg_new_comm(call, newcomm);
    if (call_is_checked(call) && call_ok(call))
        check_collective_call(
            parent, &(struct collective_call){
                        __func__, .digested = "the dimensions that remain",
                        .digest = digest_add(0, remain_dims, grid->dimension_count, true)});
    if (call_ok(call))
        call->error = comm_cartesian_sub(parent, remain_dims, &child);
    return comm_hand_out(call, child, newcomm);
}

int MPI_Cartdim_get(MPI_Comm comm, int *ndims)
{
    struct call *call = CALL();
    const struct grid *grid = arg_cartesian(call, arg_comm(call, comm));
    return integer_hand_out(call, grid->dimension_count, ndims, "ndims");
}

static void give_coordinates(struct call *call, const struct grid *grid, int rank, int maxdims,
                             int *coords)
{
    if (maxdims < grid->dimension_count)
        call_fail(call, ERR_ARG, "maxdims is %d, but the grid has %d dimensions", maxdims,
                  grid->dimension_count);
    arg_list(call, grid->dimension_count, "ndims", coords, "coords");
    if (call_ok(call))
        grid_coordinates(grid, rank, coords);
}

int MPI_Cart_get(MPI_Comm handle, int maxdims, int dims[], int periods[], int coords[])
{
    struct call *call = CALL();
    struct comm *comm = arg_comm(call, handle);
    const struct grid *grid = arg_cartesian(call, comm);
    give_coordinates(call, grid, comm->rank, maxdims, coords);
    list_hand_out(call, grid->extents, grid->dimension_count, dims, maxdims, "dims");
    list_hand_out(call, grid->periodic, grid->dimension_count, periods, maxdims, "periods");
    return call_finish(call);
}

int MPI_Cart_coords(MPI_Comm handle, int rank, int maxdims, int coords[])
{
    struct call *call = CALL();
    struct comm *comm = arg_comm(call, handle);
    const struct grid *grid = arg_cartesian(call, comm);
    arg_rank(call, rank, comm->size, "rank");
    give_coordinates(call, grid, rank, maxdims, coords);
    return call_finish(call);
}

int MPI_Cart_rank(MPI_Comm comm, const int coords[], int *rank)
{
    struct call *call = CALL();
    const struct grid *grid = arg_cartesian(call, arg_comm(call, comm));
    arg_list(call, grid->dimension_count, "ndims", coords, "coords");
    int found = 0;
    for (int i = 0; i < grid->dimension_count && call_ok(call); i++) {
        found = grid_shift(grid, found, i, coords[i]);
        if (found == RANK_NONE)
            call_fail(call, ERR_ARG,
                      "coords[%d] is %d, but that dimension is 0 to %d and not periodic", i,
                      coords[i], grid->extents[i] - 1);
    }
    return integer_hand_out(call, found, rank, "rank");
}

int MPI_Cart_shift(MPI_Comm handle, int direction, int disp, int *rank_source, int *rank_dest)
{
    struct call *call = CALL();
    struct comm *comm = arg_comm(call, handle);
    const struct grid *grid = arg_cartesian(call, comm);
    if (direction < 0 || direction >= grid->dimension_count)
        call_fail(call, ERR_ARG, "direction is %d, but the grid has %d dimensions", direction,
                  grid->dimension_count);
    arg_pointer(call, rank_source, "rank_source");
    arg_pointer(call, rank_dest, "rank_dest");
    if (call_ok(call)) {
        *rank_source = rank_to_abi(grid_shift(grid, comm->rank, direction, -(int64_t)disp));
        *rank_dest = rank_to_abi(grid_shift(grid, comm->rank, direction, disp));
    }
    return call_finish(call);
}
