#include "check/rma/conflict.h"

#include "base/text.h"
#include "type/op.h"

static bool is_integer(uint8_t element)
{
    const unsigned ops = 1 << OP_SUM | 1 << OP_BAND;
    return (op_masks[element] & ops) == ops;
}

/* Programs mix names for one integer, such as MPI_LONG and MPI_AINT. */
static bool elements_agree(const struct byte_access *one, const struct byte_access *other)
{
    const struct datatype *type = &datatype_predefined[one->element];
    bool are_same =
        one->element == other->element || (is_integer(one->element) && is_integer(other->element) &&
                                           type->size == datatype_predefined[other->element].size);
    return are_same && (!type->dense || (one->first - other->first) % (int64_t)type->size == 0);
}

/* The standard's own examples mix compare-and-swap with other operations. */
static bool ops_agree(const struct byte_access *one, const struct byte_access *other)
{
    return one->op == other->op || one->op >= OP_NO_OP || other->op >= OP_NO_OP;
}

/* A dynamic window's displacements are addresses. */
void finding_add_access(struct finding *finding, const struct window *window,
                        const struct byte_access *access)
{
    struct text deed = {0};
    text_add(&deed,
             window->flavor == WINDOW_DYNAMIC ? "%s bytes %#llx-%#llx" : "%s bytes %llu-%llu",
             access->traits & ACCESS_WRITES ? "writes" : "reads", (unsigned long long)access->first,
             (unsigned long long)access->end - 1);
    if (access->element)
        text_add(&deed, " as %s", datatype_label(&datatype_predefined[access->element]));
    if (access->element && access->op < OP_NO_OP)
        text_add(&deed, " with %s", op_predefined[access->op].name);
    if (access->traits & ACCESS_IS_LOCAL)
        text_add(&deed, " as its buffer");
    finding_add_party(finding, access->process, access->site, "%s", deed.chars);
    free(deed.chars);
}

void conflict_judge(const struct window *window, int target, const struct byte_access *one,
                    const struct byte_access *other)
{
    static const struct check_rule in_one_epoch = {
        FINDING_ERROR, "rma-conflict",
        "Put them in different epochs, or make both accumulates of one datatype."};
    static const struct check_rule unflushed = {
        FINDING_ERROR, "rma-conflict",
        "Complete the first with MPI_Win_flush or MPI_Win_unlock before the second begins."};
    static const struct check_rule unordered = {
        FINDING_ERROR, "rma-conflict",
        "Take an exclusive lock, or complete one and then let the other rank know by a message or "
        "a barrier, or make both accumulates of one datatype."};
    static const struct check_rule other_element = {
        FINDING_ERROR, "rma-conflict",
        "Accumulates are atomic only if they have the same basic datatype, and its elements line "
        "up."};
    static const struct check_rule other_op = {
        FINDING_NOTE, "rma-mixed-operations",
        "Weir keeps them atomic, but an MPI may assume one operation, or MPI_NO_OP, on a place."};

    const struct check_rule *rule = !(one->traits & ACCESS_IS_PASSIVE) ? &in_one_epoch
                                    : one->process == other->process   ? &unflushed
                                                                       : &unordered;
    if (one->element && other->element) {
        if (!elements_agree(one, other))
            rule = &other_element;
        else if (!ops_agree(one, other) && one->process != other->process)
            rule = &other_op;
        else
            return;
    }
    struct finding *finding = finding_begin(rule, one->site, other->site);
    if (!finding)
        return;
    finding_add_access(finding, window, one);
    finding_add_access(finding, window, other);
    finding_end(finding, "%s the same bytes of rank %d's window%s%s, with nothing to order them",
                rule == &other_op ? "different operations update" : "two accesses conflict on",
                window_process(window, target), window->name ? " " : "",
                window->name ? window->name : "");
}
