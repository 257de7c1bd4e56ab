#include "tools/mpiexec/config_file.h"

#include "base/memory.h"
#include "tools/mpiexec/flags.h"
#include "tools/mpiexec/text_file.h"

#define BLANKS " \t"

enum { FILE_COUNT_LIMIT = 16 };

struct config_reader {
    struct command_line *words;
    size_t line_start; /* among the words */
    bool names_program, owes_colon;
};

/* Removes the quotes in place, and moves past the word. NULL if a quote stays open. */
static char *word_take(char **text)
{
    char *word = *text;
    char *to = word;
    char quote = '\0';
    for (; **text && (quote || !strchr(BLANKS, **text)); ++*text) {
        if (quote ? **text == quote : **text == '"' || **text == '\'')
            quote = (char)(quote ? '\0' : **text);
        else
            *to++ = **text;
    }
    *text += **text != '\0';
    *to = '\0';
    return quote ? NULL : word;
}

/* A line may end in the colon that it does not need. */
static enum error line_finish(struct config_reader *reader)
{
    struct command_line *words = reader->words;
    if (words->count > reader->line_start && strcmp(words->words[words->count - 1], ":") == 0) {
        free((char *)words->words[--words->count]);
        words->words[words->count] = NULL;
    }
    if (words->count == reader->line_start)
        return OK;
    struct launch_plan plan;
    enum error error = flags_parse_part(&plan, (char *const *)words->words + reader->line_start);
    reader->owes_colon = plan.programs[plan.program_count - 1].command.count > 0;
    reader->names_program |= reader->owes_colon;
    reader->line_start = words->count;
    plan_destroy(&plan);
    return error;
}

/* Programs would get these as they are, which nobody means. */
static bool has_typographic_quote(const char *word)
{
    return strncmp(word, "\xe2\x80", 2) == 0 && word[2] && strchr("\x98\x9c\x9e", word[2]);
}

static enum error take_line(char *line, void *context)
{
    struct config_reader *reader = context;
    while (*(line += strspn(line, BLANKS)) && *line != '#') {
        size_t length = strcspn(line, BLANKS);
        bool continues = line[length - 1] == '\\' && !line[length + strspn(line + length, BLANKS)];
        if (continues)
            line[length - 1] = '\0';
        const char *word = *line ? word_take(&line) : NULL;
        if (word ? has_typographic_quote(word) : !continues)
            return error_set(ERR_ARG, "quotes must be plain ones, and come in pairs");
        if (word && reader->owes_colon) {
            command_add(reader->words, string_duplicate(":"));
            reader->line_start++;
            reader->owes_colon = false;
        }
        bool starts_line = reader->words->count == reader->line_start;
        if (word && !(starts_line && strcmp(word, ":") == 0))
            command_add(reader->words, string_duplicate(word));
        if (continues)
            return OK;
    }
    return line_finish(reader);
}

enum error config_file_parse(struct command_line *words, bool *names_program, const char *contents,
                             size_t bytes)
{
    struct config_reader reader = {words, .line_start = words->count};
    enum error error = text_file_parse(contents, bytes, take_line, &reader);
    *names_program = reader.names_program;
    if (!error && reader.line_start < words->count)
        error = error_set(ERR_ARG, "its last line ends in a backslash");
    return error;
}

/* A file's programs go last, so that flags after its name do not become their arguments. */
static char *const *splice(const struct launch_plan *plan, char *const *words)
{
    size_t bytes;
    char *contents = text_file_read("configuration file", plan->config.path, &bytes);
    struct command_line added = {0};
    bool names_program;
    if (config_file_parse(&added, &names_program, contents, bytes) != OK)
        tool_fail(STATUS_USAGE, "in the configuration file %s: %s", plan->config.path,
                  error_text());
    if (added.count == 0)
        tool_fail(STATUS_USAGE, "the configuration file %s is empty", plan->config.path);
    if (names_program && plan->programs[plan->program_count - 1].command.count > 0)
        tool_fail(STATUS_USAGE, "%s names the programs, so the command line cannot name %s too",
                  plan->config.path, plan->programs[plan->program_count - 1].command.words[0]);
    struct command_line all = {0};
    for (; words < plan->config.flag; words++)
        command_add(&all, *words);
    if (names_program)
        command_add_all(&all, (const char *const *)plan->config.rest);
    command_add_all(&all, added.words);
    if (!names_program)
        command_add_all(&all, (const char *const *)plan->config.rest);
    free(added.words);
    free(contents);
    return (char *const *)all.words;
}

char *const *config_file_expand(struct launch_plan *plan, char *const *words)
{
    for (int count = 0;; count++) {
        if (flags_parse(plan, words) != OK)
            tool_fail(STATUS_USAGE, "%s", error_text());
        if (!plan->config.path)
            return words;
        if (count == FILE_COUNT_LIMIT)
            tool_fail(STATUS_USAGE, "there are over %d configuration files; does %s name itself?",
                      FILE_COUNT_LIMIT, plan->config.path);
        words = splice(plan, words);
        plan_destroy(plan);
    }
}
