/* Words for what comes out of a job: its names made harmless, its places, and its amounts. */
#ifndef TOOLS_WEIR_NAMES_H
#define TOOLS_WEIR_NAMES_H

#include "os/stack_names.h"
#include "os/symbols.h"

/* Before any of the others. */
void names_start(void);

/* Replaces whatever is not a printable character of UTF-8 with '?'. Returns its argument. */
char *name_clean(char *name);

/* Clean, and valid for good. Stacks that read the same give the same pointer. */
const struct named_stack *name_of_stack(const struct stack *stack);

/* "340 ms", "2.5 s", "3 h 05"; and "950", "12.5k", "3.1M". */
struct amount_text {
    char chars[24];
};
struct amount_text time_text(int64_t ns);
struct amount_text count_text(double count);

#endif
