/* PMI lines, each after a character that chooses its rank: the launcher answers with one whole
 * line or none, and a rank can parse whatever it is sent. */
#include "fuzz.h"
#include "tools/mpiexec/pmi_server.h"

#include <search.h>

enum { RANK_COUNT = 2 };

static void read_as_rank(const char *text)
{
    char *copy = string_duplicate(text);
    struct pmi_line line;
    pmi_line_parse(copy, &line);
    const char *value = pmi_line_field(&line, "value");
    size_t bytes = strlen(value) / 2;
    char *decoded = memory_allocate(bytes), *encoded = memory_allocate(2 * bytes + 1);
    if (hex_decode(value, decoded, bytes)) {
        hex_encode(decoded, bytes, encoded);
        assert(strcmp(encoded, value) == 0);
    }
    free(decoded);
    free(encoded);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static struct launch_plan plan = {.rank_count = RANK_COUNT, .program_count = 1};
    struct pmi_server server;
    pmi_server_start(&server, &plan, 7);
    char *text = fuzz_text(data, bytes);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        read_as_rank(line + 1);
        struct pmi_answer answer;
        pmi_server_answer(&server, (unsigned char)*line % RANK_COUNT, line + 1, &answer);
        assert(server.barrier_count < RANK_COUNT);
        if (answer.kind == ANSWER_RANK || answer.kind == ANSWER_EVERYBODY)
            assert(strcspn(answer.line, "\n") + 1 == strlen(answer.line));
    }
    free(text);
    free(server.stages);
    free(server.roll.marks);
    tdestroy(server.values.tree, free);
    return 0;
}
