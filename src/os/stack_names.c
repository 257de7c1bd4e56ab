#include "os/stack_names.h"

#include "base/memory.h"
#include "os/debug_info.h"
#include "os/library_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { INLINED_LIMIT = 12, OUTER_FRAMES_SHOWN = 4, CALLERS_SHOWN = 6 };

/* One function on the stack. A frame has several if some were inlined. */
struct level {
    struct source_line source;
    const struct stack_frame *frame;
    const char *path; /* of the frame's file */
    bool is_users;
};

struct levels {
    struct level *items;
    int count;
};

/* Whose code it is. */

static bool source_is_library_header(const char *path)
{
    static const char *const folders[] = {"/usr/include/", "/include/c++/", "/include/boost/",
                                          "/include/eigen3/", "/include/pybind11/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strstr(path, folders[i]))
            return true;
    return file_is_installed(path);
}

static bool is_users(const struct level *level)
{
    if (level->frame->kind == FRAME_PYTHON)
        return !file_is_installed(level->path);
    if (source_is_library_header(level->source.file))
        return false;
    return level->frame->kind == FRAME_PROGRAM ||
           (level->source.file[0] && file_may_be_users(level->path));
}

/* A profiling layer or a binding has a function of the call's own name: MPI_Send, mpi_send_f08_. */
static bool stands_in_for(const char *function, const char *callee)
{
    size_t length = strlen(callee);
    function += tolower(*function) == 'p';
    return length > 0 && strncasecmp(function, callee, length) == 0 &&
           (strspn(function + length, "_") == strlen(function + length) ||
            text_after(function + length, "_f08"));
}

/* Reading. */

/* The frames from here on only start the program or its thread. */
static int first_startup_frame(const struct stack *stack)
{
    int end = stack->frame_count;
    if (end > 2 && stack->frames[end - 1].kind == FRAME_PROGRAM &&
        file_is_c_library(stack_file(stack, &stack->frames[end - 2])))
        end--;
    while (end > 1 && file_is_c_library(stack_file(stack, &stack->frames[end - 1])))
        end--;
    return end;
}

static void read_frame(struct levels *levels, const struct stack *stack,
                       const struct stack_frame *frame, const char *callee)
{
    const char *path = stack_file(stack, frame);
    struct source_line lines[INLINED_LIMIT];
    int count = 1;
    if (frame->kind == FRAME_PYTHON) {
        lines[0] = (struct source_line){.line = (int)frame->address};
        snprintf(lines->file, sizeof lines->file, "%s", path);
        snprintf(lines->function, sizeof lines->function, "%s", stack->names + frame->function);
    } else {
        bool wants_lines =
            frame->kind == FRAME_PROGRAM || (!file_is_installed(path) && !file_is_mpi(path));
        count = debug_info_read(&(struct code_address){path, frame->address, callee, wants_lines},
                                lines, INLINED_LIMIT);
    }
    levels->items =
        memory_resize(levels->items, (size_t)levels->count + (size_t)count, sizeof *levels->items);
    for (int i = 0; i < count; i++) {
        /* An optimiser may split a function, and inline one part in the other. */
        if (i > 0 && lines[i].function[0] && text_equals(lines[i].function, lines[i - 1].function))
            continue;
        struct level *level = &levels->items[levels->count++];
        *level = (struct level){lines[i], frame, path, false};
        level->is_users = is_users(level);
    }
}

static struct levels read_levels(const struct stack *stack)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct levels levels = {0};
    int first = 0, end = first_startup_frame(stack);
    while (!stack->is_interrupted && first < end &&
           file_is_mpi(stack_file(stack, &stack->frames[first])))
        first++;
    pthread_mutex_lock(&mutex);
    for (int at = first; at < end; at++)
        read_frame(&levels, stack, &stack->frames[at],
                   levels.count ? levels.items[levels.count - 1].source.function : stack->callee);
    debug_info_release();
    pthread_mutex_unlock(&mutex);

    bool is_in_layer = false;
    for (int at = levels.count - 1; at >= 0; at--) {
        is_in_layer |= stands_in_for(levels.items[at].source.function, stack->callee);
        levels.items[at].is_users &= !is_in_layer;
    }
    /* In a static program, the C library's frames cannot be told by their file. */
    for (int at = levels.count - 1; at >= 0 && at >= levels.count - 4; at--) {
        if (text_equals(levels.items[at].source.function, "main") &&
            levels.items[at].frame->kind == FRAME_PROGRAM) {
            levels.count = at + 1;
            break;
        }
    }
    /* gfortran adds a main() that calls the main program, and gives it that program's file. */
    if (levels.count > 1 && text_equals(levels.items[levels.count - 1].source.function, "main")) {
        const char *suffix = strrchr(levels.items[levels.count - 1].source.file, '.');
        levels.count -= (suffix && tolower(suffix[1]) == 'f') ||
                        text_equals(levels.items[levels.count - 2].source.function, "MAIN");
    }
    return levels;
}

/* Python's source. */

static void read_source(const struct source_line *place, char *text, size_t text_bytes)
{
    struct stat status;
    bool is_plain = stat(place->file, &status) == 0 && S_ISREG(status.st_mode);
    FILE *file = is_plain ? fopen(place->file, "re") : NULL;
    if (!file)
        return;
    char *line = NULL;
    size_t capacity = 0;
    int number = 0;
    while (number < place->line && getline(&line, &capacity, file) > 0)
        number++;
    if (line && number == place->line) {
        const char *start = line + strspn(line, " \t");
        snprintf(text, text_bytes, "%.*s", (int)strcspn(start, "\r\n"), start);
    }
    free(line);
    fclose(file);
}

/* mpi4py's methods for Python objects are made of other MPI calls than their names say. */
static void name_mpi4py_method(const struct source_line *place, struct named_stack *named)
{
    static const char *const methods[] = {"send",
                                          "ssend",
                                          "bsend",
                                          "recv",
                                          "sendrecv",
                                          "isend",
                                          "issend",
                                          "irecv",
                                          "probe",
                                          "iprobe",
                                          "mprobe",
                                          "improbe",
                                          "wait",
                                          "waitall",
                                          "waitany",
                                          "waitsome",
                                          "test",
                                          "testall",
                                          "testany",
                                          "testsome",
                                          "barrier",
                                          "bcast",
                                          "gather",
                                          "scatter",
                                          "allgather",
                                          "alltoall",
                                          "allreduce",
                                          "reduce",
                                          "scan",
                                          "exscan",
                                          "neighbor_allgather",
                                          "neighbor_alltoall"};
    char line[512] = "", call[32];
    read_source(place, line, sizeof line);
    line[strcspn(line, "#")] = '\0';
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        snprintf(call, sizeof call, ".%s(", methods[i]);
        if (strstr(line, call) && found)
            return; /* which of them is unknown */
        found = strstr(line, call) ? methods[i] : found;
    }
    if (found)
        strncpy(named->call, found, sizeof named->call - 1);
}

/* Choosing. */

static bool is_mpi4py(const struct level *level)
{
    return level->frame->kind != FRAME_PYTHON && strstr(level->path, "/mpi4py/");
}

/* The functions of an installed Python extension have names that no user of it knows. */
static bool is_python_extension(const struct level *level)
{
    return level->frame->kind == FRAME_LIBRARY && file_is_installed(level->path) &&
           (strstr(level->path, ".cpython-") || strstr(level->path, ".abi3.") || is_mpi4py(level));
}

static bool are_of_one_library(const struct level *one, const struct level *other)
{
    if (one->is_users || other->is_users ||
        (one->frame->kind == FRAME_PYTHON) != (other->frame->kind == FRAME_PYTHON))
        return false;
    return one->frame->kind == FRAME_PYTHON || one->path == other->path ||
           (file_is_mpi(one->path) && file_is_mpi(other->path));
}

/* A library shows by the function that was called. Its innermost one shows too if it has a line of
 * its own, or is where the thread was interrupted. */
static bool is_shown(const struct stack *stack, const struct levels *levels, int at, bool has_user)
{
    const struct level *level = &levels->items[at];
    bool is_deep_in_c_library = levels->count > 1 && file_is_c_library(levels->items[1].path);
    if (level->is_users || !has_user || (at == 0 && stack->is_interrupted && !is_deep_in_c_library))
        return true;
    bool is_called_by_user = false;
    for (int outer = at + 1; outer < levels->count; outer++)
        is_called_by_user |= levels->items[outer].is_users;
    if (!is_called_by_user || is_python_extension(level))
        return false;
    return !are_of_one_library(level, level + 1) ||
           (level->frame->kind == FRAME_LIBRARY && level->source.file[0] &&
            (at == 0 || !are_of_one_library(level, level - 1)));
}

static void write_level(const struct level *level, char *name)
{
    const struct source_line *source = &level->source;
    const char *module = path_file_name(level->path), *function = source->function;
    bool is_library = !level->is_users && level->frame->kind == FRAME_LIBRARY;
    if (file_is_mpi(level->path) && text_after(function, "PMPI"))
        function++;
    if (source->file[0])
        snprintf(name, FRAME_NAME_BYTES, "%.60s:%d in %.127s", path_file_name(source->file),
                 source->line, function[0] ? function : module);
    else if (function[0] && is_library)
        snprintf(name, FRAME_NAME_BYTES, "%.127s in %.50s", function, module);
    else if (function[0])
        snprintf(name, FRAME_NAME_BYTES, "%.127s+0x%" PRIx64 " in %.48s", function, source->offset,
                 module);
    else
        snprintf(name, FRAME_NAME_BYTES, "%.127s+0x%" PRIx64, module, level->frame->address);
    text_make_printable(name);
}

/* With no room left, the outermost frames push out those in the middle. */
static char *next_name(struct named_stack *named)
{
    if (named->frame_count < NAMED_FRAME_LIMIT)
        return memset(named->frames[named->frame_count++], 0, FRAME_NAME_BYTES);
    int gap = NAMED_FRAME_LIMIT - OUTER_FRAMES_SHOWN - 1;
    strncpy(named->frames[gap], "...", FRAME_NAME_BYTES);
    memmove(named->frames[gap + 1], named->frames[gap + 2],
            (OUTER_FRAMES_SHOWN - 1) * sizeof *named->frames);
    return memset(named->frames[NAMED_FRAME_LIMIT - 1], 0, FRAME_NAME_BYTES);
}

/* A recursion shows once. */
static void add_level(struct named_stack *named, const struct level *level)
{
    char name[FRAME_NAME_BYTES] = "";
    write_level(level, name);
    int last = named->frame_count - 1;
    if (last > 0 && text_equals(named->frames[last], "...") &&
        text_equals(named->frames[last - 1], name))
        return;
    bool repeats = last >= 0 && text_equals(named->frames[last], name);
    strncpy(next_name(named), repeats ? "..." : name, FRAME_NAME_BYTES);
}

void stack_name(const struct stack *stack, struct named_stack *named)
{
    *named = (struct named_stack){0};
    memcpy(named->call, stack->callee, sizeof named->call);
    struct levels levels = read_levels(stack);
    const struct level *user = NULL;
    for (int at = levels.count - 1; at >= 0; at--)
        user = levels.items[at].is_users ? &levels.items[at] : user;
    named->has_user = user != NULL;
    for (int at = 0; at < levels.count; at++) {
        const struct level *level = &levels.items[at];
        if (at > 0 && is_mpi4py(level - 1) && level->frame->kind == FRAME_PYTHON)
            name_mpi4py_method(&level->source, named);
        if (level == user) {
            named->frame_count = MIN(named->frame_count, NAMED_FRAME_LIMIT / 2);
            named->user = named->frame_count;
        }
        if (is_shown(stack, &levels, at, user != NULL))
            add_level(named, level);
    }
    if (user && user->frame->kind == FRAME_PYTHON)
        read_source(&user->source, named->source, sizeof named->source);
    text_make_printable(named->source);
    text_make_printable(named->call);
    free(levels.items);
}

/* Text. */

void text_add_frames(struct text *text, const struct named_stack *named, int indent)
{
    for (int at = 0; at < named->frame_count; at++) {
        text_add(text, "\n%*s%s %s", indent, "", at ? "called from" : "at", named->frames[at]);
        if (at == named->user && named->source[0])
            text_add(text, ": %s", named->source);
    }
}

void text_add_other_frames(struct text *text, const struct named_stack *named, int indent)
{
    if (named->source[0])
        text_add(text, "\n%*s> %s", indent, "", named->source);
    if (named->user > 0)
        text_add(text, "\n%*sthrough", indent, "");
    for (int at = named->user - 1; at >= 0; at--)
        text_add(text, " %s%s", named->frames[at], at > 0 ? "," : "");
    int left_out = named->frame_count - named->user - 1 - CALLERS_SHOWN;
    for (int at = named->user + 1; at < named->frame_count; at++) {
        bool skips = left_out > 0 && at == named->user + CALLERS_SHOWN / 2 + 1;
        text_add(text, "\n%*scalled from %s", indent, "", skips ? "..." : named->frames[at]);
        at += skips ? left_out : 0;
    }
}
