#include "tools/mpiexec/supervisor.h"

#include "base/memory.h"
#include "job/launch_request.h"
#include "os/clock.h"
#include "os/signals.h"
#include "tools/mpiexec/children.h"
#include "tools/mpiexec/debugger.h"
#include "tools/mpiexec/last_look.h"
#include "tools/mpiexec/latecomers.h"
#include "tools/mpiexec/leftovers.h"
#include "tools/mpiexec/output.h"
#include "tools/mpiexec/pmi_server.h"
#include "tools/mpiexec/proxy.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* When ranks exit by themselves, the others are often about to, and may be printing the reason. */
#define LAST_WORDS_NS (250 * MILLISECOND_NS)
/* Between SIGTERM and SIGKILL, when the job has failed. */
#define TERM_PATIENCE_NS SECOND_NS
/* Tools such as timeout(1) send one signal twice, which must not count as insisting. */
#define REPEAT_NS (500 * MILLISECOND_NS)

enum { SPARE_FILES = 16, NOBODY = -1, CAUSE_BYTES = 512 };

/* Each phase gives way to the next at `due_ns`. */
enum phase { PHASE_RUNNING, PHASE_LAST_WORDS, PHASE_ASKED, PHASE_KILLED, PHASE_ABANDONED };

static const struct launch_plan *plan;
static struct pmi_server server;
static struct proxy *proxies;
static int proxy_count, ranks_per_proxy;

static enum phase phase;
static int64_t due_ns = INT64_MAX;
static int64_t interrupted_ns; /* when a signal or the timeout ended the job; 0 if neither did */
static int terminal_signal;    /* the key that did, if any */
static bool lost_proxy, has_released;
static int departed_rank = NOBODY; /* one that has exited, so that no barrier can complete */

static bool decided;
static int status;
static char cause[CAUSE_BYTES];

PRINTF_LIKE(2, 3) static void decide(int new_status, const char *format, ...)
{
    if (decided)
        return;
    decided = true;
    status = new_status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    text_make_printable(cause);
}

static void ranks_signal(int signal, bool ending)
{
    for (int at = 0; at < proxy_count; at++)
        proxy_signal(&proxies[at], signal, ending);
}

static bool phase_enter(enum phase next, int64_t length_ns)
{
    if (phase >= next)
        return false;
    phase = next;
    due_ns = clock_now_ns() + length_ns;
    return true;
}

static void job_end(void)
{
    if (phase_enter(PHASE_ASKED, MIN(TERM_PATIENCE_NS, plan->kill_after_ns)))
        ranks_signal(SIGTERM, true);
}

static void phase_expire(void)
{
    if (phase == PHASE_RUNNING) {
        decide(STATUS_TIMEOUT, "the job was ended at its timeout of %g s",
               (double)plan->timeout_ns / SECOND_NS);
        last_look_take("the job has reached its timeout");
        interrupted_ns = clock_now_ns();
        phase_enter(PHASE_ASKED, plan->kill_after_ns);
        ranks_signal(SIGTERM, true);
    } else if (phase == PHASE_LAST_WORDS) {
        job_end();
    } else if (phase == PHASE_ASKED) {
        phase_enter(PHASE_KILLED, TERM_PATIENCE_NS);
        ranks_signal(SIGKILL, true);
    } else if (interrupted_ns) {
        phase = PHASE_ABANDONED;
    } else {
        due_ns = INT64_MAX; /* only output is left, and its reader may take its time */
    }
}

static void on_signal(const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    /* See dynamic/child_job.h. After SIGTERM the ranks would say where they were, to no purpose. */
    if (signal == SIGTERM && info->ssi_code >= POLL_IN && info->ssi_code <= POLL_HUP) {
        decide(STATUS_SIGNAL + signal, "it was ended along with its parent");
        signal = SIGHUP;
    }
    if (signal == SIGTERM && phase == PHASE_RUNNING)
        last_look_take("the job was sent SIGTERM");
    if (signal == SIGUSR1 || signal == SIGUSR2) {
        ranks_signal(signal, false);
    } else if (phase_enter(PHASE_ASKED, plan->kill_after_ns)) {
        /* The terminal's keys have signalled the ranks already. */
        if (info->ssi_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT))
            terminal_signal = signal;
        else
            ranks_signal(signal, true);
        interrupted_ns = clock_now_ns();
    } else if (clock_now_ns() - interrupted_ns > REPEAT_NS) {
        interrupted_ns = clock_now_ns();
        phase_expire();
    }
}

static const char *signal_hint(int signal)
{
    if (signal == SIGKILL && phase < PHASE_KILLED)
        return "; if nobody sent it, the host may have run out of memory";
    return "";
}

static void on_exit_of(int rank, int wait_status)
{
    const char *name = plan->programs[plan_appnum(plan, rank)].command.words[0];
    int code = WEXITSTATUS(wait_status);
    enum stage stage = server.stages[rank];
    departed_rank = rank;
    roll_note_exit(&server.roll, rank);
    if (WIFSIGNALED(wait_status)) {
        int signal = WTERMSIG(wait_status);
        decide(STATUS_SIGNAL + signal, "rank %d (%s) was killed by signal %d (SIG%s, %s)%s%s", rank,
               name, signal, signals_abbreviation(signal), strsignal(signal),
               WCOREDUMP(wait_status) ? " and dumped core" : "", signal_hint(signal));
        if (stage != STAGE_FINALIZED)
            job_end();
    } else if (stage == STAGE_JOINED || stage == STAGE_IN_BARRIER) {
        decide(code ? code : STATUS_FAILURE,
               "rank %d (%s) exited with status %d without calling MPI_Finalize", rank, name, code);
        phase_enter(PHASE_LAST_WORDS, LAST_WORDS_NS);
    } else if (code != 0) {
        decide(code, "rank %d (%s) exited with status %d", rank, name, code);
        /* After MPI_Finalize nobody depends on it, and the others may be writing results. */
        if (stage != STAGE_FINALIZED)
            phase_enter(PHASE_LAST_WORDS, LAST_WORDS_NS);
    }
}

static void reply_send(int rank, const char *line)
{
    int first = rank == EVERY_RANK ? 0 : rank / ranks_per_proxy;
    int last = rank == EVERY_RANK ? proxy_count - 1 : first;
    for (int at = first; at <= last; at++) {
        if (proxy_message_send(proxies[at].socket, PROXY_LINE, rank, 0, line, MSG_DONTWAIT) < 0 &&
            errno == EAGAIN) {
            decide(STATUS_FAILURE, "a rank sends PMI requests without waiting for their answers");
            job_end();
        }
    }
}

static void on_line(int rank, char *line)
{
    struct pmi_answer answer;
    pmi_server_answer(&server, rank, line, &answer);
    if (answer.kind == ANSWER_RANK || answer.kind == ANSWER_EVERYBODY) {
        reply_send(answer.kind == ANSWER_RANK ? rank : EVERY_RANK, answer.line);
    } else if (answer.kind == ANSWER_ABORT) {
        decide(answer.status, "rank %d ended the job with status %d", rank, answer.status);
        job_end();
    } else if (answer.kind == ANSWER_REFUSE) {
        decide(STATUS_FAILURE, "rank %d sent a request that mpiexec does not serve: %.60s", rank,
               line);
        job_end();
    }
}

static void on_message(struct proxy_message *message)
{
    switch (message->kind) {
    case PROXY_LINE:
        debugger_note_rank(plan, message->rank, message->value);
        on_line(message->rank, message->line);
        break;
    case PROXY_EXIT:
        on_exit_of(message->rank, message->value);
        break;
    case PROXY_START_FAILED:
        decide(STATUS_FAILURE, "cannot start rank %d: %s; see `ulimit -u` and `ulimit -n`",
               message->rank, strerror(message->value));
        job_end();
        break;
    case PROXY_LEFTOVERS:
        proxies[message->rank / ranks_per_proxy].leftovers = message->value;
        break;
    case PROXY_RELEASE:
        break;
    case PROXY_OUTPUT_FAILED:
        decide(message->value == EPIPE ? STATUS_SIGNAL + SIGPIPE : STATUS_FAILURE,
               "the job was ended, since its output cannot be written: %s",
               strerror(message->value));
        job_end();
        break;
    }
    if (server.barrier_count > 0 && departed_rank != NOBODY) {
        decide(STATUS_FAILURE, "rank %d exited without calling MPI_Init, where others wait for it",
               departed_rank);
        phase_enter(PHASE_LAST_WORDS, LAST_WORDS_NS);
    }
    if (server.roll.missing != ROLL_NOBODY) {
        decide(STATUS_FAILURE,
               "rank %d exited without calling MPI_Init or MPI_Session_init, and others need it",
               server.roll.missing);
        phase_enter(PHASE_LAST_WORDS, LAST_WORDS_NS);
    }
}

/* False once the proxy has ended. */
static bool proxy_serve(struct proxy *proxy)
{
    struct proxy_message message;
    ssize_t got = proxy_message_receive(proxy->socket, &message);
    if (got > 0)
        on_message(&message);
    if (got != 0)
        return true;
    close(proxy->socket);
    proxy->socket = -1;
    int wait_status = 0;
    if (!has_released)
        waitpid(proxy->pid, &wait_status, 0);
    if (wait_status != 0) {
        lost_proxy = true;
        decide(STATUS_FAILURE, "the parent process of ranks %d-%d was killed", proxy->first_rank,
               proxy->first_rank + proxy->rank_count - 1);
        job_end();
    }
    return false;
}

/* See leftovers.h. With a container's first process, all its others would end. */
static void leftovers_settle(void)
{
    static bool has_told;
    bool has_some = false, are_idle = getpid() != 1;
    for (const struct proxy *proxy = proxies; proxy < proxies + proxy_count; proxy++) {
        if (proxy->socket >= 0 && proxy->leftovers == LEFTOVERS_UNKNOWN)
            return;
        has_some |= proxy->socket >= 0;
        are_idle &= proxy->socket < 0 || proxy->leftovers == LEFTOVERS_IDLE;
    }
    if (!has_some || has_released || phase != PHASE_RUNNING || (has_told && !are_idle))
        return;
    has_told = true;
    has_released = are_idle;
    output_finish_line();
    notice("the ranks have ended, and processes that they started %s",
           are_idle ? "are left running; a batch system may end those with the job's script"
                    : "have not; mpiexec waits for those");
    for (int at = 0; are_idle && at < proxy_count; at++)
        proxy_message_send(proxies[at].socket, PROXY_RELEASE, EVERY_RANK, 0, "", 0);
}

/* Signals that were ignored on entry, as under nohup, stay ignored. */
static int signals_catch(sigset_t *original)
{
    static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t at = 0; at < COUNT_OF(forwarded); at++) {
        struct sigaction action;
        if (sigaction(forwarded[at], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&caught, forwarded[at]);
    }
    sigset_t blocked = caught;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, original);
    signal(SIGCHLD, SIG_DFL);
    int signals = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals < 0)
        tool_fail(STATUS_FAILURE, "cannot catch signals: %m");
    return signals;
}

/* Returns how many proxies the job needs. */
static int proxies_plan(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    for (;;) {
        int free_files = (int)MIN(files.rlim_cur, MIB) - SPARE_FILES;
        ranks_per_proxy = MIN(MAX(free_files / FILES_PER_RANK, 1), PROXY_RANK_LIMIT);
        int needed = (plan->rank_count - 1) / ranks_per_proxy + 1;
        if (needed <= MAX(free_files, 1))
            return needed;
        if (files.rlim_cur == files.rlim_max)
            tool_fail(STATUS_FAILURE,
                      "a limit of %d open files is too low for %d ranks; raise it "
                      "with `ulimit -n`",
                      free_files + SPARE_FILES, plan->rank_count);
        files.rlim_cur = MIN(2 * files.rlim_cur, files.rlim_max);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void proxies_start(const sigset_t *mask)
{
    int needed = proxies_plan();
    proxies = memory_zeroed((size_t)needed, sizeof *proxies);
    for (; proxy_count < needed; proxy_count++) {
        struct proxy *proxy = &proxies[proxy_count];
        proxy->first_rank = proxy_count * ranks_per_proxy;
        proxy->rank_count = MIN(ranks_per_proxy, plan->rank_count - proxy->first_rank);
        if (!proxy_start(proxies, proxy_count, plan, mask)) {
            on_message(&(struct proxy_message){PROXY_START_FAILED, proxy->first_rank, errno, ""});
            break;
        }
    }
}

static void supervise(int signals)
{
    struct pollfd *events = memory_zeroed((size_t)proxy_count + 1, sizeof *events);
    for (int running = proxy_count; running > 0 && phase != PHASE_ABANDONED;) {
        events[0] = (struct pollfd){signals, POLLIN, 0};
        for (int at = 0; at < proxy_count; at++)
            events[at + 1] = (struct pollfd){proxies[at].socket, POLLIN, 0};
        int64_t look_ns = phase == PHASE_RUNNING ? latecomers_attend(&server) : INT64_MAX;
        poll(events, (nfds_t)proxy_count + 1, milliseconds_until(MIN(due_ns, look_ns)));

        struct signalfd_siginfo info;
        if (events[0].revents && read(signals, &info, sizeof info) > 0)
            on_signal(&info);
        for (int at = 0; at < proxy_count; at++)
            if (events[at + 1].revents && !proxy_serve(&proxies[at]))
                running--;
        leftovers_settle();
        if (clock_now_ns() >= due_ns)
            phase_expire();
    }
    free(events);
}

int supervisor_run(const struct launch_plan *to_run)
{
    plan = to_run;
    if (plan->timeout_ns > 0)
        due_ns = clock_now_ns() + plan->timeout_ns;
    sigset_t original;
    int signals = signals_catch(&original);
    pmi_server_start(&server, plan, getpid());
    output_start(plan);
    children_adopt();
    proxies_start(&original);
    supervise(signals);
    if (lost_proxy || phase == PHASE_ABANDONED)
        children_end();

    /* Standard error may be the very file that nobody reads. */
    struct pollfd room = {STDERR_FILENO, POLLOUT, 0};
    if (decided && poll(&room, 1, interrupted_ns ? 0 : -1) > 0) {
        output_finish_line();
        if (getenv(PARENT_VARIABLE))
            notice("child job %d: %s", getpid(), cause);
        else
            notice("%s", cause);
    }
    /* A shell stops its script after Ctrl-C only if the command died of it. */
    if (terminal_signal == SIGINT && status == STATUS_SIGNAL + SIGINT) {
        sigprocmask(SIG_SETMASK, &original, NULL);
        raise(SIGINT);
    }
    return phase == PHASE_ABANDONED && !decided ? STATUS_FAILURE : status;
}
