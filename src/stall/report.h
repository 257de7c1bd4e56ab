/* A verdict in words: the cause first, then the bystanders, with like ranks folded together. */
#ifndef STALL_REPORT_H
#define STALL_REPORT_H

#include "job/process_table.h"
#include "os/stack_names.h"
#include "stall/analysis.h"

enum { RANKS_SHOWN_APART = 3 }; /* more that stand in one place get one line between them */

struct report {
    enum verdict verdict;
    const struct analysis *analysis;
    struct wait_description *const
        *descriptions; /* by rank; a stuck rank that did not answer has none */
    void (*name_stack)(const struct stack *stack, struct named_stack *named);
    bool strict;
    bool stays_alive;
    const struct process_table *processes; /* NULL if all ranks are of one job */
};

/* Adds the report, without a last newline. */
void report_write(const struct report *report, struct text *text);

/* Adds "rank 3" or "ranks 0-2, 5", cut short after a few ranges. Returns how many there are. */
int text_add_ranks(struct text *text, const bool *members, int count);

#endif
