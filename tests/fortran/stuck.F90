! A deadlock for test_hangs.sh, which finds the lines to expect by their comments.
subroutine exchange(rank)
#ifdef WITH_MODULE
   use mpi
   implicit none
#else
   implicit none
   include 'mpif.h'
#endif
   integer :: rank, value, request, ierror

   if (rank == 0) then
      call MPI_Recv(value, 1, MPI_INTEGER, 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror) ! rank 0
   else
      call MPI_Irecv(value, 1, MPI_INTEGER, 0, 8, MPI_COMM_WORLD, request, ierror)
      call MPI_Wait(request, MPI_STATUS_IGNORE, ierror) ! rank 1
   end if
   print *, 'received', value
end subroutine

program stuck
   implicit none
   include 'mpif.h'
   integer :: rank, ierror

   call MPI_Init(ierror)
   call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
   call exchange(rank)
   call MPI_Finalize(ierror)
end program
