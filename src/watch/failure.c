#include "watch/failure.h"

#include "base/map.h"
#include "job/job.h"
#include "os/futex.h"
#include "os/launcher_output.h"
#include "os/python.h"
#include "os/signals.h"
#include "os/sigterm.h"
#include "watch/sampler.h"
#include "watch/sampling.h"
#include "watch/tool_process.h"

#include <poll.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { SIGNAL_STACK_BYTES = 128 * KIB, WORDS_BYTES = 8 * KIB };

/* A rank that has nothing new to say lets the one that spoke be the first to end. Between hosts, a
 * launcher may kill all ranks as soon as one has ended. */
enum { YIELD_MS = 100, OTHER_HOSTS_MS = 500 };

#define SPEAKER_PATIENCE_NS ((TOOL_PATIENCE_SECONDS + 1) * SECOND_NS)
#define SILENCE_PATIENCE_NS (500 * MILLISECOND_NS)

static const struct monitor_segment *_Atomic watched;
static int rank_pid; /* a forked child inherits the handlers, but is no rank */

/* One thread of a rank fails at a time. Its memory is static, since a signal's stack may be small.
 */
static struct {
    _Atomic int thread;
    volatile sig_atomic_t is_unwinding;
    sigjmp_buf after_unwinding;
    struct trace trace;
    struct stack stack;
    char python[PYTHON_DUMP_BYTES], words[WORDS_BYTES];
} failing;

static int own_thread(void)
{
    return (int)syscall(SYS_gettid);
}

/* Taking the stack. */

static void unwind(void)
{
    sigset_t faults, before;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &faults, &before);
    failing.is_unwinding = true;
    if (!sigsetjmp(failing.after_unwinding, true))
        trace_take(&failing.trace);
    if (!sigsetjmp(failing.after_unwinding, true))
        python_dump_thread(failing.python, sizeof failing.python);
    failing.is_unwinding = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* With no call, it begins where the signal came. */
static void build_stack(struct origin call)
{
    const struct trace *trace = &failing.trace;
    int first = !call.name && trace->interruption_count > 0 ? trace->interruptions[0] : 0;
    for (int at = trace->count - 1; at >= 0; at--)
        first = trace->addresses[at] == (uintptr_t)call.site ? at : first;
    stack_build(&(struct raw_stack){trace->addresses + first, trace->count - first, failing.python},
                &failing.stack);
    stack_set_callee(&failing.stack, call.name);
    failing.stack.is_interrupted = !call.name;
}

/* Speaking. */

/* False if another rank has failed at that place, or enough have failed at others. */
static bool claim_place(struct segment_header *header)
{
    uint64_t key = hash_bytes(&failing.stack, sizeof failing.stack) | 1;
    for (size_t at = 0; at < COUNT_OF(header->failed_places); at++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&header->failed_places[at], &found, key) || found == key)
            return !found;
    }
    return false;
}

static void await_speakers(struct segment_header *header)
{
    int64_t until_ns = clock_now_ns() + SPEAKER_PATIENCE_NS;
    while (atomic_load(&header->speaker_count) > 0 && clock_now_ns() < until_ns)
        poll(NULL, 0, 2);
}

static void print_with_stack(const char *reason)
{
    size_t length = strnlen(reason, sizeof failing.words / 2);
    memcpy(failing.words, reason, length);
    tool_name_stack(&failing.stack, failing.words + length, sizeof failing.words - length);
    notice_write(failing.words);
}

static void speak(const char *reason)
{
    const struct monitor_segment *segment = getpid() == rank_pid ? watched : NULL;
    if (!segment) {
        print_with_stack(reason);
        return;
    }
    atomic_fetch_add(&segment->header->speaker_count, 1);
    bool is_new = claim_place(segment->header);
    if (is_new)
        print_with_stack(reason);
    atomic_fetch_sub(&segment->header->speaker_count, 1);
    await_speakers(segment->header);
    if (!is_new)
        poll(NULL, 0, YIELD_MS);
}

/* False if this thread has failed before, or another is taking too long to end the rank. */
static bool take_turn(void)
{
    int64_t until_ns = clock_now_ns() + 2 * SPEAKER_PATIENCE_NS;
    for (int other = 0; !atomic_compare_exchange_strong(&failing.thread, &other, own_thread());
         other = 0) {
        if (other == own_thread() || clock_now_ns() > until_ns)
            return false;
        poll(NULL, 0, 10);
    }
    return true;
}

/* Just before this rank has the launcher end the others. */
static void announce(void)
{
    const struct monitor_segment *segment = watched;
    if (!segment || getpid() != rank_pid)
        return;
    segment_finish_ending(segment->header);
    if (sigterm_only_complains()) {
        sampling_ask(segment, EVERY_LOCAL_RANK, WISH_SILENCE);
        sampling_await(segment, EVERY_LOCAL_RANK, SILENCE_PATIENCE_NS);
    }
}

/* Termination. */

static void tell_of_termination(void)
{
    const struct monitor_segment *segment = watched;
    if (!segment || getpid() != rank_pid)
        return;
    await_speakers(segment->header);
    bool was_told = segment_ending_is_told(segment->header);
    sampler_tell_whereabouts();
    if (!was_told && job.host_count > 1)
        poll(NULL, 0, OTHER_HOSTS_MS);
}

/* A signal is blocked while its handler runs. */
static bool is_in_handler_of_termination(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return failing.trace.interruption_count > 0 && sigismember(&blocked, SIGTERM) &&
           !sigismember(&blocked, SIGSEGV);
}

void failure_tell(const char *reason, struct origin call)
{
    if (!take_turn()) {
        notice_write(reason);
        return;
    }
    unwind();
    if (watched && is_in_handler_of_termination()) {
        tell_of_termination();
        return;
    }
    sigset_t mask = signals_block();
    build_stack(call);
    speak(reason);
    announce();
    signals_restore(&mask);
}

/* From the start, since a call before MPI_Init can fail too. */
static __attribute__((constructor)) void let_notices_reach_launcher(void)
{
    notice_open_copy = launcher_output_open;
}

/* Signals. */

static bool is_handled_by(int signal, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_sigaction == handler;
}

/* It comes when the handler has returned, so a core file shows the program as the signal found it.
 */
static void send_again(int signal, siginfo_t *info)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (!info || syscall(SYS_rt_tgsigqueueinfo, getpid(), own_thread(), signal, info) != 0)
        raise(signal);
}

static void on_termination(int signal, siginfo_t *info, void *context)
{
    (void)context;
    if (!is_handled_by(signal, on_termination)) /* a later handler calls the one that it replaced */
        return;
    tell_of_termination();
    send_again(signal, info);
}

static void on_crash(int signal, siginfo_t *info, void *context)
{
    (void)context;
    if (failing.is_unwinding && failing.thread == own_thread())
        siglongjmp(failing.after_unwinding, 1);
    info = is_handled_by(signal, on_crash) ? info : NULL;
    if (getpid() == rank_pid && take_turn()) {
        char reason[96];
        int length = snprintf(reason, sizeof reason, "rank %d crashed with SIG%s", job.rank,
                              signals_abbreviation(signal));
        if (info && info->si_code > 0 && (signal == SIGSEGV || signal == SIGBUS))
            snprintf(reason + length, sizeof reason - (size_t)length, ", on address 0x%lx",
                     (unsigned long)info->si_addr);
        signals_block();
        unwind();
        build_stack((struct origin){0});
        speak(reason);
        announce();
    }
    send_again(signal, info);
}

static void handle_if_free(int signal, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART},
                     before;
    if (sigaction(signal, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        sigaction(signal, &action, NULL);
}

/* So that a thread whose stack has overflowed can still speak. */
static void give_signal_stack(void)
{
    stack_t stack;
    if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    stack = (stack_t){.ss_sp = mmap(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0),
                      .ss_size = SIGNAL_STACK_BYTES};
    if (stack.ss_sp != MAP_FAILED)
        sigaltstack(&stack, NULL);
}

void failure_watch_start(const struct monitor_segment *segment)
{
    rank_pid = getpid();
    watched = segment;
    job_on_abort = announce;
    launcher_output_keep();
}

void failure_handle_signals(void)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct mapped_file library;
    if (mapped_file_find((uintptr_t)on_crash, &library) && library.is_program)
        tool_path(); /* while the heap is sound */
    give_signal_stack();
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        handle_if_free(crashes[i], on_crash);
    handle_if_free(SIGTERM, on_termination);
}

/* While one thread tells of its crash, another must not end the rank as if all were well. */
static __attribute__((destructor)) void await_failing_thread(void)
{
    if (failing.thread && getpid() == rank_pid)
        take_turn();
}

void failure_watch_stop(void)
{
    await_failing_thread();
    watched = NULL;
    if (is_handled_by(SIGTERM, on_termination))
        signal(SIGTERM, SIG_DFL);
}
