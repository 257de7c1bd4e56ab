#include "tools/weir/arguments.h"

#include "tools/common/tool.h"

const char *arguments_parse(int count, char **words, const struct poptOption *options)
{
    static poptContext parser; /* it owns the result */
    parser = poptGetContext(NULL, count, (const char **)words, options, 0);
    int code = poptGetNextOpt(parser);
    if (code < -1)
        tool_fail(STATUS_USAGE, "%s: %s; see `weir %s --help`", poptBadOption(parser, 0),
                  poptStrerror(code), words[0]);
    const char *job = poptGetArg(parser);
    if (poptPeekArg(parser))
        tool_fail(STATUS_USAGE, "`weir %s` takes one job, but got \"%s\" too", words[0],
                  poptPeekArg(parser));
    return job;
}
