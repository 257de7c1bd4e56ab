#include "job/output.h"

#include <poll.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READER_PATIENCE_MS = 500 };

/* Null in a program without Python. */
#define PYTHONS(name) __asm__(name) __attribute__((weak, visibility("default")))
extern int python_is_initialized(void) PYTHONS("Py_IsInitialized");
extern int python_call_soon(int (*function)(void *), void *argument) PYTHONS("Py_AddPendingCall");
extern int python_run(const char *code) PYTHONS("PyRun_SimpleString");

static int python_send_by_line(void *unused)
{
    (void)unused;
    python_run("try: __import__('sys').stdout.reconfigure(line_buffering=True)\n"
               "except Exception: pass\n");
    return 0;
}

void job_output_send_by_line(void)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) || (S_ISREG(status.st_mode) && !getenv("WEIR_OUTPUT")))
        return;
    if (python_run && python_call_soon && python_is_initialized && python_is_initialized())
        python_call_soon(python_send_by_line, NULL);
    if (__fbufsize(stdout) == 1) /* it is unbuffered */
        return;
    fflush(stdout);
    setvbuf(stdout, NULL, _IOLBF, 0);
}

void job_output_await_reader(int file)
{
    struct stat status;
    if (fstat(file, &status) || !S_ISFIFO(status.st_mode))
        return;
    for (int unread, waited_ms = 0; waited_ms < READER_PATIENCE_MS; waited_ms++) {
        if (ioctl(file, FIONREAD, &unread) || unread == 0)
            return;
        poll(NULL, 0, 1);
    }
}
