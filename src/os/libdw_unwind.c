#include "os/libdw_unwind.h"

#include "os/libdw.h"

#include <string.h>
#include <unistd.h>
#include <unwind.h>

/* Stands for the frame pointer of a sleeping thread, which the kernel does not tell. */
#define UNKNOWN_POINTER UINT64_C(0x7777000000000000)

enum { STEP_LIMIT = 4096, GUESS_LIMIT = 64 };

struct stack_walk {
    const struct thread_snapshot *snapshot;
    Dwfl *session;
    struct trace *trace;
    uint64_t frame_pointer;
    int steps;
    uint64_t highest_read; /* of the stack, before it was lost */
    bool is_lost;
};

static bool read_bytes(const struct thread_snapshot *snapshot, uint64_t address, void *to,
                       size_t bytes)
{
    uint64_t offset = address - snapshot->registers[REGISTER_STACK_POINTER];
    if (offset >= snapshot->stack_bytes || offset + bytes > snapshot->stack_bytes)
        return pread(snapshot->memory, to, bytes, (off_t)address) == (ssize_t)bytes;
    memcpy(to, snapshot->stack + offset, bytes);
    return true;
}

/* Files are opened only as the walk comes to them. */
static Dwfl_Module *module_at(Dwfl *session, uint64_t address)
{
    struct mapped_file file;
    if (!mapped_file_find(address, &file))
        return NULL;
    Dwfl_Module *module = dw.dwfl_addrmodule(session, address);
    Dwarf_Addr first = 0, end = 0;
    if (module)
        dw.dwfl_module_info(module, NULL, &first, &end, NULL, NULL, NULL, NULL);
    if (address >= first && address < end)
        return module;
    dw.dwfl_report_begin_add(session);
    module = dw.dwfl_report_elf(session, file.path, file.is_program ? "/proc/self/exe" : file.path,
                                -1, file.bias, true);
    dw.dwfl_report_end(session, NULL, NULL);
    return module;
}

/* What libdw asks of us. */

static int find_no_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                        const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)checksum;
    (void)found;
    return -1;
}

static pid_t next_thread(Dwfl *session, void *walk, void **thread_state)
{
    (void)session;
    pid_t id = !*thread_state;
    *thread_state = walk;
    return id;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *state)
{
    (void)session;
    struct stack_walk *walk = state;
    bool is_read = read_bytes(walk->snapshot, address, word, sizeof *word);
    walk->is_lost |= !is_read;
    if (!walk->is_lost)
        walk->highest_read = address;
    return is_read;
}

static bool set_registers(Dwfl_Thread *thread, void *state)
{
    const struct stack_walk *walk = state;
    Dwarf_Word registers[REGISTER_COUNT];
    memcpy(registers, walk->snapshot->registers, sizeof registers);
    registers[REGISTER_FRAME_POINTER] = walk->frame_pointer;
    dw.dwfl_thread_state_register_pc(thread, walk->snapshot->counter);
    return dw.dwfl_thread_state_registers(thread, 0, REGISTER_COUNT, registers);
}

static int on_frame(Dwfl_Frame *frame, void *state)
{
    struct stack_walk *walk = state;
    Dwarf_Addr address;
    bool is_interrupted = false;
    if (!dw.dwfl_frame_pc(frame, &address, NULL))
        return DWARF_CB_ABORT;
    struct mapped_file file;
    if (!module_at(walk->session, address - (walk->steps > 0)) && walk->steps > 0 &&
        !mapped_file_find(address, &file)) {
        walk->is_lost = true;
        return DWARF_CB_ABORT;
    }
    dw.dwfl_frame_pc(frame, &address, &is_interrupted); /* this needs the module */
    struct trace *trace = walk->trace;
    /* libdw says the same of the frame that returns from a signal handler, just before. */
    if (is_interrupted && trace->interruption_count > 1 &&
        trace->interruptions[trace->interruption_count - 1] == trace->count - 1)
        trace->count--, trace->interruption_count--;
    trace_add(trace, address, is_interrupted);
    return ++walk->steps < STEP_LIMIT ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* Returns whether it came to the thread's first function. */
static bool walk_with(struct stack_walk *walk, uint64_t frame_pointer, struct trace *trace)
{
    *walk = (struct stack_walk){walk->snapshot, walk->session, trace, frame_pointer,
                                .highest_read = walk->snapshot->registers[REGISTER_STACK_POINTER]};
    trace->count = trace->interruption_count = 0;
    dw.dwfl_getthread_frames(walk->session, 1, on_frame, walk);
    return !walk->is_lost;
}

/* Finding a frame pointer again. Only x86-64 code finds its caller by one as a rule. It points just
 * below a return address, but so do the remains of earlier calls, in unset local variables. */

enum call_evidence { CALL_ELSEWHERE, CALL_POSSIBLE, CALL_CERTAIN };

/* What "jmp *distance(%rip)" or "call *distance(%rip)" leads to, given the address after it. */
static uint64_t indirect_target(const struct thread_snapshot *snapshot, uint64_t after)
{
    int32_t distance = 0;
    uint64_t target = 0;
    read_bytes(snapshot, after - sizeof distance, &distance, sizeof distance);
    read_bytes(snapshot, after + (uint64_t)distance, &target, sizeof target);
    return target;
}

/* A call into another file goes by a stub, which jumps, perhaps after an endbr64. */
static uint64_t past_stub(const struct thread_snapshot *snapshot, uint64_t address)
{
    char code[8] = "";
    read_bytes(snapshot, address, code, sizeof code);
    const char *jump = memmem(code, sizeof code, "\xff\x25", 2);
    return jump ? indirect_target(snapshot, address + (uint64_t)(jump - code) + 6) : address;
}

/* Whether the instruction before that address calls `function`. */
static enum call_evidence judge_call(const struct thread_snapshot *snapshot, uint64_t address,
                                     uint64_t function)
{
    unsigned char code[8], *end = code + sizeof code;
    struct mapped_file file;
    if (!mapped_file_find(address, &file) ||
        !read_bytes(snapshot, address - sizeof code, code, sizeof code))
        return CALL_ELSEWHERE;
    if (end[-5] == 0xe8) {
        int32_t distance;
        memcpy(&distance, end - sizeof distance, sizeof distance);
        uint64_t target = address + (uint64_t)distance;
        target = target == function ? target : past_stub(snapshot, target);
        /* A library's entry may have jumped on, to a part of itself. */
        bool enters_library = target - file.first >= file.end - file.first &&
                              mapped_file_find(target, &file) &&
                              function - file.first < file.end - file.first;
        return target == function ? CALL_CERTAIN : enters_library ? CALL_POSSIBLE : CALL_ELSEWHERE;
    }
    if (end[-6] == 0xff && end[-5] == 0x15)
        return indirect_target(snapshot, address) == function ? CALL_CERTAIN : CALL_ELSEWHERE;
    /* Through a register. Other libraries leave too many remains of such calls to go by them. */
    bool is_trusted = file_may_be_users(file.path) || file_is_c_library(file.path);
    for (int length = 2; length <= 7 && is_trusted; length++)
        if (end[-length] == 0xff && (end[1 - length] >> 3 & 7) == 2)
            return CALL_POSSIBLE;
    return CALL_ELSEWHERE;
}

static bool ends_in_c_library(const struct trace *trace)
{
    struct mapped_file file;
    return mapped_file_find(trace->addresses[trace->count - 2], &file) &&
           file_is_c_library(file.path);
}

/* Leaves the trace as it is, unless some candidate leads to the thread's first function. */
static void guess_frame_pointer(struct stack_walk *walk, struct trace *trace)
{
    const struct thread_snapshot *snapshot = walk->snapshot;
    uint64_t function =
        (uintptr_t)_Unwind_FindEnclosingFunction((void *)trace->addresses[trace->count - 1]);
    uint64_t first = round_up(walk->highest_read, 16), address;
    uint64_t end = snapshot->registers[REGISTER_STACK_POINTER] + snapshot->stack_bytes;
    struct trace guess;
    int tries = 0;
    for (enum call_evidence wanted = CALL_CERTAIN; wanted != CALL_ELSEWHERE; wanted--) {
        for (uint64_t at = first; at + 16 <= end && tries < GUESS_LIMIT; at += 16) {
            if (!read_bytes(snapshot, at + 8, &address, sizeof address) ||
                judge_call(snapshot, address, function) != wanted)
                continue;
            tries++;
            if (walk_with(walk, at, &guess) && guess.count > trace->count + 1 &&
                ends_in_c_library(&guess)) {
                *trace = guess;
                return;
            }
        }
    }
}

void snapshot_unwind(const struct thread_snapshot *snapshot, struct trace *trace)
{
    static const Dwfl_Callbacks files = {.find_debuginfo = find_no_file};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    struct stack_walk walk = {.snapshot = snapshot};
    trace->count = trace->interruption_count = 0;
    if (libdw_load() && (walk.session = dw.dwfl_begin(&files))) {
        bool knows = snapshot->has_all_registers;
        /* libdw learns the architecture from a file. */
        if (module_at(walk.session, (uintptr_t)snapshot_unwind) &&
            dw.dwfl_attach_state(walk.session, NULL, 1, &threads, &walk) &&
            !walk_with(&walk, knows ? snapshot->registers[REGISTER_FRAME_POINTER] : UNKNOWN_POINTER,
                       trace) &&
            !knows && trace->count > 0 && REGISTER_FRAME_POINTER == 6)
            guess_frame_pointer(&walk, trace);
        dw.dwfl_end(walk.session);
    }
    if (trace->count == 0)
        trace_add(trace, snapshot->counter, true);
}
