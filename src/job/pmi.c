/* PMI-1 on an inherited socket, as served by Weir's mpiexec, Hydra and `srun --mpi=pmi2`. */
#include "base/memory.h"
#include "job/launcher.h"
#include "job/pmi_line.h"
#include "job/pmi_standby.h"
#include "os/words.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every server promises values of 1024 characters, but only 512 are safe with all of them. */
enum { PIECE_BYTES = 256, SPACE_NAME_BYTES = 257 };

static int server = -1;
static char space[SPACE_NAME_BYTES]; /* the name of the job's keys */
static int own_rank;
static bool is_own_server; /* Weir's mpiexec */
static bool
    is_contained; /* in a PID namespace without the server, which ends along with this rank */
static struct pmi_line reply;

static bool send_line(const char *line, size_t length)
{
    while (length > 0) {
        ssize_t sent = send(server, line, length, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        line += MAX(sent, 0);
        length -= (size_t)MAX(sent, 0);
    }
    return true;
}

/* There is one question at a time, so nothing follows the newline. An answer that is too long,
 * as the map of an irregular job may be, loses its middle. */
static bool receive_reply(void)
{
    static char line[PMI_LINE_BYTES];
    size_t length = 0;
    while (length == 0 || line[length - 1] != '\n') {
        if (length == sizeof line - 1)
            length /= 2;
        ssize_t got = read(server, line + length, sizeof line - 1 - length);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        length += (size_t)MAX(got, 0);
    }
    line[length] = '\0';
    pmi_line_parse(line, &reply);
    return true;
}

/* Leaves the answer in `reply`. */
PRINTF_LIKE(2, 3) static void ask(const char *answer, const char *format, ...)
{
    char line[PMI_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    assert(length < PMI_LINE_BYTES);
    if (!send_line(line, (size_t)length) || !receive_reply())
        fatal("lost the connection to the launcher");
    const char *code = pmi_line_field(&reply, "rc");
    if (strcmp(pmi_line_field(&reply, "cmd"), answer) != 0 || (*code && strcmp(code, "0") != 0))
        fatal("the launcher refused \"%.*s\": %s", MIN(length - 1, 120), line,
              pmi_line_field(&reply, "msg"));
}

static bool read_variable(const char *name, int *count)
{
    const char *text = getenv(name);
    return text && words_parse_count(text, count);
}

static void ask_to_join(struct launch_info *info)
{
    /* Other servers pass over a field that they do not know. */
    ask("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1%s\n",
        info->wants_open_start ? " weir_open=1" : "");
    is_own_server = *pmi_line_field(&reply, "weir_hosts");
    words_parse_count(pmi_line_field(&reply, "weir_leader"), &info->leader);
}

static enum error pmi_join(struct launch_info *info)
{
    struct stat status;
    if (!read_variable("PMI_RANK", &info->rank) || !read_variable("PMI_SIZE", &info->size) ||
        info->rank >= info->size)
        return error_set(ERR_OTHER, "PMI_FD is set, but PMI_RANK and PMI_SIZE name no rank");
    if (!read_variable("PMI_FD", &server) || fstat(server, &status) || !S_ISSOCK(status.st_mode))
        return error_set(ERR_OTHER,
                         "the launcher's socket (PMI_FD=%.20s) is not open. A wrapper must leave "
                         "it open (in Python, close_fds=False); to run alone, unset PMI_FD and set "
                         "WEIR_JOB=alone",
                         getenv("PMI_FD"));
    own_rank = info->rank;
    /* Programs that this rank starts are not this rank. */
    fcntl(server, F_SETFD, FD_CLOEXEC);
    unsetenv("PMI_FD");

    struct ucred maker = {0}; /* of the socket */
    getsockopt(server, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker});
    info->pid = maker.pid;
    is_contained = maker.pid == 0;

    ask_to_join(info);
    if (is_own_server) {
        info->host_count = 1; /* and the reply holds the answers to both questions below */
        words_parse_count(pmi_line_field(&reply, "appnum"), &info->appnum);
    } else {
        ask("appnum", "cmd=get_appnum\n");
        words_parse_count(pmi_line_field(&reply, "appnum"), &info->appnum);
        ask("my_kvsname", "cmd=get_my_kvsname\n");
    }
    snprintf(space, sizeof space, "%s", pmi_line_field(&reply, "kvsname"));
    snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1, space);
    return OK;
}

static void pmi_put(const char *key, const void *value, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += PIECE_BYTES) {
        char text[2 * PIECE_BYTES + 1];
        hex_encode((const char *)value + at, MIN(bytes - at, PIECE_BYTES), text);
        ask("put_result", "cmd=put kvsname=%s key=%s-%d-%zu value=%s\n", space, key, own_rank, at,
            text);
    }
}

static void pmi_fence(void)
{
    ask("barrier_out", "cmd=barrier_in\n");
}

static void pmi_get(int process, const char *key, void *value, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += PIECE_BYTES) {
        ask("get_result", "cmd=get kvsname=%s key=%s-%d-%zu\n", space, key, process, at);
        if (!hex_decode(pmi_line_field(&reply, "value"), (char *)value + at,
                        MIN(bytes - at, PIECE_BYTES)))
            fatal("rank %d's \"%s\" is not of the expected form; do all ranks run the same Weir?",
                  process, key);
    }
}

static const char *pmi_process_mapping(void)
{
    char line[PMI_LINE_BYTES];
    int length = snprintf(line, sizeof line, "cmd=get kvsname=%s key=PMI_process_mapping\n", space);
    if (!send_line(line, (size_t)length) || !receive_reply())
        fatal("lost the connection to the launcher");
    return pmi_line_field(&reply, "value");
}

/* Weir's mpiexec takes a rank back after it has finalized. Other servers hang up. */
static void pmi_leave(bool may_rejoin)
{
    if (may_rejoin && !is_own_server && !is_contained && pmi_standby_start(server))
        return;
    ask("finalize_ack", "cmd=finalize\n");
    if (may_rejoin && is_own_server)
        return;
    close(server);
    server = -1;
}

static enum error pmi_rejoin(struct launch_info *info)
{
    if (server < 0)
        return error_set(
            ERR_OTHER,
            "MPI_Finalize could not leave a /bin/sh to keep this rank's place with the launcher, "
            "as it cannot in a PID namespace; open the session before calling it");
    if (is_own_server)
        ask_to_join(info);
    else
        pmi_standby_cancel();
    return OK;
}

static struct attendance pmi_attend(bool is_ready, int first_needed, int needed_count)
{
    ask("weir_attendance", "cmd=weir_attend ready=%d first=%d count=%d\n", is_ready, first_needed,
        needed_count);
    struct attendance attendance = {.leader_is_ready = *pmi_line_field(&reply, "ready") == '1'};
    words_parse_count(pmi_line_field(&reply, "gone"), &attendance.gone_count);
    return attendance;
}

static int pmi_slot_count(void)
{
    int count = 0;
    if (!is_own_server) {
        ask("universe_size", "cmd=get_universe_size\n");
        words_parse_count(pmi_line_field(&reply, "size"), &count);
    }
    return count;
}

static enum error pmi_spawn(const struct launch_request *request)
{
    /* PMI-1 states no limit, and a server that meets its own ends the job. Hydra takes this much.
     */
    enum { REQUEST_LIMIT_BYTES = 60 * KIB };
    struct text lines = {0};
    for (int group = 0; group < request->group_count; group++)
        launch_request_format(request, group, &lines);
    bool fits = lines.length <= REQUEST_LIMIT_BYTES;
    if (fits && !(send_line(lines.chars, lines.length) && receive_reply()))
        fatal("lost the connection to the launcher, which may be unable to spawn");
    free(lines.chars);
    if (!fits)
        return error_set(ERR_SPAWN,
                         "the commands and their arguments take %zu bytes in PMI, where "
                         "the limit is %d; send long data in a message",
                         lines.length, REQUEST_LIMIT_BYTES);
    if (strcmp(pmi_line_field(&reply, "cmd"), "spawn_result") != 0 ||
        strcmp(pmi_line_field(&reply, "rc"), "0") != 0)
        return error_set(ERR_SPAWN, "the launcher cannot spawn (rc=%.20s %.100s)",
                         pmi_line_field(&reply, "rc"), pmi_line_field(&reply, "msg"));
    return OK;
}

static const char *pmi_parent_port(void)
{
    ask("get_result", "cmd=get kvsname=%s key=" PARENT_KEY "\n", space);
    return pmi_line_field(&reply, "value");
}

static void pmi_abort(int status)
{
    char line[PMI_LINE_BYTES];
    int length = snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    /* Exiting now would race with the request, and the launcher might report a crash instead. */
    if (send_line(line, (size_t)length))
        poll(&(struct pollfd){.fd = server, .events = POLLIN}, 1, -1);
}

const struct launcher launcher_pmi = {
    .join = pmi_join,
    .put = pmi_put,
    .fence = pmi_fence,
    .get = pmi_get,
    .process_mapping = pmi_process_mapping,
    .leave = pmi_leave,
    .rejoin = pmi_rejoin,
    .attend = pmi_attend,
    .slot_count = pmi_slot_count,
    .spawn = pmi_spawn,
    .parent_port = pmi_parent_port,
    .abort = pmi_abort,
};
