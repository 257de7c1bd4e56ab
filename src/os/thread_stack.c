#include "os/thread_stack.h"

#include "base/memory.h"
#include "os/futex.h"
#include "os/libdw_unwind.h"
#include "os/python.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define LOOK_EVERY_NS (2 * MILLISECOND_NS)
#define LONGEST_HOLD_NS (500 * MILLISECOND_NS)

enum { ALL_PYTHON_BYTES = 256 * KIB };

struct thread_copy {
    struct thread_snapshot snapshot;
    bool has_python;
    char python[ALL_PYTHON_BYTES];
};

/* Empty if the thread has ended. */
static void read_about(int process, int thread, const char *name, char *text, size_t text_bytes)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", process, thread, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t bytes = read(file, text, text_bytes - 1);
    text[MAX(bytes, 0)] = '\0';
    if (file >= 0)
        close(file);
}

char thread_state(int process, int thread)
{
    char line[512];
    read_about(process, thread, "stat", line, sizeof line);
    const char *name_end = strrchr(line, ')');
    return name_end ? name_end[2] : 'X';
}

static void copy_memory(struct thread_copy *copy)
{
    struct thread_snapshot *snapshot = &copy->snapshot;
    ssize_t bytes = pread(snapshot->memory, snapshot->stack, sizeof snapshot->stack,
                          (off_t)snapshot->registers[REGISTER_STACK_POINTER]);
    snapshot->stack_bytes = (size_t)MAX(bytes, 0);
    copy->has_python = python_dump_all_threads(copy->python, sizeof copy->python);
}

/* A thread that sleeps. See /proc/pid/syscall in proc(5): the line ends with the stack pointer and
 * the program counter, unless it is "running". */
static bool copy_if_asleep(int thread, struct thread_copy *copy)
{
    char before[256], after[256];
    read_about(getpid(), thread, "syscall", before, sizeof before);
    const char *counter = strrchr(before, ' ');
    const char *pointer = counter ? memrchr(before, ' ', (size_t)(counter - before)) : NULL;
    if (!pointer)
        return false;
    copy->snapshot.counter = strtoull(counter, NULL, 16);
    copy->snapshot.registers[REGISTER_STACK_POINTER] = strtoull(pointer, NULL, 16);
    copy_memory(copy);
    read_about(getpid(), thread, "syscall", after, sizeof after);
    return strcmp(before, after) == 0;
}

/* A thread that runs. */

enum { HOLD_NONE, HOLD_WANTED, HOLD_ARRIVING, HOLD_STANDING };

static struct {
    _Atomic uint32_t state; /* the taker sets NONE and WANTED, and the handler the others */
    int thread;
    mcontext_t context;
} hold;

static void stand_still(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    int saved = errno;
    uint32_t wanted = HOLD_WANTED;
    if (syscall(SYS_gettid) == hold.thread &&
        atomic_compare_exchange_strong(&hold.state, &wanted, HOLD_ARRIVING)) {
        hold.context = ((const ucontext_t *)context)->uc_mcontext;
        atomic_store(&hold.state, HOLD_STANDING);
        futex_wake_all(&hold.state);
        futex_wait(&hold.state, HOLD_STANDING, LONGEST_HOLD_NS);
    }
    errno = saved;
}

static void copy_registers(const mcontext_t *context, struct thread_snapshot *snapshot)
{
#ifdef __aarch64__
    memcpy(snapshot->registers, context->regs, sizeof context->regs);
    snapshot->registers[REGISTER_STACK_POINTER] = context->sp;
    snapshot->counter = context->pc;
#else
    static const int order[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15};
    for (int number = 0; number < REGISTER_COUNT; number++)
        snapshot->registers[number] = (uint64_t)context->gregs[order[number]];
    snapshot->counter = (uint64_t)context->gregs[REG_RIP];
#endif
    snapshot->has_all_registers = true;
}

/* One that the program leaves alone, and that does nothing if it comes late. 0 if there is none. */
static int free_signal(int thread)
{
    static const int signals[] = {SIGURG, SIGWINCH};
    char status[8 * KIB];
    read_about(getpid(), thread, "status", status, sizeof status);
    const char *mask = strstr(status, "\nSigBlk:");
    uint64_t blocked = mask ? strtoull(mask + strlen("\nSigBlk:"), NULL, 16) : UINT64_MAX;
    struct sigaction action;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (!(blocked >> (signals[i] - 1) & 1) && sigaction(signals[i], NULL, &action) == 0 &&
            action.sa_handler == SIG_DFL)
            return signals[i];
    return 0;
}

struct trap {
    int signal; /* 0 if none is set */
    int timer;
};

static struct trap trap_set(int thread)
{
    enum { OF_THREAD = 4, USER_TIME = 1 }; /* the kernel's numbers for a thread's clocks */
    struct trap trap = {.signal = free_signal(thread)};
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = trap.signal, ._sigev_un._tid = thread};
    clockid_t clock = (clockid_t)(~(unsigned)thread << 3 | OF_THREAD | USER_TIME);
    if (!trap.signal || syscall(SYS_timer_create, clock, &event, &trap.timer) != 0)
        return (struct trap){0};
    struct sigaction action = {.sa_sigaction = stand_still,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(trap.signal, &action, NULL);
    hold.thread = thread;
    atomic_store(&hold.state, HOLD_WANTED);
    syscall(SYS_timer_settime, trap.timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    return trap;
}

static void trap_clear(struct trap trap)
{
    if (!trap.signal)
        return;
    for (uint32_t state = HOLD_WANTED;
         !atomic_compare_exchange_strong(&hold.state, &state, HOLD_NONE);)
        state = state == HOLD_ARRIVING ? HOLD_STANDING : state;
    futex_wake_all(&hold.state);
    syscall(SYS_timer_delete, trap.timer);
    struct sigaction action;
    if (sigaction(trap.signal, NULL, &action) == 0 && action.sa_sigaction == stand_still)
        sigaction(trap.signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static bool copy_thread(const struct stack_order *order, struct thread_copy *copy)
{
    struct trap trap = {0};
    bool is_copied = copy_if_asleep(order->thread, copy);
    while (!is_copied && clock_now_ns() < order->until_ns &&
           !strchr("XZ", thread_state(getpid(), order->thread))) {
        if (!trap.signal)
            trap = trap_set(order->thread);
        futex_wait(&hold.state, trap.signal ? HOLD_WANTED : HOLD_NONE, LOOK_EVERY_NS);
        if (atomic_load(&hold.state) == HOLD_STANDING) {
            copy_registers(&hold.context, &copy->snapshot);
            copy_memory(copy);
            is_copied = true;
        } else {
            is_copied = copy_if_asleep(order->thread, copy) &&
                        atomic_load(&hold.state) <= HOLD_WANTED; /* or it sleeps in the handler */
        }
    }
    trap_clear(trap);
    return is_copied;
}

/* The kernel knows a thread's list of robust mutexes, which lies within its pthread_t. */
static const char *python_frames_of(int thread, const struct thread_copy *copy)
{
    void *list;
    size_t bytes;
    return copy->has_python && syscall(SYS_get_robust_list, thread, &list, &bytes) == 0
               ? python_find_thread(copy->python, (uintptr_t)list)
               : NULL;
}

/* A thread that waits in this library, within a signal handler, is shown where the signal came. */
static int first_of_program(const struct trace *trace)
{
    int signalled = trace->interruption_count > 1 ? trace->interruptions[1] : 0;
    struct mapped_file file;
    for (int at = 0; at < signalled; at++)
        if (mapped_file_find(trace->addresses[at], &file) && file_is_mpi(file.path))
            return signalled;
    return 0;
}

/* -1 if the thread is outside MPI, or in a function of the program's that MPI has called. */
static int first_in_mpi(const struct trace *trace, int at)
{
    struct mapped_file file;
    for (; at < trace->count && mapped_file_find(trace->addresses[at] - 1, &file) &&
           !file_may_be_users(file.path);
         at++)
        if (file_is_mpi(file.path))
            return at;
    return -1;
}

static void build(const struct stack_order *order, const struct thread_copy *copy,
                  struct stack *stack)
{
    struct trace trace;
    snapshot_unwind(&copy->snapshot, &trace);
    int first = first_of_program(&trace);
    int call = first_in_mpi(&trace, first), site = first;
    while (site < trace.count && trace.addresses[site] != (uintptr_t)order->site)
        site++;
    first = call >= 0 ? call : first;
    stack_build(&(struct raw_stack){trace.addresses + first, trace.count - first,
                                    python_frames_of(order->thread, copy)},
                stack);
    stack_set_callee(stack, call < 0 ? NULL : site < trace.count ? order->callee : "MPI");
    stack->is_interrupted = call < 0;
}

bool thread_take_stack(const struct stack_order *order, struct stack *stack)
{
    struct thread_copy *copy = calloc(1, sizeof *copy);
    if (!copy)
        return false;
    copy->snapshot.memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    bool is_copied = copy_thread(order, copy);
    if (is_copied)
        build(order, copy, stack);
    if (copy->snapshot.memory >= 0)
        close(copy->snapshot.memory);
    free(copy);
    return is_copied;
}
