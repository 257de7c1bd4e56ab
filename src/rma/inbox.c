#include "rma/inbox.h"

/* Past this, two copies cost more than a system call. */
enum { PUT_LIMIT_BYTES = 8 * KIB, PREFETCH_LIMIT_BYTES = 2 * KIB };

/* Written by its origin, and read by the target only after the fence's barrier. */
struct inbox_record {
    int64_t offset;
    uint16_t bytes;
    bool is_withdrawn;
    uint32_t next; /* of the same origin: 1 more than its place, or 0 */
    char data[];
};

static struct inbox_bank *bank_of(const struct target *target, uint64_t fence_count)
{
    return &target->inbox->banks[fence_count % 2];
}

static struct inbox_record *record_at(struct inbox_bank *bank, uint32_t place)
{
    return (struct inbox_record *)(bank->records + place);
}

static uint32_t record_bytes(size_t data_bytes)
{
    return (uint32_t)round_up(sizeof(struct inbox_record) + data_bytes, CACHE_LINE_BYTES);
}

/* This rank's puts of the present epoch. */
static struct inbox_chain *chain_of(const struct window *window, struct target *target)
{
    if (target->chain.fence_count != window->fence_count)
        target->chain = (struct inbox_chain){.fence_count = window->fence_count};
    return &target->chain;
}

bool inbox_put(const struct rma_operation *access)
{
    const struct window *window = access->window;
    size_t bytes = access->layout.bytes;
    if (window->epoch != EPOCH_FENCE || access->op != OP_REPLACE || access->element ||
        access->layout.type || bytes > PUT_LIMIT_BYTES)
        return false;
    struct inbox_bank *bank = bank_of(access->target, window->fence_count);
    struct inbox_chain *chain = chain_of(window, access->target);
    uint32_t place = chain->used_bytes;
    do {
        chain->used_bytes = place;
        if (record_bytes(bytes) > INBOX_BANK_BYTES - place)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&bank->used_bytes, &place,
                                                    place + record_bytes(bytes),
                                                    memory_order_relaxed, memory_order_relaxed));
    chain->used_bytes = place + record_bytes(bytes);

    struct inbox_record *record = record_at(bank, place);
    *record = (struct inbox_record){(intptr_t)access->layout.base, (uint16_t)bytes, false, 0};
    buffer_read(&access->source, 0, record->data, bytes);
    *(chain->first ? &record_at(bank, chain->last)->next : &chain->first) = place + 1;
    chain->last = place;
    return true;
}

struct drain_wait {
    struct inbox_bank *bank;
    int process;
};

static bool is_drained(void *state)
{
    struct inbox_bank *bank = ((struct drain_wait *)state)->bank;
    /* Pairs with the store in inbox_drain(). */
    if (atomic_load_explicit(&bank->used_bytes, memory_order_acquire) == 0)
        return true;
    atomic_store(&bank->is_awaited, true);
    return atomic_load(&bank->used_bytes) == 0;
}

static void drain_describe(void *state, struct wait_for *wait_for)
{
    wait_for_set_arguments(wait_for, "until its target leaves MPI_Win_fence");
    wait_for_reply(wait_for, ((struct drain_wait *)state)->process);
}

void inbox_settle(struct window *window, struct target *target,
                  void (*put)(struct rma_operation *access))
{
    struct drain_wait wait = {bank_of(target, window->fence_count + 1),
                              window_process(window, target->rank)};
    if (UNLIKELY(!is_drained(&wait)))
        msg_wait(process_msg, &(struct wait){is_drained, drain_describe, &wait});

    /* MPI leaves the order within an epoch open, but programs count on their own. */
    struct inbox_bank *bank = bank_of(target, window->fence_count);
    for (struct inbox_chain *chain = chain_of(window, target); chain->first;) {
        struct inbox_record *record = record_at(bank, chain->first - 1);
        chain->first = record->next;
        record->is_withdrawn = true;
        put(&(struct rma_operation){
            .window = window,
            .target = target,
            .layout = buffer_of_bytes(address_add(NULL, record->offset), record->bytes),
            .source = buffer_of_bytes(record->data, record->bytes),
            .op = OP_REPLACE});
    }
}

void inbox_drain(struct window *window)
{
    const struct target *self = window_self(window);
    uint64_t fence_count = window->fence_count++;
    if (!self->inbox)
        return;
    /* The records need not wait for the count, if this epoch is like the bank's last. */
    struct inbox_bank *bank = bank_of(self, fence_count);
    uint32_t *drained_bytes = &window->drained_bytes[fence_count % 2];
    for (uint32_t at = 0; at < MIN(*drained_bytes, PREFETCH_LIMIT_BYTES); at += CACHE_LINE_BYTES)
        __builtin_prefetch(bank->records + at);
    *drained_bytes = atomic_load_explicit(&bank->used_bytes, memory_order_relaxed);
    if (*drained_bytes == 0)
        return;

    for (uint32_t place = 0; place < *drained_bytes;) {
        const struct inbox_record *record = record_at(bank, place);
        if (!record->is_withdrawn)
            line_copy_out(address_add(window->base, record->offset), record->data, record->bytes);
        place += record_bytes(record->bytes);
    }
    /* As at a doorbell, a waiter that this misses has a time-out. */
    atomic_store_explicit(&bank->used_bytes, 0, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&bank->is_awaited, memory_order_relaxed))) {
        atomic_store(&bank->is_awaited, false);
        window_wake_host(window);
    }
}

void inbox_forgo(struct window *window)
{
    for (int rank = 0; rank < window->size; rank++)
        window->targets[rank].inbox = NULL;
}
