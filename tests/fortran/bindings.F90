! One call for each way in which Fortran's arguments differ from C's. Any MPI should pass it.
module callbacks
#ifdef WITH_MODULE
   use mpi
   implicit none
#else
   implicit none
   include 'mpif.h'
#endif
   integer :: deleted_count = 0, handled_class = 0, handled_object = 0
contains
   subroutine check(holds, what)
      logical :: holds
      character(len=*) :: what
      integer :: ierror
      if (holds) return
      print *, 'wrong: ', what
      call MPI_Abort(MPI_COMM_WORLD, 1, ierror)
   end subroutine

   subroutine copy_plus_state(comm, keyval, state, value, copy, flag, ierror)
      integer :: comm, keyval, ierror
      integer(kind=MPI_ADDRESS_KIND) :: state, value, copy
      logical :: flag
      copy = value + state
      flag = comm == MPI_COMM_WORLD .and. keyval /= MPI_KEYVAL_INVALID
      ierror = MPI_SUCCESS
   end subroutine

   subroutine count_deletion(comm, keyval, value, state, ierror)
      integer :: comm, keyval, ierror
      integer(kind=MPI_ADDRESS_KIND) :: value, state
      if (value > 2_8**40 .and. state == 5) deleted_count = deleted_count + 1
      ierror = MPI_SUCCESS
   end subroutine

   subroutine multiply(in, inout, count, datatype)
      integer :: count, datatype, in(count), inout(count)
      if (datatype == MPI_INTEGER) inout = in*inout
   end subroutine

   subroutine note_error(object, code)
      integer :: object, code, ierror
      handled_object = object
      call MPI_Error_class(code, handled_class, ierror)
   end subroutine

   subroutine query(state, status, ierror)
      integer(kind=MPI_ADDRESS_KIND) :: state
      integer :: status(MPI_STATUS_SIZE), ierror
      status(MPI_TAG) = int(state)
      call MPI_Status_set_elements(status, MPI_INTEGER, 3, ierror)
   end subroutine

   subroutine release(state, ierror)
      integer(kind=MPI_ADDRESS_KIND) :: state
      integer :: ierror
      deleted_count = int(state)
      ierror = MPI_SUCCESS
   end subroutine

   subroutine cancel(state, complete, ierror)
      integer(kind=MPI_ADDRESS_KIND) :: state
      logical :: complete
      integer :: ierror
      ierror = MPI_SUCCESS
   end subroutine
end module

program bindings
   use callbacks
   implicit none
   integer :: rank, ranks, ierror, status(MPI_STATUS_SIZE)
   logical :: flag

   call MPI_Init(ierror)
   call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
   call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
   call requests_count_from_one()
   call special_addresses_are_known()
#ifdef WITH_MODULE
   call addresses_come_as_c_pointers()
#endif
   call strings_are_padded()
   call attributes_are_integers()
   call subroutines_are_called_back()
   call MPI_Finalize(ierror)
   print *, 'all is right'
contains
   subroutine requests_count_from_one()
      integer :: requests(2), index, count, indices(2)
      integer, volatile :: got
      requests(1) = MPI_REQUEST_NULL
      call MPI_Irecv(got, 1, MPI_INTEGER, 0, MPI_ANY_TAG, MPI_COMM_SELF, requests(2), ierror)
      call MPI_Send(42, 1, MPI_INTEGER, 0, 9, MPI_COMM_SELF, ierror)
      call MPI_Waitany(2, requests, index, status, ierror)
      call check(index == 2 .and. got == 42 .and. status(MPI_TAG) == 9, 'MPI_Waitany')
      call MPI_Irecv(got, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_SELF, requests(2), ierror)
      call MPI_Waitsome(2, requests, count, indices, MPI_STATUSES_IGNORE, ierror)
      call check(count == 1 .and. indices(1) == 2, 'MPI_Waitsome')
      call check(all(MPI_STATUSES_IGNORE == 0), 'an ignored status is not written')
   end subroutine

   subroutine special_addresses_are_known()
      integer :: type, size
      integer, volatile :: value
      integer(kind=MPI_ADDRESS_KIND) :: address(1)
      value = 1
      call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
      call check(value == ranks, 'MPI_IN_PLACE')
      value = rank + 7
      call MPI_Get_address(value, address(1), ierror)
      call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, type, ierror)
      call MPI_Type_commit(type, ierror)
      call MPI_Bcast(MPI_BOTTOM, 1, type, 0, MPI_COMM_WORLD, ierror)
      call check(value == 7, 'MPI_BOTTOM')
      call MPI_Type_free(type, ierror)
#ifdef WITH_MODULE
      call MPI_Sizeof((1d0, 1d0), size, ierror)
      call check(size == 16, 'MPI_SIZEOF')
      call MPI_Sizeof([1.0_16, 2.0_16], size, ierror)
      call check(size == 16, 'MPI_SIZEOF of quadruple precision')
      call MPI_Sizeof(reshape([1_2, 2_2], [1, 2]), size, ierror)
      call check(size == 2, 'MPI_SIZEOF of a matrix')
#endif
   end subroutine

#ifdef WITH_MODULE
   subroutine addresses_come_as_c_pointers()
      use, intrinsic :: iso_c_binding
      type(c_ptr) :: base
      integer, pointer, volatile :: cells(:)
      integer :: window, unit, next
      integer(kind=MPI_ADDRESS_KIND) :: bytes
      call MPI_Alloc_mem_cptr(8_8, MPI_INFO_NULL, base, ierror)
      call c_f_pointer(base, cells, [2])
      cells = 1
      call MPI_Free_mem(cells, ierror)

      call MPI_Win_allocate_shared(8_8, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window, ierror)
      call c_f_pointer(base, cells, [2])
      cells = [rank, -rank]
      call MPI_Win_fence(0, window, ierror)
      next = mod(rank + 1, ranks)
      call MPI_Win_shared_query_cptr(window, next, bytes, unit, base, ierror)
      call c_f_pointer(base, cells, [2])
      call check(bytes == 8 .and. all(cells == [next, -next]), 'a shared window')
      call MPI_Win_free(window, ierror)
   end subroutine
#endif

   subroutine strings_are_padded()
      character(len=MPI_MAX_OBJECT_NAME) :: name
      integer :: length, info
      call MPI_Comm_set_name(MPI_COMM_WORLD, 'all   ', ierror)
      name = repeat('x', len(name))
      call MPI_Comm_get_name(MPI_COMM_WORLD, name, length, ierror)
      call check(name(1:length) == 'all' .and. name(length + 1:) == '', 'names')
      call MPI_Info_create(info, ierror)
      call MPI_Info_set(info, ' key ', ' value ', ierror)
      call MPI_Info_get(info, 'key', 20, name, flag, ierror)
      call check(flag .and. name == 'value', 'info values')
      call MPI_Info_free(info, ierror)
   end subroutine

   subroutine attributes_are_integers()
      integer :: keyval, comm, narrow
      integer(kind=MPI_ADDRESS_KIND) :: value, state = 5
      call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, ierror)
      call check(flag .and. value >= 32767 .and. value < 2_8**31, 'MPI_TAG_UB')

      call MPI_Comm_create_keyval(copy_plus_state, count_deletion, keyval, state, ierror)
      call MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, 2_8**40, ierror)
      call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, narrow, 0, ierror)
      call MPI_Attr_put(MPI_COMM_WORLD, narrow, -3, ierror)
      call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
      call MPI_Comm_get_attr(comm, keyval, value, flag, ierror)
      call check(flag .and. value == 2_8**40 + 5, 'a copied attribute')
      call MPI_Comm_get_attr(comm, narrow, value, flag, ierror)
      call check(flag .and. value == -3, 'an MPI-1 attribute')
      call MPI_Comm_free(comm, ierror)
      call check(deleted_count == 1, 'a deleted attribute')
   end subroutine

   subroutine subroutines_are_called_back()
      integer :: op, product, handler, request, count, file
      integer(kind=MPI_ADDRESS_KIND) :: state = 11
      call MPI_Op_create(multiply, .true., op, ierror)
      call MPI_Allreduce(2, product, 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
      call check(product == 2**ranks, 'an operation')
      call MPI_Op_free(op, ierror)

      call MPI_Comm_create_errhandler(note_error, handler, ierror)
      call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, ierror)
      call MPI_Send(op, 1, MPI_INTEGER, ranks, 0, MPI_COMM_WORLD, ierror)
      call check(handled_class == MPI_ERR_RANK .and. handled_object == MPI_COMM_WORLD, 'a handler')

      call MPI_File_open(MPI_COMM_WORLD, 'scratch ', MPI_MODE_CREATE + MPI_MODE_RDWR, &
                         MPI_INFO_NULL, file, ierror)
      call MPI_File_create_errhandler(note_error, handler, ierror)
      call MPI_File_set_errhandler(file, handler, ierror)
      call MPI_File_call_errhandler(file, MPI_ERR_IO, ierror)
      call check(handled_class == MPI_ERR_IO .and. handled_object == file, 'a file''s handler')
      call MPI_File_close(file, ierror)
      call check(file == MPI_FILE_NULL, 'a closed file')

      call MPI_Grequest_start(query, release, cancel, state, request, ierror)
      call MPI_Grequest_complete(request, ierror)
      call MPI_Wait(request, status, ierror)
      call MPI_Get_count(status, MPI_INTEGER, count, ierror)
      call check(count == 3 .and. deleted_count == 11, 'a generalized request')
   end subroutine
end program
