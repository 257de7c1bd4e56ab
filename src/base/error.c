#include "base/error.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SENTENCE_BYTES = 400, NOTICE_BYTES = 4096, READER_PATIENCE_MS = 2000 };

int (*notice_open_copy)(void);

static _Thread_local char latest[SENTENCE_BYTES];
static int fatal_rank = -1;
static void (*fatal_end_job)(int status);

enum error error_set_list(enum error class, const char *format, va_list arguments)
{
    /* Formatted aside, so that a caller may add context to error_text(). */
    char sentence[SENTENCE_BYTES];
    vsnprintf(sentence, sizeof sentence, format, arguments);
    snprintf(latest, sizeof latest, "%s", sentence);
    return class;
}

enum error error_set(enum error class, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(class, format, arguments);
    va_end(arguments);
    return class;
}

const char *error_text(void)
{
    return latest;
}

/* In one piece, as far as the file allows. */
static void write_line(int file, const char *text)
{
    struct iovec parts[] = {{"weir: ", strlen("weir: ")}, {(char *)text, strlen(text)}, {"\n", 1}};
    for (struct iovec *part = parts, *end = parts + COUNT_OF(parts); part < end;) {
        ssize_t written = writev(file, part, (int)(end - part));
        if (written < 0 && errno != EINTR &&
            (errno != EAGAIN ||
             poll(&(struct pollfd){file, POLLOUT, 0}, 1, READER_PATIENCE_MS) == 0))
            return;
        for (size_t left = (size_t)MAX(written, 0); left > 0;) {
            size_t bytes = MIN(left, part->iov_len);
            *part = (struct iovec){(char *)part->iov_base + bytes, part->iov_len - bytes};
            left -= bytes;
            part += part->iov_len == 0;
        }
    }
}

void notice_write(const char *text)
{
    write_line(STDERR_FILENO, text);
    int copy = notice_open_copy ? notice_open_copy() : -1;
    if (copy >= 0) {
        write_line(copy, text);
        close(copy);
    }
}

void notice(const char *format, ...)
{
    char line[NOTICE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fflush(stderr);
    notice_write(line);
}

void fatal(const char *format, ...)
{
    char line[NOTICE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (fatal_rank >= 0)
        notice("rank %d: %s", fatal_rank, line);
    else
        notice("%s", line);
    fflush(stdout);
    if (fatal_end_job)
        fatal_end_job(1);
    _exit(1);
}

void fatal_configure(int rank, void (*end_job)(int status))
{
    fatal_rank = rank;
    fatal_end_job = end_job;
}
