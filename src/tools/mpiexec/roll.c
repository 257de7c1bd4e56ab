#include "tools/mpiexec/roll.h"

#include "base/memory.h"

enum { HAS_JOINED = 1, IS_NEEDED = 2, HAS_EXITED = 4 };

void roll_init(struct roll *roll, int rank_count)
{
    *roll =
        (struct roll){rank_count, .marks = memory_zeroed((size_t)rank_count, sizeof *roll->marks),
                      .leader = ROLL_NOBODY, .missing = ROLL_NOBODY};
}

static void mark(struct roll *roll, int rank, uint8_t bit)
{
    roll->marks[rank] |= bit;
    if (roll->marks[rank] == (IS_NEEDED | HAS_EXITED))
        roll->missing = rank;
}

void roll_note_join(struct roll *roll, int rank, bool wants_open_start)
{
    if (roll->marks[rank] & HAS_JOINED)
        return;
    if (roll->joined_count++ == 0 && wants_open_start)
        roll->leader = rank;
    mark(roll, rank, HAS_JOINED);
}

void roll_note_finalize(struct roll *roll, int rank)
{
    if (!(roll->marks[rank] & HAS_JOINED))
        return;
    for (int at = 0; at < roll->rank_count; at++)
        roll->marks[at] &= HAS_EXITED;
    roll->joined_count = 0;
    roll->attendance.leader_is_ready = false;
    roll->leader = ROLL_NOBODY;
}

void roll_note_exit(struct roll *roll, int rank)
{
    roll->attendance.gone_count += !(roll->marks[rank] & HAS_JOINED);
    mark(roll, rank, HAS_EXITED);
}

void roll_note_need(struct roll *roll, int first, int count)
{
    for (int rank = first; rank < roll->rank_count && rank - first < count; rank++)
        mark(roll, rank, IS_NEEDED);
}
