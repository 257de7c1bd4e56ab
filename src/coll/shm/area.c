#include "coll/shm/area.h"

#include "coll/tree.h"
#include "os/shared.h"

/* Only what is used is resident: at most 300 KiB of an area for each of its ranks. */
enum { AREA_COUNT_LIMIT = 32 };
static int area_count;
static struct list open_areas = {&open_areas, &open_areas};

#define BANK_BYTES_PER_RANK (128 * KIB)
/* Past 256 ranks a share of a large reduction is too small, and messages do better. */
#define BANK_LIMIT_BYTES (32 * MIB)

/* How much a rank may read to combine a whole allreduce by itself. On an oversubscribed host only
 * one rank does, and syncs cost far more. */
#define WHOLE_READ_BYTES (16 * KIB)
#define OVERSUBSCRIBED_WHOLE_READ_BYTES (256 * KIB)

static size_t bank_slot_count(int size)
{
    return (size_t)(ROUNDS_AHEAD + SYNC_LEVELS) * ((size_t)size + 1);
}

static size_t bank_bytes_for(int size)
{
    return MIN(BANK_BYTES_PER_RANK * size, BANK_LIMIT_BYTES);
}

/* The count of arrivals, in the room of one slot; the banks of slots; the banks of the arena. */
size_t shm_area_mapping_bytes(int size)
{
    return (1 + SLOT_BANKS * bank_slot_count(size)) * sizeof(struct shm_slot) +
           ARENA_BANKS * bank_bytes_for(size);
}

/* The level that joins leaves `spacing` apart. At the first, both ranks of a leaf have a value of
 * their own. After that they have the same, and the first publishes for both. */
static void level_plan(struct sync_level *level, const struct shm_area *area, int spacing)
{
    struct reduction_tree tree = tree_of(area->size);
    int own_leaf = tree_leaf_of(tree, area->rank);
    int width = MIN(SYNC_RADIX, tree.leaf_count / spacing);
    int lowest = own_leaf - own_leaf / spacing % width * spacing;
    bool publishes = spacing == 1 || area->rank == tree_first_rank(tree, own_leaf);
    for (int leaf = lowest; leaf < lowest + width * spacing; leaf += spacing) {
        int first = tree_first_rank(tree, leaf);
        for (int rank = first; rank < tree_first_rank(tree, leaf + 1); rank++) {
            if (spacing == 1 || rank == first)
                level->sources[level->source_count++] = rank;
            if (publishes && rank != area->rank)
                level->readers[level->reader_count++] = area->processes[rank];
        }
    }
}

static size_t round_down(size_t value, size_t multiple)
{
    return value - value % multiple;
}

static void shm_area_set_limits(struct shm_area *area)
{
    size_t size = (size_t)area->size;
    size_t cell_bytes = round_down(area->bank_bytes / size, sizeof(struct shm_slot));
    size_t sync_cell_bytes =
        round_down(area->bank_bytes / (size + 1) / area->level_count, sizeof(struct shm_slot));
    size_t whole_bytes = area->is_oversubscribed ? OVERSUBSCRIBED_WHOLE_READ_BYTES / size
                                                 : WHOLE_READ_BYTES / MIN(size, SYNC_RADIX);
    area->cell_limit_bytes = cell_bytes;
    area->whole_limit_bytes = MIN(whole_bytes, sync_cell_bytes);
    area->share_bytes = round_down(cell_bytes / size, CACHE_LINE_BYTES);

    size_t depth = (size_t)__builtin_ctz((unsigned)tree_of(area->size).leaf_count);
    area->spare = memory_allocate(depth * cell_bytes);
}

bool shm_area_reserve(void)
{
    return area_count++ < AREA_COUNT_LIMIT;
}

void shm_area_unreserve(void)
{
    area_count--;
}

struct shm_area *shm_area_create(int size, int rank, int *processes, void *mapping,
                                 bool is_oversubscribed)
{
    struct shm_area *area = memory_zeroed(1, sizeof *area);
    area->size = size;
    area->rank = rank;
    area->processes = processes;
    area->is_oversubscribed = is_oversubscribed;
    area->mapping = mapping;
    area->mapping_bytes = shm_area_mapping_bytes(area->size);
    area->arrivals = mapping;
    struct shm_slot *slots = (struct shm_slot *)mapping + 1;
    for (int bank = 0; bank < SLOT_BANKS; bank++, slots += bank_slot_count(area->size))
        area->slot_banks[bank] = slots;
    area->arena = (char *)slots;
    area->bank_bytes = bank_bytes_for(area->size);
    int spacing = 1;
    do {
        level_plan(&area->levels[area->level_count++], area, spacing);
        spacing *= SYNC_RADIX;
    } while (spacing < tree_of(area->size).leaf_count);
    area->is_flat = !is_oversubscribed && area->level_count == 1;
    shm_area_set_limits(area);
    shm_area_begin_epoch(area);
    list_append(&open_areas, &area->link);
    return area;
}

void shm_area_close(struct shm_area *area)
{
    shared_detach(area->mapping, area->mapping_bytes);
    shm_area_unreserve();
    list_remove(&area->link);
    free(area->processes);
    free(area->spare);
    free(area);
}

void shm_areas_close_all(void)
{
    LIST_FOR_EACH_SAFE (at, &open_areas)
        shm_area_close(CONTAINER_OF(at, struct shm_area, link));
}
