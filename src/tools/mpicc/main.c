/* The compiler wrappers. The name that this program is called by chooses the language and ABI. */
#include "base/memory.h"
#include "os/words.h"
#include "tools/common/tool.h"

#include <errno.h>
#include <stdio.h>
#include <wordexp.h>

struct language {
    const char *compiler;
    const char
        *flag; /* names another compiler, as do MPICH's variables, which builds already set */
    const char *variable;
    const char *needed_flag;
};

static const struct language c = {"cc", "-cc=", "MPICH_CC", NULL};
static const struct language cxx = {"c++", "-cxx=", "MPICH_CXX", NULL};
/* With mpif.h, one routine gets buffers of many types, which gfortran otherwise refuses. */
static const struct language fortran = {"gfortran", "-fc=", "MPICH_FC",
                                        "-fallow-argument-mismatch"};

static const struct wrapper {
    const char *names;
    const struct language *language;
    const char *include_folder;
    const char *libraries[3];
} wrappers[] = {
    {"mpicc", &c, "include", {"-lmpi"}},
    {"mpicxx|mpic++", &cxx, "include", {"-lmpi"}},
    {"mpifort|mpif90|mpif77", &fortran, "include", {"-lmpifort", "-lmpi"}},
    {"mpicc_abi", &c, "include/mpi_abi", {"-lmpi_abi"}},
    {"mpicxx_abi", &cxx, "include/mpi_abi", {"-lmpi_abi"}},
};

enum part { PART_COMPILER = 1, PART_COMPILE = 2, PART_LINK = 4, PART_ALL = 7 };

/* MPICH's questions, then Open MPI's. CMake and Meson ask both kinds. */
static const struct wrapper_query {
    const char *flags;
    int parts;
} queries[] = {
    {"-show|-showme|--showme|-link-info|-link_info", PART_ALL},
    {"-compile-info|-compile_info", PART_COMPILER | PART_COMPILE},
    {"-show-compile-info|-showme:compile|--showme:compile", PART_COMPILE},
    {"-show-link-info|-showme:link|--showme:link", PART_LINK},
};

struct compile_request {
    const struct wrapper *wrapper;
    const char *compiler;
    struct command_line arguments;
    const struct wrapper_query *query;
    bool compiles_only, is_static;
};

static void print_help(const struct wrapper *wrapper)
{
    const struct language *language = wrapper->language;
    printf("Usage: %s [OPTION]... FILE...\n"
           "Compile and link an MPI program with Weir. Other options go to the compiler.\n\n"
           "  -show               print the command instead of running it\n"
           "  -show-compile-info  print the flags for compiling\n"
           "  -show-link-info     print the flags for linking\n"
           "  %sCOMMAND%*suse this compiler, not $%s or %s\n"
           "  --version           print Weir's version, then the compiler's\n"
           "  --help              print this\n",
           program_invocation_short_name, language->flag, 13 - (int)strlen(language->flag), "",
           language->variable, language->compiler);
}

static bool is_one_of(const char *word, const char *flags)
{
    /* Case matters to compilers: -c and -C differ. */
    return words_choose(word, flags) >= 0 && strstr(flags, word);
}

static void request_take(struct compile_request *request, const char *word)
{
    const char *flag = request->wrapper->language->flag;
    if (strncmp(word, flag, strlen(flag)) == 0) {
        request->compiler = word + strlen(flag);
        return;
    }
    for (size_t at = 0; at < COUNT_OF(queries); at++) {
        if (is_one_of(word, queries[at].flags)) {
            request->query = &queries[at];
            return;
        }
    }
    request->compiles_only |= is_one_of(word, "-c|-S|-E|-M|-MM|-fsyntax-only");
    request->is_static |= is_one_of(word, "-static|--static|-static-pie");
    command_add(&request->arguments, word);
}

static struct command_line request_command(const struct compile_request *request, int parts)
{
    struct command_line command = {0};
    if (parts & PART_COMPILER) {
        wordexp_t words; /* it may be several, as in "ccache gcc" */
        if (wordexp(request->compiler, &words, WRDE_NOCMD) != 0 || words.we_wordc == 0)
            tool_fail(STATUS_USAGE, "\"%s\" is not a compiler's command", request->compiler);
        command_add_all(&command, (const char *const *)words.we_wordv);
    }
    if (request->arguments.count > 0)
        command_add_all(&command, request->arguments.words);
    if (parts & PART_COMPILE && request->wrapper->language->needed_flag)
        command_add(&command, request->wrapper->language->needed_flag);
    if (parts & PART_COMPILE)
        command_add(&command,
                    string_format("-I%s/%s", tool_home(), request->wrapper->include_folder));
    if (parts & PART_LINK && !request->compiles_only) {
        command_add(&command, string_format("-L%s/lib", tool_home()));
        if (!request->is_static)
            command_add(&command, string_format("-Wl,-rpath,%s/lib", tool_home()));
        command_add_all(&command, request->wrapper->libraries);
        if (request->is_static) /* before glibc 2.34, these are apart from it */
            command_add_all(&command, (const char *const[]){"-ldl", "-lpthread", NULL});
    }
    return command;
}

/* Quoted for a shell, in the form that CMake also understands: -I"/a folder". */
static void print_word(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)]) {
        fputs(word, stdout);
        return;
    }
    int bare = strncmp(word, "-Wl,", 4) == 0 ? 4 : *word == '-' && strchr("IL", word[1]) ? 2 : 0;
    printf("%.*s\"", bare, word);
    for (word += bare; *word; word++)
        printf("%s%c", strchr("\"$`\\", *word) ? "\\" : "", *word);
    putchar('"');
}

static void print_command(const struct command_line *command)
{
    for (size_t at = 0; at < command->count; at++) {
        fputs(at > 0 ? " " : "", stdout);
        print_word(command->words[at]);
    }
    putchar('\n');
}

int main(int count, char **words)
{
    static struct compile_request request = {.wrapper = wrappers};
    for (size_t at = 0; at < COUNT_OF(wrappers); at++)
        if (is_one_of(program_invocation_short_name, wrappers[at].names))
            request.wrapper = &wrappers[at];
    request.compiler = getenv(request.wrapper->language->variable);
    if (!request.compiler || !*request.compiler)
        request.compiler = request.wrapper->language->compiler;
    for (int at = 1; at < count; at++)
        request_take(&request, words[at]);

    const char *only = request.arguments.count == 1 ? request.arguments.words[0] : "";
    if (count == 1 || is_one_of(only, "--help|-help")) {
        print_help(request.wrapper);
        return count == 1 ? STATUS_USAGE : 0;
    }
    if (is_one_of(only, "--version|-showme:version|--showme:version")) {
        tool_print_version();
        fflush(stdout);
        if (strcmp(only, "--version") != 0)
            return 0;
    }
    /* With libraries but no files, the compiler would try to link, not just describe itself. */
    int parts = is_one_of(only, "--version|-v") ? PART_COMPILER : PART_ALL;
    static struct command_line command;
    command = request_command(&request, request.query ? request.query->parts : parts);
    if (!request.query)
        command_exec(&command);
    print_command(&command);
    return 0;
}
