/* A collective id says which collective a rank is in. Its messages and its slots in shared memory
 * carry a tag made of the sequence, the kind, the root and the arithmetic, so ranks that disagree
 * on any of them exchange nothing, and end in a deadlock report. */
#ifndef COLL_ID_H
#define COLL_ID_H

#include "coll/coll_comm.h"
#include "type/basic.h"

struct collective_id {
    struct coll_comm *comm;
    uint64_t sequence;
    enum collective_kind kind;
    int root;
    uint8_t op, element; /* of a reduction; 0 if there is none, or it is not predefined */
};

/* The tags of blocking collectives have this many bits; the other forms have the tags above. */
enum { BLOCKING_TAG_BITS = 30 };

/* `reduction` may be NULL. */
static inline struct collective_id collective_id_take(struct coll_comm *comm,
                                                      enum collective_kind kind, int root,
                                                      const struct reduction *reduction)
{
    struct collective_id id = {comm, comm->sequence++, kind, root, 0, 0};
    if (reduction && op_is_predefined(reduction->op)) {
        id.op = (uint8_t)reduction->op->index;
        id.element = reduction->type->element;
    }
    return id;
}

/* What must be the same for ranks to get one answer. Names for the same format are alike, such as
 * MPI_LONG and MPI_INT64_T, and so is whatever the operation cannot tell apart. */
static inline uint32_t collective_id_arithmetic(const struct collective_id *id)
{
    if (!id->op)
        return 0;
    unsigned number = basics[id->element].number;
    bool is_bitwise = id->op == OP_BAND || id->op == OP_BOR || id->op == OP_BXOR;
    bool compares = id->op == OP_MAX || id->op == OP_MIN;
    if (!compares && number >= NUMBER_UINT8 && number <= NUMBER_UINT64)
        number -= NUMBER_UINT8 - NUMBER_INT8;
    return (uint32_t)id->op << 4 | (is_bitwise ? 0 : number);
}

/* Blocking collectives follow one another, so it does no harm that their tags repeat. The odd
 * multiplier spreads neighbouring sequences away from the small values that `subject` takes. */
static inline uint32_t collective_id_blocking_tag(const struct collective_id *id, uint32_t subject)
{
    return ((uint32_t)id->sequence * 0x9e3779b1U + subject) % (1U << BLOCKING_TAG_BITS);
}

/* The kind, root and arithmetic as one number, whose remainders differ too. */
static inline uint32_t collective_id_subject(const struct collective_id *id, int root,
                                             bool is_inter)
{
    static_assert(COLLECTIVE_KIND_COUNT <= 32, "a kind takes five bits");
    return ((uint32_t)MAX(root, 0) << 6 | (uint32_t)is_inter << 5 | id->kind) +
           collective_id_arithmetic(id) * 0x10001U;
}

/* Begins the description of a wait. */
void collective_id_describe(const struct collective_id *id, struct wait_for *wait_for);

#endif
