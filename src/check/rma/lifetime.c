#include "check/rma/lifetime.h"

#include "check/finding.h"
#include "os/mapping.h"

static const struct check_rule too_early = {FINDING_ERROR, "rma-memory",
                                            "Keep a window's memory until MPI_Win_free returns."};

/* malloc() mostly hands back the latest freed block of a size, and never one that is in use. */
static bool is_free(const void *base, size_t bytes)
{
    void *volatile block = malloc(bytes);
    uintptr_t start = (uintptr_t)block;
    free(block);
    return start && start < (uintptr_t)base + bytes && (uintptr_t)base < start + bytes;
}

/* NULL if nothing is known against it. */
static const char *fault_of(const void *base, size_t bytes)
{
    return bytes == 0                     ? NULL
           : !mapping_covers(base, bytes) ? "is not all mapped"
           : mapping_is_dead_stack(base)  ? "belongs to a function that has returned"
           : is_free(base, bytes)         ? "has been freed"
                                          : NULL;
}

void check_rma_new_memory(const void *base, size_t bytes)
{
    static const struct check_rule rule = {
        FINDING_ERROR, "rma-memory",
        "Give the address and the size in bytes of memory that the program owns."};
    const char *fault = fault_of(base, bytes);
    if (fault)
        finding_tell(&rule, check_site(), "the memory for a window, %zu bytes at %p, %s", bytes,
                     base, fault);
}

static void tell(const struct checked_window *checked, const char *deed, const char *fault)
{
    const struct check_site *site = check_site();
    struct finding *finding = finding_begin(&too_early, checked->created_at, NULL);
    if (!finding)
        return;
    finding_add_party(finding, job.rank, checked->created_at, "makes a window of %td bytes at %p",
                      checked->window->bytes, checked->window->base);
    finding_add_party(finding, job.rank, site, "%s", deed);
    finding_end(finding, "the memory of a window %s", fault);
}

void check_rma_free_memory(const void *base)
{
    LIST_FOR_EACH (at, &checked_windows) {
        const struct window *window = CHECKED_WINDOW_AT(at)->window;
        if (window->bytes > 0 && window->base == base)
            tell(CHECKED_WINDOW_AT(at), "frees them", "is freed while the window exists");
    }
}

void lifetime_check(const struct checked_window *checked)
{
    const struct window *window = checked->window;
    const char *fault = checked->had_memory ? fault_of(window->base, (size_t)window->bytes) : NULL;
    if (fault)
        tell(checked, "still uses that window", fault);
}
