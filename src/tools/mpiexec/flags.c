#include "tools/mpiexec/flags.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/settings.h"
#include "os/words.h"
#include "tools/mpiexec/flag_table.h"

#include <errno.h>
#include <stdio.h>

enum { HELP_COLUMN = 30 };

/* Case matters: -n and -N differ. */
static bool has_name(const char *names, const char *name)
{
    for (size_t length = strlen(name);; names++) {
        if (strcspn(names, "|") == length && strncmp(names, name, length) == 0)
            return true;
        names = strchr(names, '|');
        if (!names)
            return false;
    }
}

static bool ends_program(const char *word)
{
    return !word || strcmp(word, ":") == 0;
}

/* "true" and "yes" are programs too, but not if there is another word to be the program. */
static bool switch_follows(const struct flag_use *use)
{
    bool on;
    return *use->rest && words_parse_switch(*use->rest, &on) &&
           (use->rest[1] ? !ends_program(use->rest[1]) : use->is_part);
}

static enum error refuse_switch(struct flag_use *use)
{
    use->value = use->value ? use->value : *use->rest;
    return flag_refuse(use, "no value");
}

static enum error take_setting(struct flag_use *use, const struct setting *setting)
{
    bool stands_alone = setting->kind == SETTING_SWITCH && !switch_follows(use);
    if (!use->value && stands_alone)
        use->value = "on";
    enum error error = use->value ? OK : flag_next_value(use);
    return error ? error : flag_add_setting(use, setting->variable, use->value);
}

static enum error refuse_unknown(const struct flag_use *use)
{
    char nearest[FLAG_NAME_BYTES] = "help";
    for (size_t at = 0; at < flag_count + SETTING_COUNT; at++) {
        const char *names =
            at < SETTING_COUNT ? setting_table[at].flag : flag_table[at - SETTING_COUNT].names;
        char name[FLAG_NAME_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(names, "|"), names);
        if (words_distance(use->name, name) < words_distance(use->name, nearest))
            memcpy(nearest, name, sizeof name);
    }
    if (3 * words_distance(use->name, nearest) > (int)strlen(use->name))
        return error_set(ERR_ARG, "there is no flag %.60s; `mpiexec --help` lists them",
                         use->typed);
    return error_set(ERR_ARG, "there is no flag %.60s. Did you mean --%s?", use->typed, nearest);
}

static enum error use_apply(struct flag_use *use)
{
    for (const struct flag *flag = flag_table; flag < flag_table + flag_count; flag++) {
        if (!has_name(flag->names, use->name))
            continue;
        if (!flag->value_name && (use->value || switch_follows(use)))
            return refuse_switch(use);
        enum error error = flag->value_name && !use->value ? flag_next_value(use) : OK;
        return error ? error : flag->take(use);
    }
    bool negated = !use->value && strncmp(use->name, "no-", 3) == 0;
    for (const struct setting *at = setting_table; at < setting_table + SETTING_COUNT; at++) {
        if (strcmp(use->name, at->flag) == 0)
            return take_setting(use, at);
        if (negated && at->kind == SETTING_SWITCH && strcmp(use->name + 3, at->flag) == 0)
            return switch_follows(use) ? refuse_switch(use)
                                       : flag_add_setting(use, at->variable, "off");
    }
    return refuse_unknown(use);
}

/* Takes the flag at **words and its values, for the plan's last program, and moves past them. */
static enum error flag_take(struct launch_plan *plan, char *const **words, bool is_part)
{
    struct flag_use use = {plan,
                           &plan->programs[plan->program_count - 1],
                           **words,
                           .is_part = is_part,
                           .first = *words,
                           .rest = *words + 1};
    const char *name = use.typed + (use.typed[1] == '-' ? 2 : 1);
    size_t length = strcspn(name, "=");
    if (name[length])
        use.value = name + length + 1;
    size_t letters = strcspn(name, "0123456789");
    if (name[letters] && (letters == 1 || letters == 2) && strncmp(name, "np", letters) == 0) {
        length = letters; /* -n4 */
        use.value = name + letters;
    }
    snprintf(use.name, sizeof use.name, "%.*s", (int)length, name);
    enum error error = use_apply(&use);
    *words = use.rest;
    return error;
}

/* Word processors and web pages turn hyphens into these. */
static bool starts_with_dash(const char *word)
{
    static const char *const dashes[] = {"\u2010", "\u2011", "\u2013", "\u2014", "\u2212"};
    for (size_t at = 0; at < COUNT_OF(dashes); at++)
        if (strncmp(word, dashes[at], strlen(dashes[at])) == 0)
            return true;
    return false;
}

static enum error program_parse(struct launch_plan *plan, char *const **words, bool is_part)
{
    plan->programs =
        memory_resize(plan->programs, (size_t)plan->program_count + 1, sizeof *plan->programs);
    struct program *program = &plan->programs[plan->program_count++];
    *program = (struct program){0};

    while (**words && ***words == '-') {
        if (strcmp(**words, "--") == 0) {
            ++*words;
            break;
        }
        enum error error = flag_take(plan, words, is_part);
        if (error)
            return error;
    }
    if (**words && starts_with_dash(**words))
        return error_set(ERR_ARG, "%.60s starts with a typographic dash; retype it with -",
                         **words);
    for (; !ends_program(**words); ++*words) {
        bool is_escaped = plan->escapes_colons && strcmp(**words + strspn(**words, "\\"), ":") == 0;
        command_add(&program->command, **words + is_escaped);
    }
    bool may_follow = !**words && (is_part || plan->config.path);
    if (program->command.count == 0 && !may_follow && !plan->wants_help && !plan->wants_version)
        return error_set(ERR_ARG, "name a program to run, as in `mpiexec -n 4 ./program`");
    return OK;
}

static enum error parse(struct launch_plan *plan, char *const *words, bool is_part)
{
    *plan = (struct launch_plan){.kill_after_ns = 3 * SECOND_NS};
    for (;; words++) {
        enum error error = program_parse(plan, &words, is_part);
        if (error || !*words)
            return error;
    }
}

enum error flags_parse(struct launch_plan *plan, char *const *words)
{
    return parse(plan, words, false);
}

enum error flags_parse_part(struct launch_plan *plan, char *const *words)
{
    return parse(plan, words, true);
}

static void print_flag(const char *names, const char *value_name, const char *help)
{
    int length = (int)strcspn(names, "|");
    int width =
        printf("  %s%.*s %s", length > 1 ? "--" : "-", length, names, value_name ? value_name : "");
    printf("%*s%s", MAX(HELP_COLUMN - width, 1), "", help);
}

void flags_print_help(void)
{
    printf("Usage: %s [FLAG]... PROGRAM [ARGUMENT]... [: [FLAG]... PROGRAM [ARGUMENT]...]...\n"
           "Run an MPI job on Weir. PROGRAM may have been built for MPICH or the standard ABI.\n"
           "A flag takes one dash or two. MPICH's and Open MPI's spellings work too.\n\n",
           program_invocation_short_name);
    for (const struct flag *flag = flag_table; flag->help; flag++) {
        print_flag(flag->names, flag->value_name, flag->help);
        putchar('\n');
    }
    printf("\nSettings, which are also variables (--spill-limit is WEIR_SPILL_LIMIT):\n");
    for (const struct setting *at = setting_table; at < setting_table + SETTING_COUNT; at++) {
        print_flag(at->flag, at->kind == SETTING_SWITCH ? "[on|off]" : at->value_name, at->help);
        if (at->default_text)
            printf(" (%s)", at->default_text);
        putchar('\n');
    }
    printf("\nThe exit status is that of the first rank to fail, or 128 plus the signal that "
           "killed it;\n86 after a deadlock; 124 after --timeout; 2 for a wrong command line.\n");
}
