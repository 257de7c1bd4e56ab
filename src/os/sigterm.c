#include "os/sigterm.h"

#include "os/library_names.h"
#include "os/stack.h"

#include <link.h>
#include <signal.h>
#include <string.h>

static bool is_petsc(const char *path)
{
    return text_after(path_file_name(path), "libpetsc");
}

static int imports_hook(struct dl_phdr_info *module, size_t info_bytes, void *unused)
{
    (void)info_bytes, (void)unused;
    uintptr_t names = 0;
    size_t bytes = 0;
    for (int i = 0; i < module->dlpi_phnum && !is_petsc(module->dlpi_name); i++) {
        if (module->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++) {
            names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
            bytes = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : bytes;
        }
    }
    /* The loader relocates the address only where that section is writable. */
    const char *table =
        (const char *)(names < module->dlpi_addr ? module->dlpi_addr + names : names);
    static const char c_name[] = "PetscPushSignalHandler",
                      fortran_name[] = "petscpushsignalhandler";
    return bytes > 0 && (memmem(table, bytes, c_name, sizeof c_name - 1) ||
                         memmem(table, bytes, fortran_name, sizeof fortran_name - 1));
}

bool sigterm_only_complains(void)
{
    struct sigaction action;
    struct mapped_file file;
    return sigaction(SIGTERM, NULL, &action) == 0 &&
           mapped_file_find((uintptr_t)action.sa_handler, &file) && is_petsc(file.path) &&
           !dl_iterate_phdr(imports_hook, NULL);
}
