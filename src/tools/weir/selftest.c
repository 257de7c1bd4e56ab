/* `weir selftest`: becomes the MPI program of tools/selftest, on this Weir's library. */
#include "tools/common/tool.h"
#include "tools/weir/commands.h"

#include <stddef.h>

int selftest_main(int count, char **words)
{
    if (count > 1)
        tool_fail(STATUS_USAGE, "`weir selftest` takes no arguments, but got \"%s\"", words[1]);
    char *program = string_format("%s/lib/weir/selftest", tool_home());
    return exec_main(2, (char *[]){words[0], program, NULL});
}
