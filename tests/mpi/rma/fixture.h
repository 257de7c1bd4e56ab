/* Runs a case on every kind of window, reached in every way. */
#ifndef TESTS_MPI_RMA_FIXTURE_H
#define TESTS_MPI_RMA_FIXTURE_H

#include "test.h"

enum kind { ALLOCATED, SHARED, CREATED, CREATED_ON_ALLOC_MEM, DYNAMIC, KIND_COUNT };

/* Which ranks send commands, as if the others were on other hosts. */
enum senders { NOBODY, ODD_RANKS, EVERYBODY };

/* A window of zeroed bytes, whose displacement unit is 1. */
struct fixture {
    enum kind kind;
    MPI_Win win;
    void *memory;
    MPI_Aint *starts; /* the displacement of each rank's memory */
    int next, previous;
};

static inline bool fixture_is_on_one_host(void)
{
    MPI_Comm host;
    int size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    MPI_Comm_free(&host);
    return size == test_size;
}

static inline struct fixture fixture_open(enum kind kind, enum senders senders, MPI_Aint bytes)
{
    struct fixture f = {
        .kind = kind,
        .starts = test_allocate(test_size, sizeof(MPI_Aint)),
        .next = (test_rank + 1) % test_size,
        .previous = (test_rank + test_size - 1) % test_size,
    };
    MPI_Aint start = 0;
    MPI_Info info;
    MPI_Info_create(&info);
    if (senders == EVERYBODY || (senders == ODD_RANKS && test_rank % 2))
        MPI_Info_set(info, "weir_direct", "false");

    if (kind == CREATED_ON_ALLOC_MEM)
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &f.memory);
    else if (kind == CREATED || kind == DYNAMIC)
        f.memory = test_allocate(bytes, 1);

    if (kind == ALLOCATED) {
        MPI_Win_allocate(bytes, 1, info, MPI_COMM_WORLD, &f.memory, &f.win);
    } else if (kind == SHARED) {
        MPI_Win_allocate_shared(bytes, 1, info, MPI_COMM_WORLD, &f.memory, &f.win);
    } else if (kind == DYNAMIC) {
        MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &f.win);
        MPI_Win_attach(f.win, f.memory, bytes);
        MPI_Get_address(f.memory, &start);
    } else {
        MPI_Win_create(f.memory, bytes, 1, info, MPI_COMM_WORLD, &f.win);
    }
    MPI_Info_free(&info);
    memset(f.memory, 0, bytes);
    MPI_Win_sync(f.win);
    MPI_Allgather(&start, 1, MPI_AINT, f.starts, 1, MPI_AINT, MPI_COMM_WORLD);
    return f;
}

static inline void fixture_close(struct fixture *f)
{
    CHECK_EQUAL(MPI_Win_free(&f->win), MPI_SUCCESS);
    CHECK(f->win == MPI_WIN_NULL);
    if (f->kind == CREATED_ON_ALLOC_MEM)
        MPI_Free_mem(f->memory);
    else if (f->kind == CREATED || f->kind == DYNAMIC)
        free(f->memory);
    free(f->starts);
}

/* After this, every rank sees in its own memory what all have completed. */
static inline void fixture_settle(const struct fixture *f)
{
    MPI_Win_sync(f->win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(f->win);
}

static inline void fixture_run(const char *name, void (*function)(const struct fixture *),
                               MPI_Aint bytes)
{
    static const struct {
        const char *name;
        enum kind kind;
        enum senders senders;
    } ways[] = {
        {"allocated", ALLOCATED, NOBODY},
        {"allocated, odd ranks send", ALLOCATED, ODD_RANKS},
        {"created", CREATED, NOBODY},
        {"created, all send", CREATED, EVERYBODY},
        {"created on MPI_Alloc_mem", CREATED_ON_ALLOC_MEM, ODD_RANKS},
        {"dynamic", DYNAMIC, NOBODY},
        {"shared", SHARED, NOBODY},
    };
    static char running[200];
    int count = LENGTH(ways) - !fixture_is_on_one_host();
    for (int i = 0; i < count; i++) {
        (void)snprintf(running, sizeof running, "%s (%s)", name, ways[i].name);
        test_cases.running = running;
        struct fixture f = fixture_open(ways[i].kind, ways[i].senders, bytes);
        function(&f);
        fixture_close(&f);
    }
}

/* Defines a case for RUN(), whose body gets the fixture `f`. */
#define ON_EVERY_WINDOW(name, bytes)                                                               \
    static void name##_on(const struct fixture *f);                                                \
    static void name(void)                                                                         \
    {                                                                                              \
        fixture_run(#name, name##_on, (MPI_Aint)(bytes));                                          \
    }                                                                                              \
    static void name##_on(const struct fixture *f)

#endif
