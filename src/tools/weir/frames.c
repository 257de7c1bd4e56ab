/* `weir frames DESCRIPTOR`, which a rank that is failing runs: names the stack in that file, and
 * adds the words to it. The rank's own heap may be ruined. */
#include "os/stack_names.h"
#include "os/words.h"
#include "tools/common/tool.h"
#include "tools/weir/commands.h"
#include "tools/weir/names.h"
#include "watch/tool_process.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int frames_main(int count, char **words)
{
    int file;
    struct stack stack;
    if (count != 2 || !words_parse_count(words[1], &file) ||
        pread(file, &stack, sizeof stack, 0) != sizeof stack)
        tool_fail(STATUS_USAGE, "`weir frames` is for the library's use; try `weir ps --stacks`");
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(TOOL_PATIENCE_SECONDS);

    names_start();
    stack_clean(&stack);
    struct text text = {0};
    text_add_frames(&text, name_of_stack(&stack), 2);
    ssize_t written = pwrite(file, text.chars, text.length, sizeof stack);
    free(text.chars);
    return written < 0 ? STATUS_FAILURE : 0;
}
