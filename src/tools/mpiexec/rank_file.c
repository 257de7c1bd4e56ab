#include "tools/mpiexec/rank_file.h"

#include "base/memory.h"
#include "os/words.h"
#include "tools/common/tool.h"
#include "tools/mpiexec/policy.h"
#include "tools/mpiexec/text_file.h"

#define SEPARATORS " \t="

enum { RANK_LIMIT = 1 << 20 };

struct rank_file_reader {
    struct host_list *ranks;
    const struct host_list *known;
};

static enum error host_resolve(const struct host_list *known, const char **name)
{
    int index;
    if (strncasecmp(*name, "+n", 2) != 0 || !words_parse_count(*name + 2, &index))
        return hosts_check_name(*name);
    if ((size_t)index >= known->count)
        return error_set(ERR_ARG, "there is no host %s among the job's %zu", *name, known->count);
    *name = known->items[index].name;
    return OK;
}

static enum error take_line(char *line, void *context)
{
    const struct rank_file_reader *reader = context;
    line[strcspn(line, "#")] = '\0';
    const char *words[6] = {0};
    size_t count = 0;
    for (const char *word; count < COUNT_OF(words) && (word = strtok_r(NULL, SEPARATORS, &line));)
        words[count++] = word;
    int rank;
    if (count == 0)
        return OK;
    if (count != 5 || words_choose(words[0], "rank") < 0 || !words_parse_count(words[1], &rank) ||
        rank >= RANK_LIMIT || words_choose(words[3], "slot|slots") < 0)
        return error_set(ERR_ARG, "write one rank a line, as \"rank 0=host slot=0-3\"");
    enum error error = host_resolve(reader->known, &words[2]);
    if (error)
        return error;

    struct host_list *ranks = reader->ranks;
    if ((size_t)rank >= ranks->count) {
        ranks->items =
            memory_extend(ranks->items, ranks->count, (size_t)rank + 1, sizeof *ranks->items);
        ranks->count = (size_t)rank + 1;
    }
    struct host_entry *entry = &ranks->items[rank];
    if (entry->name)
        return error_set(ERR_ARG, "rank %d is given twice", rank);
    *entry = (struct host_entry){string_duplicate(words[2]), .slots = 1, .most_slots = 1,
                                 .binding = strcmp(words[4], "*") == 0
                                                ? string_duplicate("none")
                                                : string_format("cores=%s", words[4])};
    if (policy_parse_binding(&(struct bind_policy){0}, entry->binding) != OK)
        return error_set(ERR_ARG, "slot= takes %s, not \"%.40s\"", error_text(), words[4]);
    return OK;
}

enum error rank_file_parse(struct host_list *ranks, const struct host_list *known,
                           const char *contents, size_t bytes)
{
    enum error error =
        text_file_parse(contents, bytes, take_line, &(struct rank_file_reader){ranks, known});
    for (size_t rank = 0; !error && rank < MAX(ranks->count, 1); rank++)
        if (rank == ranks->count || !ranks->items[rank].name)
            error = error_set(ERR_ARG, "rank %zu has no line", rank);
    return error;
}
