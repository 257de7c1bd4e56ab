/* Finds the cache lines of Weir's shared memory that this process stores to, even where the value
 * stays the same. The memory is made read-only; each store faults, is noted, and is then run as a
 * single step with its page writable. That needs x86-64's trap flag. */
#ifndef BENCH_SCALING_STORES_H
#define BENCH_SCALING_STORES_H

#include "link/shm/host.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, MAPPING_LIMIT = 64, LINE_LIMIT = 1 << 16 };

struct stores {
    int lines;
    int cells;        /* that were begun */
    int inbox_claims; /* one for each packet that had no private ring */
};

static struct {
    char *start, *end;
} mappings[MAPPING_LIMIT];
static int mapping_count;
static const struct host *host;

static volatile struct stores stores;
static const char *lines[LINE_LIMIT];
static char *open_pages[2]; /* a store may lie across two */
static int open_page_count;

static void set_single_step(ucontext_t *context, bool is_on)
{
#if defined(__x86_64__)
    enum { TRAP_FLAG = 0x100 };
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = is_on ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
#else
    (void)context, (void)is_on;
    abort();
#endif
}

static void note_store(const char *at)
{
    size_t in_mailboxes = (uintptr_t)at - (uintptr_t)host->mailboxes;
    if (in_mailboxes < host->size * sizeof(struct mailbox) &&
        in_mailboxes % sizeof(struct mailbox) == offsetof(struct mailbox, inbox.claimed))
        stores.inbox_claims++;
    const char *line = at - (uintptr_t)at % CACHE_LINE_BYTES;
    for (int i = 0; i < stores.lines; i++)
        if (lines[i] == line)
            return;
    assert(stores.lines < LINE_LIMIT);
    lines[stores.lines++] = line;
    if (line >= host->cells && line < host->rings && (line - host->cells) % CELL_STRIDE_BYTES == 0)
        stores.cells++;
}

static void before_store(int number, siginfo_t *fault, void *context)
{
    char *at = fault->si_addr;
    if (fault->si_code != SEGV_ACCERR || open_page_count == COUNT_OF(open_pages)) {
        signal(number, SIG_DFL);
        return;
    }
    note_store(at);
    open_pages[open_page_count] = at - (uintptr_t)at % PAGE_BYTES;
    mprotect(open_pages[open_page_count++], PAGE_BYTES, PROT_READ | PROT_WRITE);
    set_single_step(context, true);
}

static void after_store(int number, siginfo_t *trap, void *context)
{
    (void)number, (void)trap;
    while (open_page_count > 0)
        mprotect(open_pages[--open_page_count], PAGE_BYTES, PROT_READ);
    set_single_step(context, false);
}

/* For the host's first rank. The mailboxes follow the header's page, and each has the address of
 * its owner's `struct host`. */
static void find_mappings(void)
{
    char text[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        err(1, "/proc/self/maps");
    for (mapping_count = 0; fgets(text, sizeof text, maps);) {
        void *start, *end;
        if (!strstr(text, "memfd:weir") || !strstr(text, " rw-s ") ||
            sscanf(text, "%p-%p", &start, &end) != 2)
            continue;
        assert(mapping_count < MAPPING_LIMIT);
        mappings[mapping_count].start = start;
        mappings[mapping_count++].end = end;
        const struct mailbox *own = (void *)((char *)start + PAGE_BYTES);
        if (strstr(text, "weir-host") && ((struct host_header *)start)->version == HOST_VERSION)
            host = (void *)(uintptr_t)own->probe_address;
    }
    fclose(maps);
    if (!host)
        errx(1, "the library's shared memory is not as this source tree has it; run `make`");
}

static void protect_mappings(int protection)
{
    for (int i = 0; i < mapping_count; i++)
        if (mprotect(mappings[i].start, mappings[i].end - mappings[i].start, protection) != 0)
            err(1, "mprotect");
}

static struct stores stores_of(void (*call)(void))
{
    struct sigaction fault = {.sa_sigaction = before_store, .sa_flags = SA_SIGINFO}, old_fault;
    struct sigaction trap = {.sa_sigaction = after_store, .sa_flags = SA_SIGINFO}, old_trap;
    find_mappings();
    sigaction(SIGSEGV, &fault, &old_fault);
    sigaction(SIGTRAP, &trap, &old_trap);
    stores = (struct stores){0};
    protect_mappings(PROT_READ);
    call();
    protect_mappings(PROT_READ | PROT_WRITE);
    sigaction(SIGSEGV, &old_fault, NULL);
    sigaction(SIGTRAP, &old_trap, NULL);
    return stores;
}

#endif
