#include "os/stack.h"

#include "base/map.h"
#include "base/memory.h"
#include "os/library_names.h"
#include "os/python.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

/* Of a long run of frames in one file. */
enum { INNER_KEPT = 12, OUTER_KEPT = 6 };

enum { KEPT_STACK_LIMIT = 8192 };

bool file_is_mpi(const char *path)
{
    const char *rest = text_after(path_file_name(path), "libmpi");
    return rest && (*rest == '.' || *rest == '_' || text_after(rest, "ch") ||
                    text_after(rest, "fort.") || text_after(rest, "cxx."));
}

bool file_is_installed(const char *path)
{
    return text_after(path, "/usr/lib") || text_after(path, "/lib/") ||
           text_after(path, "/lib64/") || text_after(path, "<frozen ") ||
           strstr(path, "/lib/python3") || strstr(path, "/lib64/python3") ||
           strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
}

/* A library with a version in its name was made to be installed, even if it has lines. */
bool file_may_be_users(const char *path)
{
    return !file_is_installed(path) && !file_is_mpi(path) && !strstr(path_file_name(path), ".so.");
}

bool file_is_c_library(const char *path)
{
    const char *name = path_file_name(path);
    return text_after(name, "libc.so") || text_after(name, "libc-") ||
           text_after(name, "libpthread") || text_after(name, "ld-");
}

bool file_is_interpreter(const char *path)
{
    const char *name = path_file_name(path);
    return text_after(name, "python") || text_after(name, "libpython");
}

/* The files of this process. */

/* Most paths serve as they are, which spares a shared file system the questions. */
static void copy_path(const char *name, struct mapped_file *file)
{
    char real[PATH_MAX];
    if (file->is_program && readlink("/proc/self/exe", file->path, sizeof file->path - 1) > 0)
        return;
    if ((name[0] != '/' || strlen(name) >= sizeof file->path) && realpath(name, real))
        name = real;
    memcpy(file->path, name, strnlen(name, sizeof file->path - 1));
}

static int find_among(struct dl_phdr_info *module, size_t info_bytes, void *state)
{
    (void)info_bytes;
    struct mapped_file *file = state;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t first = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || file->first - first >= segment->p_memsz)
            continue;
        *file = (struct mapped_file){first, first + segment->p_memsz, module->dlpi_addr,
                                     !module->dlpi_name[0], ""};
        copy_path(module->dlpi_name, file);
        return true;
    }
    return false;
}

/* dladdr() would search the whole of a large library's symbols. */
bool mapped_file_find(uintptr_t address, struct mapped_file *file)
{
    file->first = address;
    return dl_iterate_phdr(find_among, file);
}

/* Building. */

/* Returns its offset, which is 0 if it is empty or has no room. */
static uint16_t add_name(struct stack *stack, const char *name)
{
    size_t at = 0, bytes = strlen(name) + 1;
    for (; at < stack->names_bytes; at += strlen(stack->names + at) + 1)
        if (strcmp(stack->names + at, name) == 0)
            return (uint16_t)at;
    if (at + bytes > sizeof stack->names)
        return 0;
    memcpy(stack->names + at, name, bytes);
    stack->names_bytes += bytes;
    return (uint16_t)at;
}

void stack_add_frame(struct stack *stack, enum frame_kind kind, uint64_t address, const char *file,
                     const char *function)
{
    stack->names_bytes = MAX(stack->names_bytes, 1);
    struct stack_frame frame = {address, add_name(stack, file), add_name(stack, function), kind};
    int run = 0;
    while (run < stack->frame_count &&
           stack->frames[stack->frame_count - 1 - run].file == frame.file)
        run++;
    if (run == INNER_KEPT + OUTER_KEPT) {
        struct stack_frame *outer = &stack->frames[stack->frame_count-- - OUTER_KEPT];
        memmove(outer, outer + 1, (OUTER_KEPT - 1) * sizeof *outer);
    }
    if (frame.file && stack->frame_count < STACK_FRAME_LIMIT)
        stack->frames[stack->frame_count++] = frame;
}

/* Of each run in installed packages, only the ends are kept: a test runner has dozens. */
static void add_python_frames(struct stack *stack, const char *dump)
{
    struct python_frame frame, next;
    bool is_in_run = false;
    for (bool more = python_next_frame(&dump, &next); more;) {
        frame = next;
        more = python_next_frame(&dump, &next);
        bool is_installed = file_is_installed(frame.file);
        if (!is_in_run || !is_installed || (more && !file_is_installed(next.file)))
            stack_add_frame(stack, FRAME_PYTHON, frame.line, frame.file, frame.function);
        is_in_run = is_installed;
    }
}

void stack_build(const struct raw_stack *raw, struct stack *stack)
{
    memset(stack, 0, sizeof *stack);
    const char *heading_end = raw->python ? strchr(raw->python, '\n') : NULL;
    bool has_python = heading_end && text_after(heading_end, "\n  File ");
    struct mapped_file file = {0};
    for (int i = 0; i < raw->count; i++) {
        uintptr_t address = raw->addresses[i];
        if (address - 1 - file.first >= file.end - file.first &&
            !mapped_file_find(address - 1, &file)) {
            file = (struct mapped_file){0};
            continue;
        }
        if (has_python && file_is_interpreter(file.path))
            break;
        stack_add_frame(stack, file.is_program ? FRAME_PROGRAM : FRAME_LIBRARY, address - file.bias,
                        file.path, "");
    }
    if (has_python)
        add_python_frames(stack, raw->python);
}

void stack_set_callee(struct stack *stack, const char *callee)
{
    memset(stack->callee, 0, sizeof stack->callee);
    if (callee)
        memcpy(stack->callee, callee, strnlen(callee, sizeof stack->callee - 1));
}

void stack_clean(struct stack *stack)
{
    stack->callee[sizeof stack->callee - 1] = stack->names[sizeof stack->names - 1] = '\0';
    stack->frame_count = MIN(stack->frame_count, STACK_FRAME_LIMIT);
    for (int i = 0; i < stack->frame_count; i++) {
        stack->frames[i].file %= sizeof stack->names;
        stack->frames[i].function %= sizeof stack->names;
    }
}

/* Unwinding. */

void trace_add(struct trace *trace, uintptr_t address, bool is_interrupted)
{
    if (trace->count == TRACE_LIMIT) {
        uintptr_t *outer = &trace->addresses[trace->count-- - TRACE_OUTER_KEPT];
        memmove(outer, outer + 1, (TRACE_OUTER_KEPT - 1) * sizeof *outer);
    } else if (is_interrupted && trace->interruption_count < (int)COUNT_OF(trace->interruptions)) {
        trace->interruptions[trace->interruption_count++] = trace->count;
    }
    trace->addresses[trace->count++] = address + is_interrupted;
}

struct unwinding {
    struct trace *trace;
    int steps;
};

static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *state)
{
    struct unwinding *unwinding = state;
    int is_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
    if (address)
        trace_add(unwinding->trace, address, is_interrupted);
    return ++unwinding->steps < TRACE_STEP_LIMIT ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* backtrace() would load libgcc_s, and so allocate, in a process whose heap may be ruined. */
void trace_take(struct trace *trace)
{
    trace->count = trace->interruption_count = 0;
    _Unwind_Backtrace(on_frame, &(struct unwinding){trace, 0});
}

/* The calling thread. */

struct own_stack {
    struct raw_stack raw;
    struct trace trace;
    char python[PYTHON_DUMP_BYTES];
};

static void keep_only_site(const void *site, struct own_stack *own)
{
    own->trace.addresses[0] = (uintptr_t)site;
    own->raw = (struct raw_stack){.addresses = own->trace.addresses, .count = 1};
}

static void unwind(const void *site, struct own_stack *own)
{
    const struct trace *trace = &own->trace;
    trace_take(&own->trace);
    int first = 0;
    while (site && first < trace->count && trace->addresses[first] != (uintptr_t)site)
        first++;
    if (first == trace->count) {
        keep_only_site(site, own);
        return;
    }
    own->raw =
        (struct raw_stack){.addresses = trace->addresses + first, .count = trace->count - first};
    if (python_dump_thread(own->python, sizeof own->python))
        own->raw.python = own->python;
}

void stack_take(const void *site, const char *callee, struct stack *stack)
{
    struct own_stack own;
    unwind(site, &own);
    stack_build(&own.raw, stack);
    stack_set_callee(stack, callee);
}

static uint64_t key_of(const struct raw_stack *raw, const char *callee)
{
    uint64_t key = (uintptr_t)callee;
    for (int i = 0; i < raw->count; i++)
        key = hash_mix(key) + raw->addresses[i];
    for (const char *at = raw->python; at && *at; at++)
        key = hash_mix(key) + (unsigned char)*at;
    return key;
}

const struct stack *stack_keep(const void *site, const char *callee)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static struct map kept;
    struct own_stack own;
    unwind(site, &own);
    pthread_mutex_lock(&mutex);
    struct stack *stack = map_get(&kept, key_of(&own.raw, callee));
    if (!stack && kept.count >= KEPT_STACK_LIMIT) {
        keep_only_site(site, &own);
        stack = map_get(&kept, key_of(&own.raw, callee));
    }
    if (!stack) {
        stack = memory_allocate(sizeof *stack);
        stack_build(&own.raw, stack);
        stack_set_callee(stack, callee);
        map_set(&kept, key_of(&own.raw, callee), stack);
    }
    pthread_mutex_unlock(&mutex);
    return stack;
}
