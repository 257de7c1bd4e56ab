/* A shared area: the memory through which a communicator's ranks on one host run collectives.
 *
 * A rank publishes a *slot*: an epoch number, and a little data in the same cache line. More data
 * goes in its *cell* of an arena. Each slot and cell has one writer. The ranks take slots and cells
 * a *round* at a time, and all in the same order, so none has to say where they are.
 *
 * Each *epoch* ends in a *sync*, a barrier among these ranks. What is written in one epoch is read
 * by the end of the next, and successive epochs use different banks of memory, so no read needs an
 * acknowledgement. Collectives that need no sync, such as a broadcast, run ahead until the bank is
 * full, and then have one: that is their back-pressure. */
#ifndef COLL_SHM_AREA_H
#define COLL_SHM_AREA_H

#include "base/list.h"
#include "base/memory.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    SLOT_DATA_BYTES = 112, /* a slot fills the pair of lines that processors fetch together */
    SLOT_BANKS = 4,
    ARENA_BANKS = 2,
    ROUNDS_AHEAD = 32, /* in an epoch, before the rounds of its sync */

    /* In a sync, a rank reads the slots of this many leaves of coll/tree.h at each level. */
    SYNC_RADIX = 8,
    SYNC_LEVELS = 4,
    SHM_AREA_SIZE_LIMIT = 4096,
};

struct shm_slot {
    _Atomic uint64_t epoch; /* stored last */
    uint32_t tag;
    uint32_t length; /* of the whole collective, as slot_length() gives it */
    alignas(max_align_t) char data[SLOT_DATA_BYTES];
};

/* Whose slots a rank reads at one level of a sync, in tree order, and who reads its own. */
struct sync_level {
    int source_count, reader_count;
    int sources[2 * SYNC_RADIX];
    int readers[2 * SYNC_RADIX]; /* processes */
};

/* One rank's view of a shared area. */
struct shm_area {
    uint64_t epoch;
    struct shm_slot *next_slots; /* of the next round: one for each rank, and one for a result */
    int round_count;             /* in this epoch */
    size_t arena_used_bytes;
    unsigned swaps; /* a bit for each bank of the arena; see round_swap_cells() */

    int size, rank;
    bool is_oversubscribed; /* agreed among the ranks */
    bool is_flat;           /* not oversubscribed, and with only one level */
    int level_count;
    size_t whole_limit_bytes; /* of an allreduce in which every rank combines everything */
    size_t share_bytes;       /* that a rank combines in each epoch of a larger one */
    size_t cell_limit_bytes;

    struct shm_slot *slot_banks[SLOT_BANKS];
    char *arena;
    size_t bank_bytes;          /* of the arena */
    _Atomic uint64_t *arrivals; /* if oversubscribed: the one word that all ranks write */
    char *spare;                /* private: a partial result for each level of the tree */
    int *processes;
    struct sync_level levels[SYNC_LEVELS];

    void *mapping;
    size_t mapping_bytes;
    struct list link; /* among the open areas */
};

/* Counts one more area against the process's limit, and returns whether it is within it. Either
 * way, shm_area_create() or shm_area_unreserve() must follow. */
bool shm_area_reserve(void);
void shm_area_unreserve(void);

size_t shm_area_mapping_bytes(int size);

/* Takes over the mapping, and `processes`, which has one for each rank. */
struct shm_area *shm_area_create(int size, int rank, int *processes, void *mapping,
                                 bool is_oversubscribed);
void shm_area_close(struct shm_area *area);

/* As the engine stops, for the communicators that the program has not freed. */
void shm_areas_close_all(void);

static inline struct shm_slot *shm_area_first_slots(const struct shm_area *area, uint64_t epoch)
{
    return area->slot_banks[epoch % SLOT_BANKS];
}

static inline void shm_area_begin_epoch(struct shm_area *area)
{
    area->epoch++;
    area->next_slots = shm_area_first_slots(area, area->epoch);
    area->round_count = 0;
    area->arena_used_bytes = 0;
}

#endif
