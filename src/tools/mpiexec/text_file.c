#include "tools/mpiexec/text_file.h"

#include "base/memory.h"
#include "tools/common/tool.h"

#include <stdio.h>

enum { FILE_LIMIT_BYTES = 16 * MIB };

char *text_file_read(const char *kind, const char *path, size_t *bytes)
{
    char *contents = memory_allocate(FILE_LIMIT_BYTES + 1);
    FILE *file = fopen(path, "re");
    *bytes = file ? fread(contents, 1, FILE_LIMIT_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        tool_fail(STATUS_USAGE, "cannot read the %s %s: %m", kind, path);
    if (*bytes > FILE_LIMIT_BYTES)
        tool_fail(STATUS_USAGE, "the %s %s is over the limit of 16 MiB", kind, path);
    fclose(file);
    return contents;
}

/* Editors leave these in, and nobody sees them: the byte-order mark and the no-break space. */
static void blank_out_invisible(char *text)
{
    static const char *const marks[] = {"\xef\xbb\xbf", "\xc2\xa0"};
    for (size_t at = 0; at < COUNT_OF(marks); at++)
        for (char *found = text; (found = strstr(found, marks[at]));)
            memset(found, ' ', strlen(marks[at]));
}

enum error text_file_parse(const char *contents, size_t bytes,
                           enum error (*take)(char *line, void *context), void *context)
{
    if (memchr(contents, '\0', bytes))
        return error_set(ERR_ARG, "it is not plain text; if it is UTF-16, save it as UTF-8");
    char *copy = string_format("%.*s", (int)bytes, contents);
    blank_out_invisible(copy);
    enum error error = OK;
    int number = 0;
    for (char *line = copy; !error && *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        error = take(line, context);
        line = next;
    }
    free(copy);
    return error ? error_set(error, "line %d: %s", number, error_text()) : OK;
}
