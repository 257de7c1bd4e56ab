! The special addresses of mpi_f08, which MPICH's Fortran library shares with its C library.
program f08_constants
   use mpi_f08
   implicit none
   type(MPI_Comm) :: ring
   integer :: rank, ranks, total, sources, destinations
   logical :: weighted

   call MPI_Init()
   call MPI_Comm_rank(MPI_COMM_WORLD, rank)
   call MPI_Comm_size(MPI_COMM_WORLD, ranks)

   call MPI_Dist_graph_create(MPI_COMM_WORLD, 1, [rank], [1], [mod(rank + 1, ranks)], &
                              MPI_UNWEIGHTED, MPI_INFO_NULL, .false., ring)
   call MPI_Dist_graph_neighbors_count(ring, sources, destinations, weighted)
   if (weighted .or. sources /= 1) error stop 'MPI_UNWEIGHTED'

   total = 1
   call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, ring)
   if (total /= ranks) error stop 'MPI_IN_PLACE'

   call MPI_Sendrecv_replace(total, 1, MPI_INTEGER, rank, 7, rank, 7, ring, MPI_STATUS_IGNORE)
   if (MPI_STATUS_IGNORE%MPI_TAG == 7) error stop 'MPI_STATUS_IGNORE'

   call MPI_Finalize()
   print *, 'all is right'
end program
