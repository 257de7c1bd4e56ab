#include "base/error.h"

#include <stdio.h>
#include <unistd.h>

enum { SENTENCE_BYTES = 400, NOTICE_BYTES = 4096 };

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

void notice(const char *format, ...)
{
    char line[NOTICE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "weir: %s\n", line);
    fflush(stderr);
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
