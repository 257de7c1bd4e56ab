/* A module for the dynamic loader, named in LD_AUDIT: see rtld-audit(7) and common/drop_in.h.
 * It answers requests for an MPI library with Weir's, ahead of any RPATH, and stops a process that
 * is about to start Open MPI, which would make every rank a job of its own. */
#include "tools/common/library_names.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#define FOR_LOADER __attribute__((visibility("default")))

enum { STATUS_CANNOT_RUN = 126 };

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

FOR_LOADER unsigned la_version(unsigned version)
{
    return MIN(version, LAV_CURRENT);
}

FOR_LOADER char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    static char path[PATH_MAX]; /* the loader holds its lock until it has copied this */
    (void)cookie;
    const char *stand_in = flag == LA_SER_ORIG ? library_stand_in(file_name(name)) : NULL;
    Dl_info self;
    if (!stand_in || !dladdr(path, &self))
        return (char *)name;
    int folder_length = (int)(file_name(self.dli_fname) - self.dli_fname);
    snprintf(path, sizeof path, "%.*s%s", folder_length, self.dli_fname, stand_in);
    return path;
}

/* Merely loading Open MPI is harmless: serial tools such as h5dump are often linked to it. */
FOR_LOADER unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie)
{
    (void)space;
    (void)cookie;
    return LA_FLG_BINDFROM | (library_is_open_mpi(file_name(map->l_name)) ? LA_FLG_BINDTO : 0);
}

static void refuse_to_start(void)
{
    dprintf(STDERR_FILENO, "weir: this program, or a library that it uses, " OPEN_MPI_REMEDY "\n");
    _exit(STATUS_CANNOT_RUN);
}

FOR_LOADER uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to,
                                  unsigned *flags, const char *name)
{
    (void)index;
    (void)from;
    *flags |= LA_SYMB_NOPLTENTER | LA_SYMB_NOPLTEXIT;
    name += *name == 'P';
    bool starts = strcmp(name, "MPI_Init") == 0 || strcmp(name, "MPI_Init_thread") == 0 ||
                  strcmp(name, "MPI_Session_init") == 0;
    /* dlsym() reports every library's symbols. A cookie is the library's map, unless changed. */
    const struct link_map *library = (const struct link_map *)*to;
    if (starts && library_is_open_mpi(file_name(library->l_name)))
        return (uintptr_t)refuse_to_start;
    return symbol->st_value;
}
