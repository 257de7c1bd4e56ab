#include "tools/common/drop_in.h"

#include "base/memory.h"
#include "os/launcher_output.h"
#include "os/library_names.h"
#include "tools/common/linkage.h"
#include "tools/common/tool.h"

#include <errno.h>
#include <unistd.h>

struct executable executable_find(const char *name, const char *search, const char *base)
{
    char *path = executable_locate(name, search ? search : "/usr/bin:/bin", base);
    if (!path && access(name, F_OK) == 0)
        tool_fail(STATUS_CANNOT_RUN, "cannot run %s: it is not an executable file", name);
    if (!path)
        tool_fail(STATUS_NOT_FOUND, "cannot find the program %s%s", name,
                  strchr(name, '/') ? "" : ", in PATH or in the working folder");
    struct linkage linkage = linkage_read(path);
    if (linkage.names_old_open_mpi)
        tool_fail(STATUS_CANNOT_RUN, "%s " OLD_OPEN_MPI_REMEDY, name);
    /* Open MPI has several libraries. Some other library's RPATH could lead to one that the program
     * does not name itself, and the original does not work on top of ours. */
    return (struct executable){
        path, .needs_audit = !linkage.names_weir || linkage.has_rpath || linkage.names_open_mpi,
        .uses_openmp = linkage.names_openmp,
        .is_for_other_abi = linkage.names_weir && !linkage.names_open_mpi};
}

static void list_prepend(const char *variable, const char *item, char separator)
{
    const char *old = getenv(variable);
    size_t length = strlen(item);
    if (old && strncmp(old, item, length) == 0 && (old[length] == separator || !old[length]))
        return;
    char *list =
        old && *old ? string_format("%s%c%s", item, separator, old) : string_duplicate(item);
    setenv(variable, list, 1);
    free(list);
}

void executable_run(const struct executable *executable, char *const *arguments)
{
    char *folder = string_format("%s/lib/weir", tool_home());
    list_prepend("LD_LIBRARY_PATH", folder, ':');
    if (executable->needs_audit) {
        list_prepend("LD_AUDIT", string_format("%s/weir-audit.so", folder), ':');
        /* Valgrind has glibc free its memory at exit, which goes wrong with any loader module. */
        list_prepend("VALGRIND_OPTS", "--run-libc-freeres=no", ' ');
    }
    launcher_output_note();
    execvp(executable->path, arguments);
    if (errno == ENOENT)
        tool_fail(STATUS_NOT_FOUND, "cannot run %s: its interpreter is missing", arguments[0]);
    tool_fail(STATUS_CANNOT_RUN, "cannot run %s: %m", arguments[0]);
}
