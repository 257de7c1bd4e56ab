! Array sections as the buffers of mpi_f08, on 2 ranks. Fortran's own assignment says what is right.
program f08_sections
   use mpi_f08
   implicit none
   type(MPI_Comm), parameter :: world = MPI_COMM_WORLD
   integer, asynchronous :: mine(7, 6, 5), got(7, 6, 5)
   integer :: theirs(7, 6, 5), wanted(7, 6, 5), rank, other, i

   call MPI_Init()
   if (.not. (MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING)) error stop 'constants'
   call MPI_Comm_rank(world, rank)
   other = 1 - rank
   mine = reshape([(1000 * rank + i, i=1, size(mine))], shape(mine))
   theirs = mine + 1000 * (other - rank)
   got = -1
   wanted = -1

   call every_count()
   call straddling_items()
   call persistent_messages()
   call partitions()
   call collectives()
   call persistent_collective()
   call temporaries_and_pointers()
#if __GNUC__ >= 12
   call components()
#endif
   call one_sided()
   call files()
   call mistakes()
   call MPI_Finalize()
   if (rank == 0) print *, 'all is right'
contains
   subroutine check(what)
      character(*), intent(in) :: what
      if (any(got /= wanted)) then
         print *, 'wrong elements: ', what
         error stop
      end if
      got = -1
      wanted = -1
   end subroutine

   subroutine every_count()
      type(MPI_Request) :: requests(2)
      type(MPI_Status) :: statuses(2)
      integer :: sent(36), flat(36), count, counted
      sent = reshape(theirs(7:1:-2, 2:6:2, 1:5:2), [36])
      do count = 0, 36
         call MPI_Irecv(got(2:4, 6:1:-1, 2:4:2), count, MPI_INTEGER, other, 0, world, requests(1))
         call MPI_Isend(mine(7:1:-2, 2:6:2, 1:5:2), int(count, MPI_COUNT_KIND), MPI_INTEGER, &
                        other, 0, world, requests(2))
         call MPI_Waitall(2, requests, statuses)
         call MPI_Get_count(statuses(1), MPI_INTEGER, counted)
         if (counted /= count) error stop 'wrong count'
         flat = -1
         flat(:count) = sent(:count)
         wanted(2:4, 6:1:-1, 2:4:2) = reshape(flat, [3, 6, 2])
         call check('every count')
      end do
   end subroutine

   ! The program may use the elements that the datatype skips while the receive is pending.
   subroutine straddling_items()
      type(MPI_Datatype) :: odd
      type(MPI_Request) :: requests(2)
      call MPI_Type_vector(3, 1, 2, MPI_INTEGER, odd)
      call MPI_Type_commit(odd)
      call MPI_Irecv(got(1, :, 1), 1, odd, other, 0, world, requests(1))
      got(1, 2, 1) = 77
      call MPI_Barrier(world)
      call MPI_Issend(mine(2, :, 2), 1, odd, other, 0, world, requests(2))
      call MPI_Type_free(odd)
      ! The receive is complete before the wait, which must still copy its data back.
      call MPI_Sendrecv(rank, 1, MPI_INTEGER, other, 1, i, 1, MPI_INTEGER, other, 1, world, &
                        MPI_STATUS_IGNORE)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      wanted(1, 1:5:2, 1) = theirs(2, 1:5:2, 2)
      wanted(1, 2, 1) = 77
      call check('straddling items')
   end subroutine

   subroutine persistent_messages()
      type(MPI_Request) :: requests(2)
      integer, asynchronous :: sent(12)
      integer :: round
      call MPI_Recv_init(got(3, :, 1), 6, MPI_INTEGER, other, 0, world, requests(1))
      call MPI_Send_init(sent(::2), 3, MPI_2INTEGER, other, 0, world, requests(2))
      do round = 1, 3
         sent(::2) = round * mine(1, :, 1)
         call MPI_Startall(2, requests)
         call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
         wanted(3, :, 1) = round * theirs(1, :, 1)
         call check('persistent messages')
      end do
      call MPI_Request_free(requests(1))
      call MPI_Request_free(requests(2))
   end subroutine

   subroutine partitions()
      type(MPI_Request) :: requests(2)
      call MPI_Precv_init(got(1:4, :, 1), 3, 8_MPI_COUNT_KIND, MPI_INTEGER, other, 0, world, &
                          MPI_INFO_NULL, requests(1))
      call MPI_Psend_init(mine(::2, :, 2), 6, 4_MPI_COUNT_KIND, MPI_INTEGER, other, 0, world, &
                          MPI_INFO_NULL, requests(2))
      call MPI_Startall(2, requests)
      call MPI_Pready_range(0, 5, requests(2))
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      call MPI_Request_free(requests(1))
      call MPI_Request_free(requests(2))
      wanted(1:4, :, 1) = theirs(::2, :, 2)
      call check('partitions')
   end subroutine

   subroutine collectives()
      type(MPI_Request) :: request
      integer :: first(6)
      logical :: done
      call MPI_Allreduce(mine(1, :, 1), got(2, 6:1:-1, 2), 6, MPI_INTEGER, MPI_SUM, world)
      wanted(2, 6:1:-1, 2) = mine(1, :, 1) + theirs(1, :, 1)
      call check('MPI_Allreduce')

      got(1, :, :) = mine(1, :, :)
      call MPI_Iallreduce(MPI_IN_PLACE, got(1, :, :), 30, MPI_INTEGER, MPI_MAX, world, request)
      done = .false.
      do while (.not. done)
         call MPI_Request_get_status(request, done, MPI_STATUS_IGNORE)
      end do
      wanted(1, :, :) = max(mine(1, :, :), theirs(1, :, :))
      call check('MPI_Iallreduce')
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check('a result that was written twice')

      call MPI_Iallgatherv(mine(1, :, 1), 2, MPI_INTEGER, got(4, :, 1), [2, 2], [4, 1], &
                           MPI_INTEGER, world, request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      first = min(mine(1, :, 1), theirs(1, :, 1))
      wanted(4, :, 1) = [-1, first(1:2) + 1000, -1, first(1:2)]
      call check('MPI_Iallgatherv')
   end subroutine

   subroutine persistent_collective()
      type(MPI_Request) :: request
      integer, asynchronous :: terms(12)
      integer :: round
      call MPI_Allreduce_init(terms(::2), got(5, :, 5), 6, MPI_INTEGER, MPI_SUM, world, &
                              MPI_INFO_NULL, request)
      do round = 1, 3
         terms = round + rank
         call MPI_Start(request)
         call MPI_Wait(request, MPI_STATUS_IGNORE)
         wanted(5, :, 5) = 2 * round + 1
         call check('MPI_Allreduce_init')
      end do
      call MPI_Request_free(request)
      call check('a freed request')
   end subroutine

   subroutine exchange(sent)
      integer, intent(in) :: sent(*)
      call MPI_Sendrecv(sent, 6, MPI_INTEGER, other, 0, got(1, :, 1), 6, MPI_INTEGER, other, 0, &
                        world, MPI_STATUS_IGNORE)
   end subroutine

   subroutine temporaries_and_pointers()
      type pair
         real(8) :: unused
         integer :: value
      end type
      type(pair), target :: pairs(6)
      integer, pointer :: values(:), gathered(:)
      integer, target :: ranks(4)
      integer, allocatable :: grown(:, :)
      call exchange(mine(2, :, 3))
      wanted(1, :, 1) = theirs(2, :, 3)
      call check('assumed size')

      call MPI_Allreduce(transpose(mine(1:2, 1:3, 1)), got(1:3, 1:2, 1), 6, MPI_INTEGER, MPI_MAX, world)
      wanted(1:3, 1:2, 1) = transpose(max(mine(1:2, 1:3, 1), theirs(1:2, 1:3, 1)))
      grown = cshift(mine(:, :, 2), 1)
      call MPI_Allreduce(grown, got(:, :, 2), 42, MPI_INTEGER, MPI_MAX, world)
      wanted(:, :, 2) = cshift(max(mine(:, :, 2), theirs(:, :, 2)), 1)
      call MPI_Allreduce(pack(mine(:, 1, 3), .true.), got(:, 1, 3), 7, MPI_INTEGER, MPI_MAX, world)
      wanted(:, 1, 3) = max(mine(:, 1, 3), theirs(:, 1, 3))
      call check('expressions')

      pairs%value = mine(1, :, 1)
      values => pairs%value
      call MPI_Sendrecv_replace(values, 6, MPI_INTEGER, other, 0, other, 0, world, MPI_STATUS_IGNORE)
      if (any(pairs%value /= theirs(1, :, 1))) error stop 'a pointer to components'

      gathered => ranks(::2)
      if (rank /= 0) nullify (gathered)
      call MPI_Gather(rank, 1, MPI_INTEGER, gathered, 1, MPI_INTEGER, 0, world)
      if (rank == 0 .and. any(ranks(::2) /= [0, 1])) error stop 'a buffer at the root only'
   end subroutine

   subroutine components()
      type particle
         complex :: charge
         integer :: label
      end type
      type(particle), asynchronous :: particles(6)
      type(MPI_Request) :: request
      particles = particle((1, 2), -1)
      call MPI_Irecv(particles%label, 6, MPI_INTEGER, other, 0, world, request)
      call MPI_Barrier(world)
      call MPI_Send(mine(1, :, 1), 6, MPI_INTEGER, other, 0, world)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      if (any(particles%label /= theirs(1, :, 1))) error stop 'components'

      call PMPI_Ibcast(particles(::2)%charge, 3, MPI_COMPLEX, 0, world, request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      if (any(particles%charge /= (1, 2))) error stop 'the other components'
      if (any(particles%label /= theirs(1, :, 1))) error stop 'the other components'
   end subroutine

   subroutine one_sided()
      type(MPI_Win) :: window
      integer(MPI_ADDRESS_KIND), parameter :: start = 0
      integer, asynchronous :: exposed(6)
      exposed = 1
      call MPI_Win_create(exposed, 24_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, world, window)
      call MPI_Win_fence(0, window)
      call MPI_Accumulate(mine(1, :, 1), 6, MPI_INTEGER, other, start, 6, MPI_INTEGER, MPI_SUM, window)
      call MPI_Win_fence(0, window)
      call MPI_Get(got(2, :, 2), 6, MPI_INTEGER, other, start, 6, MPI_INTEGER, window)
      call MPI_Win_fence(0, window)
      call MPI_Win_free(window)
      wanted(2, :, 2) = mine(1, :, 1) + 1
      call check('one-sided')
   end subroutine

   subroutine files()
      type(MPI_File) :: file
      type(MPI_Request) :: request
      call MPI_File_open(world, 'sections.data', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
      call MPI_File_iwrite_at(file, 24_MPI_OFFSET_KIND * rank, mine(1, :, 1), 6, MPI_INTEGER, request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call MPI_File_read_at_all_begin(file, 24_MPI_OFFSET_KIND * rank, got(2, :, 2), 6, MPI_INTEGER)
      call MPI_File_read_at_all_end(file, got(2, :, 2), MPI_STATUS_IGNORE)
      call MPI_File_close(file)
      wanted(2, :, 2) = mine(1, :, 1)
      call check('files')
   end subroutine

   subroutine expect_refusal(code, words)
      integer, intent(in) :: code
      character(*), intent(in) :: words
      character(MPI_MAX_ERROR_STRING) :: text
      integer :: class, length
      call MPI_Error_class(code, class)
      call MPI_Error_string(code, text, length)
      if (class /= MPI_ERR_BUFFER .or. index(text, words) == 0) then
         print *, 'wanted "', words, '", not: ', trim(text)
         error stop
      end if
   end subroutine

   subroutine mistakes()
      type(MPI_Win) :: window
      type(MPI_Request) :: request
      integer :: code
      call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN)
      call MPI_Irecv(got(1, :, 1), 7, MPI_INTEGER, other, 0, world, request, code)
      call expect_refusal(code, 'MPI_Irecv: 7 items')
      call MPI_Win_create(got(1, :, 1), 24_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, world, window, code)
      call expect_refusal(code, 'pass a contiguous array')
      call MPI_Psend_init(mine(1:4, :, 1), 4, 6_MPI_COUNT_KIND, MPI_INTEGER, other, 0, world, &
                          MPI_INFO_NULL, request, code)
      call expect_refusal(code, 'not equally spaced')
   end subroutine
end program
