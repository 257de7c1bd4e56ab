#include "tools/audit/thread_storage.h"

#include "tools/audit/process.h"
#include "tools/common/library_names.h"

#define TUNABLES "GLIBC_TUNABLES="
#define RESERVE "glibc.rtld.optional_static_tls="

enum { SPARE_BYTES = 1024 }; /* glibc keeps somewhat more than this unasked */

static size_t static_bytes_of(const struct link_map *library)
{
    bool is_static = false;
    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        is_static |= entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_STATIC_TLS;
    if (!is_static || !library->l_addr)
        return 0;
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)library->l_addr;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(library->l_addr + header->e_phoff);
    for (int at = 0; at < header->e_phnum; at++)
        if (segments[at].p_type == PT_TLS)
            return segments[at].p_memsz + segments[at].p_align;
    return 0;
}

/* The last mention counts. */
static size_t reserved_bytes(const char *tunables)
{
    size_t bytes = 0;
    for (; *tunables; tunables++) {
        const char *digit = text_after(tunables, RESERVE);
        if (digit)
            for (bytes = 0; *digit >= '0' && *digit <= '9'; digit++)
                bytes = 10 * bytes + (size_t)(*digit - '0');
    }
    return bytes;
}

void thread_storage_make_room(const struct link_map *library)
{
    static size_t needed_bytes;
    static struct phrase entry;
    needed_bytes += static_bytes_of(library);
    const char *tunables = process_variable(TUNABLES);
    if (needed_bytes <= SPARE_BYTES + reserved_bytes(tunables))
        return;
    phrase_add(&entry, TUNABLES, '\0');
    phrase_add(&entry, tunables, '\0');
    phrase_add(&entry, *tunables ? ":" RESERVE : RESERVE, '\0');
    phrase_add_number(&entry, needed_bytes + SPARE_BYTES);
    if (reserved_bytes(entry.chars) >= needed_bytes) /* or it was cut short, and would go round */
        process_restart(TUNABLES, entry.chars);
}
