#include "os/executable.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/stack.h"

#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_runnable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *executable_search(const char *name, const char *search, const char *base)
{
    for (const char *folder = search; folder;) {
        int length = (int)strcspn(folder, ":");
        bool from_base = base && *folder != '/';
        struct text path = {0};
        text_add(&path, "%s%s%.*s%s%s", from_base ? base : "", from_base ? "/" : "", length, folder,
                 length > 0 ? "/" : "./", name);
        if (is_runnable(path.chars))
            return path.chars;
        free(path.chars);
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return NULL;
}

char *executable_locate(const char *name, const char *search, const char *base)
{
    if (*name == '/')
        return is_runnable(name) ? string_duplicate(name) : NULL;
    char *path = strchr(name, '/') ? NULL : executable_search(name, search, base);
    if (!path)
        path = executable_search(name, ".", base);
    if (!path && base) {
        char *here = get_current_dir_name();
        path = executable_search(name, ".", here);
        free(here);
    }
    return path;
}

char *executable_of_weir(const char *name)
{
    struct mapped_file library;
    bool is_shared = mapped_file_find((uintptr_t)is_runnable, &library) && !library.is_program;
    char *tool = is_shared ? NULL : executable_search("weir", getenv("PATH"), NULL);
    char *real = is_shared || tool ? realpath(tool ? tool : library.path, NULL) : NULL;
    free(tool);
    struct text path = {0};
    text_add(&path, "%s/bin/%s", real ? dirname(dirname(real)) : "/opt/weir", name);
    free(real);
    return path.chars;
}
