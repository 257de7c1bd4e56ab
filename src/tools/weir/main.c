/* `weir`: chooses a subcommand. */
#include "tools/common/tool.h"
#include "tools/weir/commands.h"
#include "tools/weir/screen.h"

#include <stdio.h>
#include <string.h>

#define ABOUT_JOB                                                                                  \
    "JOB is a job's name, or the process id of a rank or of its launcher. With one job of yours "  \
    "on\n"                                                                                         \
    "this host, leave it out.\n"

static const struct subcommand {
    const char *name;
    int (*run)(int count, char **words);
    const char *arguments, *summary;
    const char *details; /* for its own --help */
} subcommands[] = {
    {"ps", ps_main, "[--stacks] [--json | --dot] [JOB]",
     "show what each rank of a live job is doing",
     "  --stacks  where each rank is, also in its own code\n"
     "  --json    everything, for scripts\n"
     "  --dot     who waits for whom, for Graphviz: weir ps --dot | dot -Tsvg > "
     "waits.svg\n\n" ABOUT_JOB},
    {"top", top_main, "[--sort COLUMN] [--interval TIME] [JOB]", "watch a job's queues and waits",
     "  --sort COLUMN    one of " COLUMN_NAMES "; the keys are at the foot of the screen\n"
     "  --interval TIME  between pictures; 1s unless given\n\n" ABOUT_JOB},
    {"exec", exec_main, "PROGRAM [ARGUMENT]...", "run a program on Weir under another launcher",
     "PROGRAM may have been built for MPICH or for the MPI 5 standard ABI. For example:\n"
     "  srun --mpi=pmi2 weir exec ./program\n"},
    {"info", info_main, "", "list the settings and their values",
     "Set them as environment variables, or as flags of mpiexec.\n"},
    {"selftest", selftest_main, "", "check that Weir works on these hosts, and how fast",
     "Start it as a job, with at least two ranks on each host. For example:\n"
     "  mpiexec -n 4 weir selftest\n"
     "  srun --mpi=pmix -N 8 --ntasks-per-node 2 weir selftest\n"
     "It exits with 1 if any data arrived wrong.\n"},
    {"scribe", report_writer_main, "PID FILE", "write a job's report (the library runs this)",
     "To get one, use `mpiexec --report job.html`, or set WEIR_REPORT.\n"},
    {"frames", frames_main, "DESCRIPTOR", "name a failing rank's frames (the library runs this)",
     "For a live job, use `weir ps --stacks`.\n"},
    {"where", where_main, "PID OCCASION", "say where an ending job's ranks are (mpiexec runs this)",
     "For a live job, use `weir ps --stacks`.\n"},
};

static void print_help(FILE *to)
{
    fprintf(to, "Usage: weir COMMAND [ARGUMENT]...\n\n");
    for (size_t at = 0; at < COUNT_OF(subcommands); at++)
        fprintf(to, "  %-8s %s\n", subcommands[at].name, subcommands[at].summary);
    fprintf(to, "\n`weir COMMAND --help` says more, and `weir --version` gives the version.\n");
}

static bool asks_help(const char *word)
{
    return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

static bool asks_version(const char *word)
{
    return word && strcmp(word, "--version") == 0;
}

static const struct subcommand *subcommand_find(const char *name)
{
    for (size_t at = 0; at < COUNT_OF(subcommands); at++)
        if (strcmp(name, subcommands[at].name) == 0)
            return &subcommands[at];
    tool_fail(STATUS_USAGE, "there is no command \"%s\"; `weir --help` lists them", name);
}

int main(int count, char **words)
{
    if (count < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (asks_help(words[1]) || strcmp(words[1], "help") == 0) {
        print_help(stdout);
        return 0;
    }
    if (asks_version(words[1]) || asks_version(words[2])) {
        tool_print_version();
        return 0;
    }
    const struct subcommand *command = subcommand_find(words[1]);
    if (!asks_help(words[2]))
        return command->run(count - 1, words + 1);
    printf("Usage: weir %s %s\nTo %s.\n\n%s", command->name, command->arguments, command->summary,
           command->details);
    return 0;
}
