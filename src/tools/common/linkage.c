/* Three tables are read by hand, since loading libelf would add to every job's start. */
#include "tools/common/linkage.h"

#include "os/library_names.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { SEGMENT_LIMIT = 64, ENTRY_LIMIT = 1024, NAME_BYTES = 64 };

struct tables {
    Elf64_Phdr segments[SEGMENT_LIMIT];
    Elf64_Dyn entries[ENTRY_LIMIT];
    size_t segment_count, entry_count;
};

/* Returns how many whole items it read. */
static size_t read_items(int file, uint64_t offset, void *to, size_t bytes, size_t item_bytes)
{
    ssize_t got = pread(file, to, bytes, (off_t)offset);
    return got < 0 ? 0 : (size_t)got / item_bytes;
}

static void tables_read(int file, struct tables *tables)
{
    Elf64_Ehdr header;
    tables->segment_count = tables->entry_count = 0;
    if (!read_items(file, 0, &header, sizeof header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return;
    tables->segment_count =
        read_items(file, header.e_phoff, tables->segments,
                   MIN(header.e_phnum, SEGMENT_LIMIT) * sizeof(Elf64_Phdr), sizeof(Elf64_Phdr));
    for (size_t at = 0; at < tables->segment_count; at++) {
        const Elf64_Phdr *segment = &tables->segments[at];
        if (segment->p_type == PT_DYNAMIC)
            tables->entry_count =
                read_items(file, segment->p_offset, tables->entries,
                           MIN(segment->p_filesz, sizeof tables->entries), sizeof(Elf64_Dyn));
    }
}

static const Elf64_Dyn *entry_find(const struct tables *tables, int64_t tag)
{
    for (size_t at = 0; at < tables->entry_count; at++)
        if (tables->entries[at].d_tag == tag)
            return &tables->entries[at];
    return NULL;
}

static uint64_t offset_of_address(const struct tables *tables, uint64_t address)
{
    for (size_t at = 0; at < tables->segment_count; at++) {
        const Elf64_Phdr *segment = &tables->segments[at];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    }
    return 0;
}

struct linkage linkage_read(const char *path)
{
    struct linkage linkage = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return linkage;
    struct tables tables;
    tables_read(file, &tables);
    const Elf64_Dyn *strings = entry_find(&tables, DT_STRTAB);
    for (size_t at = 0; strings && at < tables.entry_count; at++) {
        if (tables.entries[at].d_tag != DT_NEEDED)
            continue;
        char name[NAME_BYTES] = {0};
        uint64_t address = strings->d_un.d_ptr + tables.entries[at].d_un.d_val;
        read_items(file, offset_of_address(&tables, address), name, sizeof name - 1, 1);
        enum library_abi abi = library_find(name).abi;
        linkage.names_weir |= abi != ABI_NONE;
        linkage.names_open_mpi |= abi == ABI_OPEN_MPI;
        linkage.names_openmp |= text_after(name, "libgomp") || text_after(name, "libomp.") ||
                                text_after(name, "libiomp") || text_after(name, "libnvomp");
        linkage.names_old_open_mpi |= library_is_old_open_mpi(name);
    }
    linkage.has_rpath = entry_find(&tables, DT_RPATH) && !entry_find(&tables, DT_RUNPATH);
    close(file);
    return linkage;
}
