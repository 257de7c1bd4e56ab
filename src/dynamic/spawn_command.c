#include "dynamic/spawn_command.h"

#include "base/memory.h"
#include "base/text.h"
#include "comm/info.h"
#include "job/job.h"
#include "job/launch_request.h"
#include "job/pmi_line.h"
#include "job/universe.h"
#include "os/executable.h"
#include "os/library_names.h"
#include "os/words.h"

#include <argz.h>
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct word_list {
    char **words;
    size_t count;
};

PRINTF_LIKE(2, 3) static void add(struct word_list *list, const char *format, ...)
{
    list->words = memory_resize(list->words, list->count + 2, sizeof *list->words);
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&list->words[list->count++], format, arguments) < 0)
        fatal("out of memory");
    va_end(arguments);
    list->words[list->count] = NULL;
}

void spawn_words_free(char **words)
{
    for (char **word = words; word && *word; word++)
        free(*word);
    free(words);
}

/* How many. */

/* Of "a", "a:b" or "a:b:c". Moves past it. */
static bool triplet_parse(const char **text, int64_t numbers[3])
{
    int count = 0;
    for (bool has_more = true; has_more; count++) {
        char *end;
        if (count == 3)
            return false;
        numbers[count] = strtoll(*text, &end, 10);
        if (end == *text || numbers[count] > INT_MAX || numbers[count] < -INT_MAX)
            return false;
        end += strspn(end, " ");
        has_more = *end == ':';
        *text = end + has_more;
    }
    numbers[1] = count > 1 ? numbers[1] : numbers[0];
    numbers[2] = count > 2 ? numbers[2] : 1;
    return numbers[2] != 0 && (numbers[1] - numbers[0]) * numbers[2] >= 0;
}

/* The largest count that the hint allows and that is at most `limit`; -1 if there is none. */
static enum error soft_choose(const char *triplets, int limit, int *count)
{
    *count = -1;
    for (const char *at = triplets;; at++) {
        int64_t numbers[3];
        if (!triplet_parse(&at, numbers) || (*at && *at != ','))
            return error_set(ERR_INFO_VALUE,
                             "the info key \"soft\" is \"%.60s\", not a list such as 1,2,4:16:4",
                             triplets);
        int64_t step = MAX(numbers[2], -numbers[2]);
        int64_t last = numbers[0] + (numbers[1] - numbers[0]) / numbers[2] * numbers[2];
        int64_t least = MIN(numbers[0], last), most = MIN(MAX(numbers[0], last), limit);
        if (least <= most)
            *count = (int)MAX(*count, least + (most - least) / step * step);
        if (!*at)
            return OK;
    }
}

/* A soft spawn takes what fits the universe. If nothing does, it takes as little as it can. */
static enum error count_choose(struct spawn_program *program, int room)
{
    const char *soft = info_get(program->hints, "soft");
    program->count = program->asked_count;
    if (!soft || program->asked_count == 0)
        return OK;
    enum error error = soft_choose(soft, program->asked_count, &program->count);
    for (int fewer = program->count; !error && fewer > 0; soft_choose(soft, fewer - 1, &fewer)) {
        program->count = fewer;
        if (fewer <= room)
            break;
    }
    if (!error && program->count < 0)
        return error_set(ERR_SPAWN, "the info key \"soft\" allows no count up to maxprocs, %d",
                         program->asked_count);
    return error;
}

/* What, and where. */

static enum error check_runnable(const struct spawn_program *program)
{
    const char *folder = info_get(program->hints, "wdir");
    const char *first = info_get(program->hints, "path"), *usual = getenv("PATH");
    struct text text = {0};
    text_add(&text, "%s/.", folder ? folder : ".");
    bool has_folder = access(text.chars, X_OK) == 0;
    text.length = 0;
    text_add(&text, "%s:%s", first ? first : "", usual ? usual : "/usr/bin:/bin");
    char *path = executable_locate(program->command, text.chars, folder);
    bool is_found = path != NULL;
    free(path);
    free(text.chars);

    char shown[200];
    snprintf(shown, sizeof shown, "%s", has_folder ? program->command : folder ? folder : ".");
    text_make_printable(shown);
    if (!has_folder)
        return error_set(ERR_SPAWN, "cannot work in the folder \"%s\"; see the info key \"wdir\"",
                         shown);
    return is_found ? OK
                    : error_set(ERR_SPAWN,
                                "there is no executable file \"%s\" in the working folder, in PATH "
                                "or under the info key \"path\"",
                                shown);
}

/* They go to the launcher as they are, in a protocol of lines and blanks. */
static enum error check_hosts(const char *hosts)
{
    for (const char *at = hosts; *at; at++)
        if (!isgraph((unsigned char)*at))
            return error_set(ERR_INFO_VALUE, "the info key \"host\" has a blank or a control "
                                             "character; write it as in node1,node2");
    return OK;
}

/* One NAME=VALUE on each line, as with Open MPI. */
static enum error add_variables(struct word_list *list, const char *lines)
{
    for (const char *line = lines; line && *(line += strspn(line, "\n"));) {
        int length = (int)strcspn(line, "\n"), name_length = (int)strcspn(line, "=\n");
        if (name_length == 0 || name_length == length)
            return error_set(ERR_INFO_VALUE,
                             "the info key \"env\" has the line \"%.*s\", which is not NAME=VALUE",
                             MIN(length, 60), line);
        add(list, "-env=%.*s", length, line);
        line += length;
    }
    return OK;
}

static enum error add_hints_for_init(struct word_list *list, const struct info *hints)
{
    const char *appnum = info_get(hints, "appnum");
    const char *handler = info_get(hints, "mpi_initial_errhandler");
    if (appnum && !words_parse_count(appnum, &(int){0}))
        return error_set(ERR_INFO_VALUE, "the info key \"appnum\" is \"%.40s\", not a whole number",
                         appnum);
    if (handler && words_choose(handler, ERRHANDLER_NAMES) < 0)
        return error_set(
            ERR_INFO_VALUE,
            "the info key \"mpi_initial_errhandler\" is \"%.40s\", not one of " ERRHANDLER_NAMES,
            handler);
    if (appnum)
        add(list, "-env=" APPNUM_VARIABLE "=%s", appnum);
    if (handler)
        add(list, "-env=" ERRHANDLER_VARIABLE "=%s", handler);
    return OK;
}

/* mpiexec would take a colon for the start of the next program. */
static void add_literal(struct word_list *list, const char *word)
{
    add(list, "%s%s", strcmp(word + strspn(word, "\\"), ":") == 0 ? "\\" : "", word);
}

static enum error add_program(struct word_list *list, const struct spawn_program *program)
{
    /* Another host may have other files. */
    const char *hosts = info_get(program->hints, "host");
    enum error error = hosts ? check_hosts(hosts) : check_runnable(program);
    add(list, "-n");
    add(list, "%d", program->count);
    static const char *const same_as_flags[] = {"host", "path"};
    for (size_t i = 0; i < COUNT_OF(same_as_flags); i++)
        if (info_get(program->hints, same_as_flags[i]))
            add(list, "-%s=%s", same_as_flags[i], info_get(program->hints, same_as_flags[i]));

    /* Another launcher would start it where the first job began. */
    char *here = get_current_dir_name();
    const char *folder = info_get(program->hints, "wdir");
    if (folder && (*folder == '/' || !here))
        add(list, "-wdir=%s", folder);
    else if (here)
        add(list, "-wdir=%s/%s", here, folder ? folder : "");
    free(here);

    if (!error)
        error = add_variables(list, info_get(program->hints, "env"));
    if (!error)
        error = add_hints_for_init(list, program->hints);
    add(list, "--");
    add_literal(list, program->command);
    for (char *const *argument = program->arguments; argument && *argument; argument++)
        add_literal(list, *argument);
    return error;
}

enum error spawn_command_create(struct spawn_command *command, struct spawn_program *programs,
                                int program_count)
{
    *command = (struct spawn_command){.may_leave_host = job.has_other_launcher};
    struct word_list list = {0};
    char *mpiexec = executable_of_weir("mpiexec");
    add(&list, "%s", mpiexec);
    free(mpiexec);
    add(&list, "--bind-to=none");
    if (job_is_slurm_step())
        add(&list, "--via=srun");
    add(&list, "--escaped-colons");

    int room = job_universe_size() - job.size - job.processes.connected_count;
    enum error error = OK;
    for (struct spawn_program *at = programs; at < programs + program_count && !error; at++) {
        error = count_choose(at, room - command->rank_count);
        if (error || at->count == 0)
            continue;
        if (command->rank_count > 0)
            add(&list, ":");
        error = add_program(&list, at);
        command->rank_count += at->count;
        command->may_leave_host |= info_get(at->hints, "host") != NULL;
    }
    command->universe_size = job_universe_size() + MAX(command->rank_count - room, 0);
    if (!error && command->rank_count == 0)
        error = error_set(ERR_SPAWN, "no process was asked for; maxprocs must be at least 1");
    if (error)
        spawn_words_free(list.words);
    command->words = error ? NULL : list.words;
    return error;
}

/* The parent's report and timeout cover what it waits for. */
static bool is_for_parent_alone(const char *variable)
{
    static const char *const starts[] = {
        "PMI_",         "PMIX_",        "OMPI_COMM_WORLD_", "MPI_LOCAL",
        "WEIR_APPNUM=", "WEIR_REPORT=", "MPIEXEC_TIMEOUT=", "MPIEXEC_UNIVERSE_SIZE=",
        "WEIR_PARENT=", "WEIR_OUTPUT=", "WEIR_LAUNCHER="};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_after(variable, starts[i]))
            return true;
    return false;
}

char **spawn_environment(const struct spawn_command *command, const char *port_name)
{
    struct word_list list = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (!is_for_parent_alone(*variable))
            add(&list, "%s", *variable);
    add(&list, "MPIEXEC_UNIVERSE_SIZE=%d", command->universe_size);
    add(&list, PARENT_VARIABLE "=%s", port_name);
    return list.words;
}

char **spawn_command_wrap(const struct spawn_command *command, const char *lifeline_name)
{
    struct word_list arguments = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (!is_for_parent_alone(*variable) && !text_after(*variable, "WEIR_JOB=") &&
            (text_after(*variable, "WEIR_") || text_after(*variable, "FI_") ||
             text_after(*variable, "PATH=") || text_after(*variable, "LD_LIBRARY_PATH=")))
            add(&arguments, "-genv=%s", *variable);
    add(&arguments, "-genv=MPIEXEC_UNIVERSE_SIZE=%d", command->universe_size);
    for (char **word = command->words + 1; *word; word++)
        add(&arguments, "%s", *word);
    char *joined;
    size_t bytes;
    if (argz_create(arguments.words, &joined, &bytes) != 0)
        fatal("out of memory");
    spawn_words_free(arguments.words);

    struct word_list list = {0};
    add(&list, "%s", command->words[0]);
    add(&list, SPAWNED_FLAG);
    add(&list, "%s", lifeline_name);
    enum { PIECE_BYTES = 256 };
    for (size_t at = 0; at < bytes; at += PIECE_BYTES) {
        char text[2 * PIECE_BYTES + 1];
        hex_encode(joined + at, MIN(bytes - at, PIECE_BYTES), text);
        add(&list, "%s", text);
    }
    free(joined);
    return list.words;
}
