#include "dynamic/names.h"

#include "base/list.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "os/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file holds the service's name and then the port's, each with its terminator. */
struct name_entry {
    char chars[SERVICE_NAME_LIMIT + PORT_NAME_LIMIT + 3];
};

struct publication {
    struct list link;
    int file;
    char *path;
};

static struct list publications = {&publications, &publications};

struct service_text {
    char chars[100];
};

static struct service_text service_text(const char *service)
{
    struct service_text text;
    snprintf(text.chars, sizeof text.chars, "\"%.90s\"", service);
    text_make_printable(text.chars);
    return text;
}

/* Otherwise another user could read its ports, or put in their own. */
static bool folder_is_private(const char *folder)
{
    struct stat status;
    mkdir(folder, S_IRWXU);
    return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && access(folder, W_OK) == 0;
}

/* The hosts of a cluster share the home folder. Containers and services often have none. */
static enum error folder_find(struct text *path)
{
    const char *home = getenv("HOME");
    if (settings.name_folder) {
        text_add(path, "%s", settings.name_folder);
    } else {
        text_add(path, "%s/.weir-names", home ? home : "");
        if (home && *home && folder_is_private(path->chars))
            return OK;
        path->length = 0;
        text_add(path, "/tmp/weir-names-%u", geteuid());
    }
    if (folder_is_private(path->chars))
        return OK;
    return error_set(ERR_OTHER,
                     "%.200s is not a folder in which only this user can write; name one in "
                     "WEIR_NAME_FOLDER",
                     path->chars);
}

static enum error path_find(const char *service, struct text *path)
{
    enum error error = folder_find(path);
    uint64_t hash = 0;
    for (const char *at = service; *at; at++)
        hash = hash_mix(hash << 8 | (unsigned char)*at);
    text_add(path, "/%012" PRIx64, hash);
    return error;
}

static int lock(int file, int command, struct flock *whole)
{
    *whole = (struct flock){.l_type = F_WRLCK};
    return fcntl(file, command, whole);
}

/* On a file system without locks, every name counts as live. */
static bool is_live(int file)
{
    struct flock holder;
    return lock(file, F_OFD_GETLK, &holder) != 0 || holder.l_type != F_UNLCK;
}

static bool is_at(int file, const char *path)
{
    struct stat held, named;
    return fstat(file, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

/* NULL unless the service is published. */
static const char *port_read(const char *path, const char *service, struct name_entry *entry)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    *entry = (struct name_entry){""};
    bool is_found = is_live(file) && read(file, entry->chars, sizeof entry->chars - 1) > 0 &&
                    strcmp(entry->chars, service) == 0;
    close(file);
    return is_found ? entry->chars + strlen(service) + 1 : NULL;
}

/* Returns whether the path may be free now. Of several that find a stale file, one gets its lock.
 */
static bool remove_if_stale(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT;
    bool is_stale = lock(file, F_OFD_SETLK, &(struct flock){0}) == 0 &&
                    (!is_at(file, path) || unlink(path) == 0);
    close(file);
    return is_stale;
}

/* The file is whole and locked before it gets its name. Returns 0 or an errno. */
static int entry_create(const char *path, const char *service, const char *port, int *file)
{
    struct text draft = {0};
    text_add(&draft, "%s.XXXXXX", path);
    *file = mkostemp(draft.chars, O_CLOEXEC);
    int failure =
        *file < 0 || dprintf(*file, "%s%c%s%c", service, 0, port, 0) < 0 || fdatasync(*file) != 0
            ? errno
            : 0;
    lock(*file, F_OFD_SETLK, &(struct flock){0});
    while (!failure && link(draft.chars, path) != 0)
        failure = errno != EEXIST ? errno : remove_if_stale(path) ? 0 : EEXIST;
    if (*file >= 0)
        unlink(draft.chars);
    if (*file >= 0 && failure)
        close(*file);
    free(draft.chars);
    return failure;
}

enum error name_publish(const char *service, const char *port)
{
    struct text path = {0};
    int file = -1;
    enum error error = path_find(service, &path);
    int failure = error ? 0 : entry_create(path.chars, service, port, &file);
    if (failure == EEXIST)
        error = error_set(ERR_SERVICE,
                          "a running process has published %s already, as %.200s; choose another "
                          "name, or give each group of jobs its own WEIR_NAME_FOLDER",
                          service_text(service).chars, path.chars);
    else if (failure)
        error = error_set(ERR_OTHER, "cannot write %.200s: %s; see WEIR_NAME_FOLDER", path.chars,
                          strerror(failure));
    if (error) {
        free(path.chars);
        return error;
    }
    struct publication *publication = memory_allocate(sizeof *publication);
    *publication = (struct publication){.file = file, .path = path.chars};
    list_append(&publications, &publication->link);
    return OK;
}

static void withdraw(struct publication *publication)
{
    if (is_at(publication->file, publication->path))
        unlink(publication->path);
    close(publication->file);
    list_remove(&publication->link);
    free(publication->path);
    free(publication);
}

enum error name_unpublish(const char *service, const char *port)
{
    struct text path = {0};
    struct name_entry entry;
    enum error error = path_find(service, &path);
    const char *published = error ? NULL : port_read(path.chars, service, &entry);
    if (!error && (!published || strcmp(published, port) != 0))
        error = error_set(ERR_SERVICE, "%s is not published%s", service_text(service).chars,
                          published ? " with that port" : "");
    if (!error) {
        unlink(path.chars);
        LIST_FOR_EACH_SAFE (at, &publications)
            if (strcmp(CONTAINER_OF(at, struct publication, link)->path, path.chars) == 0)
                withdraw(CONTAINER_OF(at, struct publication, link));
    }
    free(path.chars);
    return error;
}

enum error name_look_up(const char *service, char *port, size_t port_bytes)
{
    struct text path = {0};
    struct name_entry entry;
    enum error error = path_find(service, &path);
    const char *published = error ? NULL : port_read(path.chars, service, &entry);
    if (!error && !published)
        error = error_set(ERR_NAME, "no running process of this user has published %s in %.*s",
                          service_text(service).chars, (int)(strrchr(path.chars, '/') - path.chars),
                          path.chars);
    if (!error)
        snprintf(port, port_bytes, "%s", published);
    free(path.chars);
    return error;
}

void names_stop(void)
{
    LIST_FOR_EACH_SAFE (at, &publications)
        withdraw(CONTAINER_OF(at, struct publication, link));
}
