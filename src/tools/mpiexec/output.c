#include "tools/mpiexec/output.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOBODY = -1, READ_BYTES = 64 * KIB, LINE_LIMIT_BYTES = MIB, TERMINAL_BYTES = 128 * KIB };

/* One of mpiexec's own files. The lock's holder writes `speaker`. */
struct sink {
    pthread_mutex_t lock;
    int speaker; /* the rank whose line is unfinished there */
};

static struct sink *sinks[STDERR_FILENO + 1];
static bool is_terminal[STDERR_FILENO + 1];
static int errors[STDERR_FILENO + 1];
static const char *label;

/* Lines are gathered here, so that labels cost no write of their own. */
static char batch[READ_BYTES];
static size_t batch_bytes;

static struct sink *sink_create(void)
{
    struct sink *sink =
        mmap(NULL, sizeof *sink, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (sink == MAP_FAILED)
        tool_fail(STATUS_FAILURE, "cannot map memory: %m");
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&sink->lock, &attributes);
    sink->speaker = NOBODY;
    return sink;
}

void output_start(const struct launch_plan *plan)
{
    struct stat out, err;
    bool same_file = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                     out.st_dev == err.st_dev && out.st_ino == err.st_ino;
    sinks[STDOUT_FILENO] = sink_create();
    sinks[STDERR_FILENO] = same_file ? sinks[STDOUT_FILENO] : sink_create();
    for (int to = STDOUT_FILENO; to <= STDERR_FILENO; to++)
        is_terminal[to] = isatty(to);
    label = plan->label;
}

int output_error(void)
{
    return errors[STDOUT_FILENO] ? errors[STDOUT_FILENO] : errors[STDERR_FILENO];
}

static void batch_write(int to)
{
    for (size_t done = 0; done < batch_bytes && !errors[to];) {
        ssize_t written = write(to, batch + done, batch_bytes - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = to, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            errors[to] = errno;
    }
    batch_bytes = 0;
}

static void batch_add(int to, const char *chars, size_t bytes)
{
    while (bytes > 0) {
        if (batch_bytes == sizeof batch)
            batch_write(to);
        size_t piece = MIN(bytes, sizeof batch - batch_bytes);
        memcpy(batch + batch_bytes, chars, piece);
        batch_bytes += piece;
        chars += piece;
        bytes -= piece;
    }
}

static char *label_for(int rank)
{
    struct text text = {0};
    const char *rest = label;
    for (const char *mark; (mark = strstr(rest, "%r")); rest = mark + 2)
        text_add(&text, "%.*s%d", (int)(mark - rest), rest, rank);
    text_add(&text, "%s", rest);
    return text.chars;
}

/* Sends the first `bytes` that the stream holds. */
static void stream_send(struct output_stream *stream, size_t bytes)
{
    struct sink *sink = sinks[stream->to];
    char *prefix = label ? label_for(stream->rank) : NULL;
    if (pthread_mutex_lock(&sink->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&sink->lock);
    if (sink->speaker != NOBODY && sink->speaker != stream->rank)
        batch_add(stream->to, "\n", 1);
    for (const char *at = stream->held, *end = at + bytes; at < end;) {
        const char *newline = prefix ? memchr(at, '\n', (size_t)(end - at)) : NULL;
        const char *next = newline ? newline + 1 : end;
        if (prefix && sink->speaker != stream->rank)
            batch_add(stream->to, prefix, strlen(prefix));
        batch_add(stream->to, at, (size_t)(next - at));
        sink->speaker = next[-1] == '\n' ? NOBODY : stream->rank;
        at = next;
    }
    batch_write(stream->to);
    pthread_mutex_unlock(&sink->lock);
    free(prefix);

    stream->held_bytes -= bytes;
    memmove(stream->held, stream->held + bytes, stream->held_bytes);
}

void output_finish_line(void)
{
    if (sinks[STDERR_FILENO]->speaker != NOBODY)
        batch_add(STDERR_FILENO, "\n", 1);
    batch_write(STDERR_FILENO);
}

void stream_release_held(struct output_stream *stream)
{
    if (stream->held_bytes > 0)
        stream_send(stream, stream->held_bytes);
}

/* Somebody at a terminal may be waiting for a prompt, or typing at one. Elsewhere, whole lines
 * matter more. */
static int64_t patience_ns(const struct output_stream *stream)
{
    if (!is_terminal[stream->to])
        return 2 * SECOND_NS;
    return sinks[stream->to]->speaker == stream->rank ? 0 : 200 * MILLISECOND_NS;
}

static void stream_reopen(struct output_stream *stream, bool stays_open, int access)
{
    int again =
        stays_open ? shared_open_descriptor(getpid(), stream->from, access | O_NONBLOCK) : -1;
    close(stream->from);
    stream->from = again;
}

size_t stream_forward(struct output_stream *stream)
{
    static char chars[READ_BYTES];
    ssize_t got = stream->from < 0 ? -1 : read(stream->from, chars, sizeof chars);
    if (got == 0 || (got < 0 && stream->from >= 0 && errno == EIO)) { /* a terminal's end */
        /* A rank that has redirected its standard error opens the pipe again for Weir's reports.
         * With a writer of our own, it stays quiet until then. */
        stream->is_kept_open = got == 0 && stream->to == STDERR_FILENO && !stream->is_drained;
        stream_reopen(stream, stream->is_kept_open, O_RDWR);
        stream_release_held(stream);
    }
    if (got <= 0)
        return 0;

    size_t bytes = (size_t)got;
    size_t before = stream->held_bytes;
    stream->held = memory_resize(stream->held, before + bytes, 1);
    memcpy(stream->held + before, chars, bytes);
    stream->held_bytes += bytes;
    const char *newline = memrchr(chars, '\n', bytes);
    if (newline)
        stream_send(stream, before + (size_t)(newline - chars) + 1);
    else if (stream->held_bytes > LINE_LIMIT_BYTES)
        stream_release_held(stream);
    if (newline || before == 0)
        stream->due_ns = clock_now_ns() + patience_ns(stream);
    return bytes;
}

/* Only as much as can be there now: a rank's child may go on writing for ever. */
void stream_drain(struct output_stream *stream)
{
    if (stream->is_kept_open)
        stream_reopen(stream, true, O_RDONLY);
    stream->is_kept_open = false;
    stream->is_drained = true;
    int waiting = stream->from < 0 ? 0 : fcntl(stream->from, F_GETPIPE_SZ);
    if (waiting < 0)
        waiting = TERMINAL_BYTES;
    for (size_t got = 1; waiting > 0 && got > 0; waiting -= (int)got)
        got = stream_forward(stream);
    stream_release_held(stream);
}
