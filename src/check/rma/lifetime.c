#include "check/rma/lifetime.h"

#include "check/array.h"
#include "check/finding.h"
#include "os/mapping.h"
#include "rma/epoch.h"

/* malloc() mostly hands back the latest freed block of a size, and never one that is in use. */
static bool is_free(const void *base, size_t bytes)
{
    void *volatile block = malloc(bytes);
    uintptr_t start = (uintptr_t)block;
    free(block);
    return start && (uintptr_t)base - start < bytes;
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
    else
        check_array(check_site(),
                    &(struct typed_array){base, bytes, &datatype_predefined[TYPE_BYTE]});
}

/* Many programs free the memory just before the window, which harms none that has ended its
 * epochs everywhere. */
static void tell(const struct checked_window *checked, bool is_in_use, const char *deed,
                 const char *fault)
{
    static const struct check_rule rules[] = {
        {FINDING_NOTE, "rma-memory",
         "Free it after MPI_Win_free, which waits until other ranks are done with it."},
        {FINDING_ERROR, "rma-memory", "Keep a window's memory until MPI_Win_free returns."},
    };
    const struct check_site *site = check_site();
    struct finding *finding = finding_begin(&rules[is_in_use], checked->created_at, NULL);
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
        struct checked_window *checked = CHECKED_WINDOW_AT(at);
        const struct window *window = checked->window;
        if (window->bytes == 0 || window->base != base)
            continue;
        bool is_in_use =
            window->flavor != WINDOW_CREATED || !epoch_may_open(window) || window->is_exposed;
        tell(checked, is_in_use, "frees them", "is freed while the window exists");
        checked->memory_fate = is_in_use ? MEMORY_UNKNOWN : MEMORY_FREED;
    }
}

void lifetime_check(struct checked_window *checked, bool is_in_use)
{
    const struct window *window = checked->window;
    const char *fault = checked->memory_fate == MEMORY_GIVEN
                            ? fault_of(window->base, (size_t)window->bytes)
                        : checked->memory_fate == MEMORY_FREED && is_in_use ? "has been freed"
                                                                            : NULL;
    if (!fault)
        return;
    checked->memory_fate = MEMORY_UNKNOWN;
    tell(checked, is_in_use, is_in_use ? "still uses that window" : "only now frees the window",
         fault);
}
