#include "tools/mpiexec/proxy.h"

#include "base/memory.h"
#include "job/contact.h"
#include "os/clock.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/children.h"
#include "tools/mpiexec/cpu_claims.h"
#include "tools/mpiexec/leftovers.h"
#include "tools/mpiexec/output.h"
#include "tools/mpiexec/output_files.h"
#include "tools/mpiexec/rank.h"
#include "tools/mpiexec/terminal.h"
#include "tools/mpiexec/thread_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIGNAL_ORDER SIGRTMIN /* carries the signal for the ranks, and ORDER_ENDING */
#define SIGNAL_PARENT_DIED (SIGRTMIN + 1)

enum { ORDER_ENDING = 0x100 };
enum { OWN_EVENTS = 3, RANK_EVENTS = 3 };

struct proxy_rank {
    volatile pid_t pid; /* 0 unless a signal can safely be sent there */
    int pmi, ranks_pmi; /* its end is kept for a program whose wrapper has closed it */
    struct output_stream out, err;
    size_t line_bytes;
    char *line;
};

static struct proxy self;
static struct proxy_rank ranks[PROXY_RANK_LIMIT];
static struct watched_rank watched[PROXY_RANK_LIMIT];
static int started_count, running_count;
static struct launcher_contact contact;
static int contact_socket;
static bool is_released;
static volatile sig_atomic_t ending_signal;

ssize_t proxy_message_send(int socket, enum proxy_message_kind kind, int rank, int value,
                           const char *line, int flags)
{
    struct proxy_message message = {kind, rank, value, ""};
    snprintf(message.line, sizeof message.line, "%s", line);
    return send(socket, &message, offsetof(struct proxy_message, line) + strlen(message.line) + 1,
                flags | MSG_NOSIGNAL);
}

ssize_t proxy_message_receive(int socket, struct proxy_message *message)
{
    /* A peer that closed with messages unread gives one ECONNRESET, ahead of those that it sent. */
    ssize_t got = recv(socket, message, sizeof *message, MSG_DONTWAIT);
    return got < 0 && errno == ECONNRESET ? recv(socket, message, sizeof *message, MSG_DONTWAIT)
                                          : got;
}

int milliseconds_until(int64_t due_ns)
{
    int64_t wait = (due_ns - clock_now_ns()) / MILLISECOND_NS + 1;
    return due_ns == INT64_MAX ? -1 : (int)MIN(MAX(wait, 0), INT_MAX);
}

static void tell(enum proxy_message_kind kind, const struct proxy_rank *rank, int value,
                 const char *line)
{
    proxy_message_send(self.socket, kind, self.first_rank + (int)(rank - ranks), value, line, 0);
}

static void on_order(int signal, siginfo_t *info, void *context)
{
    (void)context;
    if (signal == SIGNAL_PARENT_DIED) {
        children_end();
        _exit(STATUS_FAILURE);
    }
    int saved = errno;
    int order = info->si_value.sival_int;
    if (order & ORDER_ENDING)
        ending_signal = order & ~ORDER_ENDING;
    for (const struct proxy_rank *rank = ranks; rank < ranks + self.rank_count; rank++) {
        if (rank->pid > 0)
            kill(rank->pid, order & ~ORDER_ENDING);
        if (rank->pid > 0 && order & ORDER_ENDING)
            kill(rank->pid, SIGCONT);
    }
    errno = saved;
}

static void orders_mask(int how)
{
    sigset_t orders;
    sigemptyset(&orders);
    sigaddset(&orders, SIGNAL_ORDER);
    sigaddset(&orders, SIGNAL_PARENT_DIED);
    sigprocmask(how, &orders, NULL);
}

void proxy_signal(const struct proxy *proxy, int signal, bool ending)
{
    if (proxy->socket >= 0)
        sigqueue(proxy->pid, SIGNAL_ORDER,
                 (union sigval){.sival_int = signal | (ending ? ORDER_ENDING : 0)});
}

/* Ranks stay in mpiexec's process group, so the terminal works for them as for any program. */
static _Noreturn void rank_run(const struct launch_plan *plan, int number, int pmi, int out,
                               int err)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != self.pid)
        _exit(STATUS_FAILURE);
    binding_apply(number);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    if (number != plan->input_rank) {
        close(STDIN_FILENO);
        open("/dev/null", O_RDONLY);
    }
    /* The lowest free number, since shells cannot name high ones. */
    close(self.socket);
    variable_set_number("PMI_FD", dup(pmi));
    variable_set_number("PMI_RANK", number);
    variable_set_number("MPI_LOCALRANKID", number);
    /* Python holds back what it prints to a pipe. Its pieces become whole lines again here. */
    if (!plan->output_pattern && !plan->error_pattern)
        setenv("PYTHONUNBUFFERED", "1", 0);
    output_files_open(plan, number);
    rank_become(plan, &plan->programs[plan_appnum(plan, number)]);
}

static bool rank_start(struct proxy_rank *rank, const struct launch_plan *plan,
                       const sigset_t *mask)
{
    int number = self.first_rank + (int)(rank - ranks);
    int pmi[2], out[2], err[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pmi) ||
        terminal_or_pipe_open(out, STDOUT_FILENO) || terminal_or_pipe_open(err, STDERR_FILENO))
        return false;
    setsockopt(pmi[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    pid_t pid = fork();
    if (pid < 0)
        return false;
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        rank_run(plan, number, pmi[1], out[1], err[1]);
    }
    close(out[1]);
    close(err[1]);
    fcntl(out[0], F_SETFL, O_NONBLOCK);
    fcntl(err[0], F_SETFL, O_NONBLOCK);
    watched[rank - ranks].pid = pid;
    *rank = (struct proxy_rank){
        .pid = pid,
        .pmi = pmi[0],
        .ranks_pmi = pmi[1],
        .out = {.from = out[0], .to = STDOUT_FILENO, .rank = number},
        .err = {.from = err[0], .to = STDERR_FILENO, .rank = number},
        .line = memory_allocate(PMI_LINE_BYTES),
    };
    return true;
}

/* The kernel names the sender, by its number here even if it is in a container. */
static ssize_t pmi_receive(const struct proxy_rank *rank, struct iovec chars)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {.msg_iov = &chars,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t got = recvmsg(rank->pmi, &message, MSG_DONTWAIT);
    const struct cmsghdr *credentials = got > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (credentials)
        memcpy(&watched[rank - ranks].pid, CMSG_DATA(credentials) + offsetof(struct ucred, pid),
               sizeof(pid_t));
    return got;
}

/* A line that is too long goes on in pieces, which the supervisor refuses. */
static void rank_pass_lines(struct proxy_rank *rank)
{
    char chars[PMI_LINE_BYTES];
    ssize_t got = rank->pmi < 0 ? -1 : pmi_receive(rank, (struct iovec){chars, sizeof chars});
    if (got == 0 || (got < 0 && rank->pmi >= 0 && errno != EAGAIN)) {
        close(rank->pmi);
        rank->pmi = -1;
    }
    for (ssize_t at = 0; at < got; at++) {
        rank->line[rank->line_bytes++] = chars[at];
        if (chars[at] == '\n' || rank->line_bytes == PMI_LINE_BYTES - 1) {
            rank->line[rank->line_bytes] = '\0';
            rank->line_bytes = 0;
            tell(PROXY_LINE, rank, watched[rank - ranks].pid, rank->line);
        }
    }
}

static void replies_pass(void)
{
    struct proxy_message message;
    ssize_t got;
    while ((got = proxy_message_receive(self.socket, &message)) > 0) {
        is_released |= message.kind == PROXY_RELEASE;
        for (int at = 0; message.kind == PROXY_LINE && at < started_count; at++)
            if (message.rank == EVERY_RANK || message.rank == self.first_rank + at)
                send(ranks[at].pmi, message.line, strlen(message.line),
                     MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    if (got == 0)
        raise(SIGNAL_PARENT_DIED);
}

/* See job/contact.h. Of a process's files, a rank in a container gets only Weir's memory. */
static int descriptor_find(int owner, int number)
{
    static const char memory[] = "/memfd:weir";
    char path[64], target[sizeof memory] = "";
    bool is_rank = number >= self.first_rank && number < self.first_rank + started_count;
    if (owner == CONTACT_OWNER_LAUNCHER)
        return dup(is_rank ? ranks[number - self.first_rank].ranks_pmi : -1);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", owner, number);
    if (readlink(path, target, strlen(memory)) < 0)
        return -1;
    errno = EACCES;
    return strcmp(target, memory) == 0 ? open(path, O_RDWR) : -1;
}

static void output_check(void)
{
    static bool told;
    if (output_error() && !told)
        tell(PROXY_OUTPUT_FAILED, ranks, output_error(), "");
    told = output_error() != 0;
}

/* False once no child is left. */
static bool children_reap(void)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
            return false;
        if (info.si_pid == 0)
            return true;
        struct proxy_rank *rank = NULL;
        for (int at = 0; at < started_count; at++)
            if (ranks[at].pid == info.si_pid)
                rank = &ranks[at];
        if (rank)
            rank->pid = 0; /* before the number can go to another process */
        int status = 0;
        waitpid(info.si_pid, &status, 0);
        if (!rank)
            continue;
        running_count--;
        rank_pass_lines(rank);
        watched[rank - ranks].pid = 0;
        stream_drain(&rank->out);
        stream_drain(&rank->err);
        tell(PROXY_EXIT, rank, status, "");
    }
}

static int64_t stream_attend(struct output_stream *stream, const struct pollfd *event,
                             int64_t due_ns)
{
    if (event->revents)
        stream_forward(stream);
    else if (stream->held_bytes > 0 && stream->due_ns <= clock_now_ns())
        stream_release_held(stream);
    return stream->held_bytes > 0 ? MIN(due_ns, stream->due_ns) : due_ns;
}

/* The ranks had the signal too, but before their own terminals changed. */
static void terminals_resize(void)
{
    for (const struct proxy_rank *rank = ranks; rank < ranks + started_count; rank++) {
        bool has_terminal = terminal_resize(rank->out.from, rank->out.to);
        if ((terminal_resize(rank->err.from, rank->err.to) || has_terminal) && rank->pid > 0)
            kill(rank->pid, SIGWINCH);
    }
}

/* Waits until `due_ns` at most, handles what came, and returns when held output is next due. */
static int64_t serve(int exits, int64_t due_ns)
{
    struct pollfd events[OWN_EVENTS + RANK_EVENTS * PROXY_RANK_LIMIT] = {
        {self.socket, POLLIN, 0}, {exits, POLLIN, 0}, {contact_socket, POLLIN, 0}};
    nfds_t count = OWN_EVENTS;
    for (const struct proxy_rank *rank = ranks; rank < ranks + started_count; rank++) {
        events[count++] = (struct pollfd){rank->pmi, POLLIN, 0};
        events[count++] = (struct pollfd){rank->out.from, POLLIN, 0};
        events[count++] = (struct pollfd){rank->err.from, POLLIN, 0};
    }
    poll(events, count, milliseconds_until(due_ns));

    struct signalfd_siginfo signal;
    if (events[0].revents)
        replies_pass();
    while (events[1].revents && read(exits, &signal, sizeof signal) > 0)
        if (signal.ssi_signo == SIGWINCH)
            terminals_resize();
    if (events[2].revents)
        descriptor_socket_serve(contact_socket, &contact.ticket, descriptor_find);
    due_ns = INT64_MAX;
    for (int at = 0; at < started_count; at++) {
        const struct pollfd *own = &events[OWN_EVENTS + RANK_EVENTS * at];
        if (own[0].revents)
            rank_pass_lines(&ranks[at]);
        due_ns = stream_attend(&ranks[at].out, &own[1], due_ns);
        due_ns = stream_attend(&ranks[at].err, &own[2], due_ns);
    }
    output_check();
    return due_ns;
}

/* mpiexec is about to exit. The leftovers would die of SIGPIPE if nobody read their output. */
static void outlive_job(int exits, const sigset_t *mask)
{
    prctl(PR_SET_PDEATHSIG, 0);
    sigset_t usual = *mask;
    sigaddset(&usual, SIGCHLD);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    cpu_claims_close();
    close(STDIN_FILENO);
    close(contact_socket);
    close(self.socket);
    self.socket = contact_socket = -1;
    for (int64_t due_ns = 0; !output_error(); children_reap()) {
        bool has_out = false, has_err = false;
        for (int at = 0; at < started_count; at++) {
            has_out |= ranks[at].out.from >= 0;
            has_err |= ranks[at].err.from >= 0;
        }
        if (!has_out && !has_err)
            return;
        if (!has_out || !has_err)
            close(has_out ? STDERR_FILENO : STDOUT_FILENO); /* its reader may wait for that */
        due_ns = serve(exits, due_ns);
    }
}

/* Returns once there are none, or they are to be left alone. */
static void leftovers_see_out(int exits, const struct launch_plan *plan)
{
    struct leftovers leftovers = {0};
    for (int64_t due_ns = INT64_MAX; !ending_signal;) {
        if (is_released || !children_reap())
            return;
        if (leftovers_attend(&leftovers))
            tell(PROXY_LEFTOVERS, ranks, (int)leftovers.state, "");
        due_ns = serve(exits, MIN(due_ns, leftovers.due_ns));
    }
    int64_t due_ns = clock_now_ns() + plan->kill_after_ns;
    children_signal(ending_signal);
    while (children_reap() && ending_signal != SIGKILL && clock_now_ns() < due_ns)
        serve(exits, due_ns);
    children_end();
}

static _Noreturn void proxy_run(const struct launch_plan *plan, const sigset_t *mask)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGWINCH);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    int exits = signalfd(-1, &awaited, SFD_NONBLOCK | SFD_CLOEXEC);
    /* Without this socket, as where a sandbox forbids it, ordinary ranks still run. */
    contact.proxy = self.pid;
    contact_socket = descriptor_socket_open(&contact.ticket, contact.proxy);
    contact_export(&contact);
    for (; started_count < self.rank_count; started_count++) {
        if (exits < 0 || !rank_start(&ranks[started_count], plan, mask)) {
            tell(PROXY_START_FAILED, &ranks[started_count], errno, "");
            break;
        }
    }
    running_count = started_count;

    struct sigaction action = {.sa_sigaction = on_order, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGNAL_ORDER, &action, NULL);
    sigaction(SIGNAL_PARENT_DIED, &action, NULL);
    orders_mask(SIG_UNBLOCK);

    bool has_children = true;
    for (int64_t due_ns = INT64_MAX; running_count > 0; has_children = children_reap()) {
        int64_t look_ns = thread_watch_attend(plan, watched, self.first_rank, started_count);
        due_ns = serve(exits, MIN(due_ns, look_ns));
    }
    if (has_children)
        leftovers_see_out(exits, plan);
    for (int at = 0; at < started_count; at++) {
        stream_drain(&ranks[at].out);
        stream_drain(&ranks[at].err);
    }
    output_check();
    if (is_released)
        outlive_job(exits, mask);
    _exit(0);
}

bool proxy_start(struct proxy *proxies, int index, const struct launch_plan *plan,
                 const sigset_t *mask)
{
    if (index == 0)
        contact =
            (struct launcher_contact){descriptor_ticket_draw(), isolation_read(), getpid(), 0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    orders_mask(SIG_BLOCK); /* until the proxy can obey them */
    pid_t pid = fork();
    if (pid < 0)
        return false;
    proxies[index].pid = pid;
    proxies[index].socket = ends[0];
    if (pid > 0)
        return close(ends[1]) == 0;

    self = proxies[index];
    self.pid = getpid();
    self.socket = ends[1];
    for (int at = 0; at <= index; at++)
        close(proxies[at].socket);
    /* Under its own name, so that `killall -9 mpiexec` leaves it to clean up. If mpiexec is gone
     * already, the closed socket tells. */
    prctl(PR_SET_NAME, "weir-keeper");
    prctl(PR_SET_PDEATHSIG, SIGNAL_PARENT_DIED);
    children_adopt();
    proxy_run(plan, mask);
}
