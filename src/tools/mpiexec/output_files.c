#include "tools/mpiexec/output_files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_mark(const char *pattern, const char *marks)
{
    for (; (pattern = strchr(pattern, '%')) && pattern[1]; pattern += 2)
        if (strchr(marks, pattern[1]))
            return true;
    return false;
}

enum error output_pattern_check(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2)
        if (!at[1] || !strchr("rRhgp%", at[1]))
            return error_set(ERR_ARG, "a file's name with %%r for the rank and %%h for the host");
    if (!*pattern || (has_mark(pattern, "hp") && !has_mark(pattern, "rR")))
        return error_set(ERR_ARG, "one file's name, or a pattern with %%r for the rank");
    return OK;
}

static char *pattern_fill(const char *pattern, int rank, int rank_count)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct text path = {0};
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%')
            text_add(&path, "%c", *at);
        else if (*at == 'h')
            text_add(&path, "%s", host);
        else if (*at == 'R')
            text_add(&path, "%0*d", snprintf(NULL, 0, "%d", rank_count), rank);
        else
            text_add(&path, "%d", *at == 'r' ? rank : 0);
    }
    return path.chars;
}

static void redirect(int stream, char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, ACCESSPERMS); /* open() tells if it matters */
    }
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, DEFFILEMODE);
    if (file < 0 || dup2(file, stream) < 0)
        tool_fail(STATUS_USAGE, "cannot write the output file %s: %m", path);
    close(file);
    free(path);
}

static void open_streams(const struct launch_plan *plan, bool of_rank, int rank)
{
    const char *out = plan->output_pattern;
    const char *err = plan->error_pattern;
    bool opens_out = out && has_mark(out, "rR") == of_rank;
    if (opens_out)
        redirect(STDOUT_FILENO, pattern_fill(out, rank, plan->rank_count));
    if (opens_out && of_rank)
        setenv("WEIR_OUTPUT", "lines", 1); /* see job/output.h */
    if ((opens_out && err && strcmp(out, err) == 0) || (of_rank && plan->merges_errors))
        dup2(STDOUT_FILENO, STDERR_FILENO);
    else if (err && has_mark(err, "rR") == of_rank)
        redirect(STDERR_FILENO, pattern_fill(err, rank, plan->rank_count));
}

void output_files_open_shared(const struct launch_plan *plan)
{
    open_streams(plan, false, 0);
}

void output_files_open(const struct launch_plan *plan, int rank)
{
    open_streams(plan, true, rank);
}
