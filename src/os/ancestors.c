#include "os/ancestors.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *process_file_open(int pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

int ancestors_parent(int pid)
{
    char line[KIB];
    FILE *file = process_file_open(pid, "stat");
    if (!file)
        return 0;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    const char *at = strrchr(line, ')'); /* the name before it may hold anything */
    return at && strlen(at) > strlen(") S ") ? (int)strtol(at + strlen(") S "), NULL, 10) : 0;
}

bool ancestors_include(int pid, int ancestor)
{
    while (pid > 0 && pid != ancestor)
        pid = ancestors_parent(pid);
    return pid > 0;
}

static bool started_with(int pid, const char *assignment)
{
    FILE *file = process_file_open(pid, "environ");
    if (!file)
        return false;
    char *entry = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getdelim(&entry, &capacity, '\0', file) > 0)
        found = strcmp(entry, assignment) == 0;
    free(entry);
    fclose(file);
    return found;
}

int ancestors_find_setter(const char *variable)
{
    struct text assignment = {0};
    const char *value = getenv(variable);
    text_add(&assignment, "%s=%s", variable, value ? value : "");
    int pid = getppid();
    while (started_with(pid, assignment.chars))
        pid = ancestors_parent(pid);
    free(assignment.chars);
    return pid;
}
