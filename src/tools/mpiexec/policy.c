#include "tools/mpiexec/policy.h"

#include "os/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIELD_BYTES = 32 };

struct policy_field {
    char chars[FIELD_BYTES];
};

/* Takes the text up to the next of `ends`, and that too. */
static struct policy_field field_take(const char **text, const char *ends)
{
    struct policy_field field;
    size_t length = strcspn(*text, ends);
    snprintf(field.chars, sizeof field.chars, "%.*s", (int)length, *text);
    *text += length + ((*text)[length] != '\0');
    return field;
}

/* What follows the prefix, in any case; NULL if it is not there. */
static const char *after_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool count_parse(const char *text, int *count)
{
    return words_parse_count(text, count) && *count > 0;
}

const char *numbers_parse(const char *text, char separator, struct number_list *numbers)
{
    for (numbers->count = 0; isdigit((unsigned char)*text); text++) {
        char *rest;
        long first = strtol(text, &rest, 10);
        long last = first;
        if (rest[0] == '-' && isdigit((unsigned char)rest[1]))
            last = strtol(rest + 1, &rest, 10);
        if (last < first || last >= CPU_SETSIZE || last - first >= CPU_SETSIZE - numbers->count)
            return NULL;
        while (first <= last)
            numbers->items[numbers->count++] = (int)first++;
        text = rest;
        if (text[0] != separator || !isdigit((unsigned char)text[1]))
            return text;
    }
    return NULL;
}

/* -1 if the name is of no level. A whole host is BIND_NONE. */
static int level_find(const char *name)
{
    static const char *const other_names[BIND_LEVEL_COUNT] = {
        [BIND_NONE] = "board|machine",
        [BIND_THREAD] = "hwthreads|thread",
        [BIND_CORE] = "cores|slot|l1cache|l1dcache|l1icache|l1ucache",
        [BIND_L2] = "l2dcache|l2icache|l2ucache",
        [BIND_L3] = "l3dcache|l3icache|l3ucache",
        [BIND_PACKAGE] = "package|sockets",
    };
    for (int level = 0; level < BIND_LEVEL_COUNT; level++)
        if (other_names[level] && words_choose(name, other_names[level]) >= 0)
            return level;
    return words_choose(name, BIND_LEVEL_NAMES);
}

static bool is_cpu_list(const char *text)
{
    struct number_list cpus;
    while ((text = numbers_parse(text, '+', &cpus)) && *text == ',')
        text++;
    return text && !*text;
}

static bool is_slot_list(const char *text)
{
    struct number_list numbers;
    do {
        text = numbers_parse(text, ',', &numbers);
        if (text && *text == ':')
            text = text[1] == '*' ? text + 2 : numbers_parse(text + 1, ',', &numbers);
    } while (text && *text == ';' && *++text);
    return text && !*text;
}

static enum error parse_list(struct bind_policy *binding, enum bind_list kind, const char *list)
{
    if (kind == LIST_OF_CPUS && !is_cpu_list(list))
        return error_set(ERR_ARG, "CPUs for each rank, as in user:0+1,2+3");
    if (kind == LIST_OF_SLOTS && !is_slot_list(list))
        return error_set(ERR_ARG, "cores, or a socket and its cores, as in 4-5 or 1:0,1");
    *binding = (struct bind_policy){BIND_CORE, binding->width, kind, list};
    return OK;
}

enum error policy_parse_binding(struct bind_policy *binding, const char *text)
{
    if (after_prefix(text, "user:"))
        return parse_list(binding, LIST_OF_CPUS, after_prefix(text, "user:"));
    if (after_prefix(text, "cores="))
        return parse_list(binding, LIST_OF_SLOTS, after_prefix(text, "cores="));
    struct policy_field name = field_take(&text, ":");
    bool is_listed = words_choose(name.chars, "cpu-list|cpulist") >= 0;
    int level = words_choose(name.chars, "rr") == 0 ? BIND_THREAD : level_find(name.chars);
    if (level < 0 && !is_listed)
        return error_set(ERR_ARG, "user:CPUS or one of " BIND_LEVEL_NAMES);
    *binding = (struct bind_policy){is_listed ? BIND_CORE : level, .width = binding->width};
    while (*text) {
        struct policy_field word = field_take(&text, ":,");
        if (words_choose(word.chars, "ordered") == 0 && is_listed)
            binding->list_kind = LIST_IN_ORDER;
        else if (words_choose(word.chars, "overload-allowed|overload|if-supported") < 0 &&
                 !count_parse(word.chars, &binding->width))
            return error_set(ERR_ARG, "a level and perhaps a count, as in core:2");
    }
    return OK;
}

/* Moves past one modifier. */
static bool modifier_take(struct map_policy *mapping, struct bind_policy *binding,
                          const char **text)
{
    struct number_list cores;
    if (after_prefix(*text, "file=")) {
        mapping->rank_file = after_prefix(*text, "file=");
        *text += strlen(*text);
        return true;
    }
    if (after_prefix(*text, "pe-list=")) {
        mapping->cores = after_prefix(*text, "pe-list=");
        const char *rest = numbers_parse(mapping->cores, ',', &cores);
        return rest && !*field_take(&rest, ":").chars && (*text = rest);
    }
    struct policy_field word = field_take(text, ":,");
    if (after_prefix(word.chars, "pe="))
        return count_parse(after_prefix(word.chars, "pe="), &binding->width);
    if (words_choose(word.chars, "span") == 0)
        mapping->spreads_over_hosts = true;
    else if (words_choose(word.chars, "nolocal") == 0)
        mapping->avoids_this_host = true;
    else if (words_choose(word.chars, "nooversubscribe") == 0)
        mapping->keeps_to_slots = true;
    else if (words_choose(word.chars, "hwtcpus") == 0)
        mapping->counts_threads = true;
    else if (words_choose(word.chars, "ordered") == 0)
        *binding = (struct bind_policy){BIND_CORE, .list_kind = LIST_IN_ORDER};
    else if (words_choose(word.chars, "oversubscribe|corecpus|inherit|noinherit") < 0)
        return count_parse(word.chars, &mapping->group);
    return true;
}

/* Moves past "socket", "ppr:2:numa" or the like. */
static bool domain_take(struct map_policy *mapping, const char **text)
{
    struct policy_field name = field_take(text, ":");
    int ranks = 0;
    if (words_choose(name.chars, "ppr") == 0) {
        if (!count_parse(field_take(text, ":").chars, &ranks))
            return false;
        name = field_take(text, ":,");
    }
    int level = level_find(name.chars);
    bool is_host = level == BIND_NONE || words_choose(name.chars, "node") == 0;
    if (is_host && ranks > 0)
        mapping->ranks_per_host = ranks;
    else if (is_host)
        mapping->spreads_over_hosts = level != BIND_NONE;
    else if (words_choose(name.chars, "seq|sequential") >= 0)
        mapping->takes_one_per_line = true;
    else if (words_choose(name.chars, "slot|rankfile|") < 0 && level <= BIND_NONE)
        return false;
    else if (level > BIND_NONE && words_choose(name.chars, "slot") < 0)
        mapping->level = level;
    mapping->ranks_each = is_host ? 0 : ranks;
    return !mapping->ranks_each || mapping->level;
}

enum error policy_parse_mapping(struct map_policy *mapping, struct bind_policy *binding,
                                const char *text)
{
    bool wants_file = after_prefix(text, "rankfile");
    bool is_known = memchr(text, '=', strcspn(text, ":")) || domain_take(mapping, &text);
    while (is_known && *text)
        is_known = modifier_take(mapping, binding, &text);
    if (!is_known || (wants_file && !mapping->rank_file))
        return error_set(ERR_ARG, "a policy such as node, socket:PE=4, ppr:2:numa or "
                                  "rankfile:file=FILE");
    return OK;
}

enum error policy_parse_order(struct map_policy *mapping, const char *text)
{
    struct policy_field name = field_take(&text, ":");
    int level = level_find(name.chars);
    if (*text && words_choose(text, "fill") < 0)
        return error_set(ERR_ARG, "no modifier but :fill");
    if (words_choose(name.chars, "node") == 0)
        mapping->order = ORDER_CYCLE_HOSTS;
    else if (words_choose(name.chars, "span") == 0 || (level > BIND_CORE && !*text))
        mapping->order = ORDER_CYCLE;
    else if (words_choose(name.chars, "fill") == 0 || level > BIND_AUTO)
        mapping->order = ORDER_FILL;
    else
        return error_set(ERR_ARG, "slot, node, fill, span or a level such as socket");
    return OK;
}
