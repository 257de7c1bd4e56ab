! Spawns itself twice over, and checks the children's arguments. -DWITH_MODULE and -DWITH_F08 choose
! the binding.
#ifdef WITH_F08
#define HANDLE(kind) type(MPI_/**/kind)
#else
#define HANDLE(kind) integer
#endif
program spawn
#if defined(WITH_F08)
    use mpi_f08
#elif defined(WITH_MODULE)
    use mpi
#endif
    implicit none
#if !defined(WITH_F08) && !defined(WITH_MODULE)
    include 'mpif.h'
#endif
    HANDLE(Comm) :: other
    HANDLE(Info) :: infos(2)
    character(len=40) :: commands(2), line, word
    character(len=9) :: argv(3), argvs(2, 3)
    character(len=MPI_MAX_PORT_NAME) :: port
    integer :: ierror, codes(3), i

    call MPI_Init(ierror)
    call MPI_Comm_get_parent(other, ierror)
    if (other /= MPI_COMM_NULL) then
        line = ''
        do i = 1, command_argument_count()
            call get_command_argument(i, word)
            line = trim(line) // '<' // trim(word) // '>'
        end do
        call MPI_Send(line, len(line), MPI_CHARACTER, 0, 0, other, ierror)
        call MPI_Comm_disconnect(other, ierror)
        call MPI_Finalize(ierror)
        stop
    end if

    call get_command_argument(0, word)
    commands = [' ' // word(:39), word]
    infos = MPI_INFO_NULL
    argv = [character(len=9) :: ' a b', 'full-word', ' ']
    call MPI_Comm_spawn(commands(1), argv, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, other, &
                        MPI_ERRCODES_IGNORE, ierror)
    call hear([character(len=16) :: '<a b><full-word>'])
    call MPI_Comm_spawn(word, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, other, &
                        MPI_ERRCODES_IGNORE, ierror)
    call hear([' '])

    argvs(1, :) = [character(len=9) :: 'one', ' ', 'unseen']
    argvs(2, :) = [character(len=9) :: 'two', ' three', ' ']
    codes = -1
    call MPI_Comm_spawn_multiple(2, commands, argvs, [1, 2], infos, 0, MPI_COMM_WORLD, other, &
                                 codes, ierror)
    if (any(codes /= MPI_SUCCESS)) error stop 'wrong codes'
    call hear([character(len=12) :: '<one>', '<two><three>', '<two><three>'])
    call MPI_Comm_spawn_multiple(2, commands, MPI_ARGVS_NULL, [1, 1], infos, 0, MPI_COMM_WORLD, &
                                 other, MPI_ERRCODES_IGNORE, ierror)
    call hear([' ', ' '])

    call MPI_Open_port(MPI_INFO_NULL, port, ierror)
    call MPI_Close_port(port, ierror)
    call MPI_Finalize(ierror)
    print *, 'all is right'

contains

    subroutine hear(wanted)
        character(len=*), intent(in) :: wanted(:)
        integer :: child
        do child = 1, size(wanted)
            call MPI_Recv(line, len(line), MPI_CHARACTER, child - 1, 0, other, MPI_STATUS_IGNORE, &
                          ierror)
            if (line /= wanted(child)) error stop 'wrong arguments: ' // line
        end do
        call MPI_Comm_disconnect(other, ierror)
    end subroutine
end program
