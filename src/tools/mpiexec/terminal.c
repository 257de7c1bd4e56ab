#include "tools/mpiexec/terminal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { OPEN_FLAGS = O_RDWR | O_NOCTTY | O_CLOEXEC };

bool terminal_resize(int from, int to)
{
    struct winsize size;
    return ioctl(to, TIOCGWINSZ, &size) == 0 && ioctl(from, TIOCSWINSZ, &size) == 0;
}

int terminal_or_pipe_open(int ends[2], int to)
{
    struct termios modes;
    ends[0] = tcgetattr(to, &modes) == 0 ? posix_openpt(OPEN_FLAGS) : -1;
    if (ends[0] < 0)
        return pipe2(ends, O_CLOEXEC);
    const char *name = unlockpt(ends[0]) == 0 ? ptsname(ends[0]) : NULL;
    ends[1] = name ? open(name, OPEN_FLAGS) : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return pipe2(ends, O_CLOEXEC);
    }
    modes.c_oflag &= ~(tcflag_t)OPOST; /* the real terminal does that */
    tcsetattr(ends[1], TCSANOW, &modes);
    terminal_resize(ends[0], to);
    return 0;
}
