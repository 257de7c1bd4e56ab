/* Small programs for --check, which play.py finds in the source and runs one by one:
 *
 *     SCENARIO(name, ranks, "error RULE", "note RULE", "/PATTERN/", "--FLAG", "status 86")
 *     { ... }
 *
 * The findings must be exactly those listed, each once, and must name every line of the body that
 * is marked with the comment "here". "clean" lists none. The status follows from the findings,
 * unless it is given. MPI is running in the body, with `rank` and `size` set. A name that starts
 * with funneled_, serialized_ or multiple_ asks for that thread level. "unsanitized" is for one
 * that leaks on purpose, or needs the C library's own malloc(). */
#ifndef TESTS_CHECK_SCENARIO_H
#define TESTS_CHECK_SCENARIO_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition),        \
                    (void)MPI_Abort(WORLD, 3)))

static int rank, size;

static struct scenario {
    const char *name;
    void (*body)(void);
} scenarios[100];
static int scenario_count;

#define SCENARIO(name, ...)                                                                        \
    static void name(void);                                                                        \
    static __attribute__((constructor)) void add_##name(void)                                      \
    {                                                                                              \
        scenarios[scenario_count++] = (struct scenario){#name, name};                              \
    }                                                                                              \
    static void name(void)

int main(int argc, char **argv)
{
    for (int i = 0; argc == 2 && i < scenario_count; i++) {
        if (strcmp(scenarios[i].name, argv[1]) != 0)
            continue;
        int level = strncmp(argv[1], "funneled_", 9) == 0      ? MPI_THREAD_FUNNELED
                    : strncmp(argv[1], "serialized_", 11) == 0 ? MPI_THREAD_SERIALIZED
                    : strncmp(argv[1], "multiple_", 9) == 0    ? MPI_THREAD_MULTIPLE
                                                               : MPI_THREAD_SINGLE;
        if (level == MPI_THREAD_SINGLE)
            MPI_Init(&argc, &argv);
        else
            MPI_Init_thread(&argc, &argv, level, &level);
        MPI_Comm_rank(WORLD, &rank);
        MPI_Comm_size(WORLD, &size);
        scenarios[i].body();
        return MPI_Finalize();
    }
    return 2;
}

#endif
