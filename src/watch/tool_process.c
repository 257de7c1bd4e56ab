#include "watch/tool_process.h"

#include "os/executable.h"
#include "os/library_names.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

const char *tool_path(void)
{
    static char path[PATH_MAX + sizeof "/bin/weir"];
    struct mapped_file library;
    if (path[0] || !mapped_file_find((uintptr_t)tool_path, &library))
        return path;
    if (library.is_program) { /* a static one, whose folder is not Weir's */
        char *found = executable_of_weir("weir");
        snprintf(path, sizeof path, "%s", found);
        free(found);
    } else if (realpath(library.path, path)) {
        *strrchr(path, '/') = '\0';
        char *folder = strrchr(path, '/');
        memcpy(folder ? folder : path, "/bin/weir", sizeof "/bin/weir");
    }
    return path;
}

/* The tool inherits a file with the stack, and adds its words to the end. Returns their length. */
static ssize_t run_tool(const struct stack *stack, char *words, size_t words_bytes)
{
    int file = memfd_create("weir-stack", 0);
    if (file < 0)
        return 0;
    char number[16];
    snprintf(number, sizeof number, "%d", file);
    char *arguments[] = {(char *)tool_path(), "frames", number, NULL};
    pid_t pid;
    if (write(file, stack, sizeof *stack) == sizeof *stack &&
        posix_spawn(&pid, arguments[0], NULL, NULL, arguments, (char *[]){NULL}) == 0)
        while (waitpid(pid, NULL, 0) < 0 && errno == EINTR) {
        }
    ssize_t length = pread(file, words, words_bytes, sizeof *stack);
    close(file);
    return length;
}

void tool_name_stack(const struct stack *stack, char *words, size_t words_bytes)
{
    ssize_t length = run_tool(stack, words, words_bytes - 1);
    words[MAX(length, 0)] = '\0';
    for (int at = 0, shown = 0; length <= 0 && at < stack->frame_count; at++) {
        const struct stack_frame *frame = &stack->frames[at];
        size_t used = strlen(words);
        if (!file_is_mpi(stack_file(stack, frame)) || stack->is_interrupted)
            snprintf(words + used, words_bytes - used,
                     frame->kind == FRAME_PYTHON ? "\n  %s %s:%" PRIu64 : "\n  %s %s+0x%" PRIx64,
                     shown++ ? "called from" : "at", path_file_name(stack_file(stack, frame)),
                     frame->address);
    }
}
