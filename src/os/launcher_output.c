#include "os/launcher_output.h"

#include "base/common.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DESCRIPTOR_LIMIT = 4096 };

static unsigned long kept_identity;

/* 0 if it is not open. */
static unsigned long identity_of(int failed, const struct stat *status)
{
    return failed ? 0 : status->st_ino ^ (unsigned long)status->st_dev << 40;
}

static unsigned long identity_of_own(int file)
{
    struct stat status;
    return identity_of(fstat(file, &status), &status);
}

void launcher_output_note(void)
{
    char text[64];
    snprintf(text, sizeof text, "%d %lu %lu", getppid(), identity_of_own(STDERR_FILENO),
             identity_of_own(STDOUT_FILENO));
    setenv("WEIR_STDERR", text, 1);
}

void launcher_output_keep(void)
{
    struct stat status;
    if (!kept_identity && fstat(STDERR_FILENO, &status) == 0 &&
        (!S_ISREG(status.st_mode) || status.st_nlink > 0) &&
        fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) >= 0)
        kept_identity = identity_of(0, &status);
}

struct descriptor_path {
    char chars[48];
};

static struct descriptor_path path_of(long process, int file)
{
    struct descriptor_path path;
    snprintf(path.chars, sizeof path.chars, "/proc/%ld/fd/%d", process, file);
    return path;
}

static int open_to_add(struct descriptor_path path)
{
    return open(path.chars, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
}

/* A program that means to restore the file has kept a copy. Otherwise the launcher has the other
 * end of the pipe, which leads to the same. */
static int open_by_identity(long launcher, unsigned long identity)
{
    struct stat status;
    for (int file = 0; file < DESCRIPTOR_LIMIT; file++)
        if (identity_of_own(file) == identity && (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return fcntl(file, F_DUPFD_CLOEXEC, 0);
    for (int file = 0; file < DESCRIPTOR_LIMIT; file++)
        if (identity_of(stat(path_of(launcher, file).chars, &status), &status) == identity &&
            S_ISFIFO(status.st_mode))
            return open_to_add(path_of(launcher, file));
    /* A launcher gives its ranks terminals of their own, which cannot be found so, only if it has
     * one. */
    struct descriptor_path own = path_of(launcher, STDERR_FILENO);
    return launcher == getppid() && stat(own.chars, &status) == 0 && S_ISCHR(status.st_mode)
               ? open_to_add(own)
               : -1;
}

/* With nothing noted: a file that has no name vanishes with the rank, unless its parent made it. */
static int open_for_nameless(void)
{
    struct stat own, parents;
    struct descriptor_path path = path_of(getppid(), STDERR_FILENO);
    if (fstat(STDERR_FILENO, &own) != 0 || !S_ISREG(own.st_mode) || own.st_nlink > 0 ||
        stat(path.chars, &parents) != 0 || parents.st_ino == own.st_ino)
        return -1;
    int file = open_by_identity(getppid(), identity_of(0, &parents));
    return file >= 0 ? file : open_to_add(path);
}

int launcher_output_open(void)
{
    char *text = getenv("WEIR_STDERR");
    if (!text && !kept_identity)
        return open_for_nameless();
    long launcher = text ? strtol(text, &text, 10) : getppid();
    unsigned long errors = text ? strtoul(text, &text, 10) : kept_identity;
    unsigned long output = text ? strtoul(text, NULL, 10) : 0, now = identity_of_own(STDERR_FILENO);
    return !errors || now == errors || (now && now == output) ? -1
                                                              : open_by_identity(launcher, errors);
}
