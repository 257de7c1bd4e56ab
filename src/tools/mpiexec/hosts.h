/* Lists of hosts, as people type them. The parsers are pure, and add to what is there. */
#ifndef TOOLS_MPIEXEC_HOSTS_H
#define TOOLS_MPIEXEC_HOSTS_H

#include "base/error.h"

struct host_entry {
    char *name; /* safe to hand to another command: no blanks or quotes, and no leading dash */
    int slots, most_slots; /* 0 if unsaid */
    char *binding;         /* as --bind-to takes it; NULL if unsaid */
};

/* All zeros is an empty list. A name may come more than once. */
struct host_list {
    struct host_entry *items;
    size_t count;
};

void hosts_add(struct host_list *hosts, const char *name, size_t length, int slots);
void hosts_destroy(struct host_list *hosts);

/* A copy with one entry for each name, in which an entry without slots counts as one. */
struct host_list hosts_merged(const struct host_list *hosts);

bool hosts_have_bindings(const struct host_list *hosts);
enum error hosts_check_name(const char *name);

/* "a,b:4" */
enum error hosts_parse_list(struct host_list *hosts, const char *list);

/* Lines of "a", "a:4", "a 4" or "a slots=4", with comments, blank lines and any line ending. */
enum error hosts_parse_file(struct host_list *hosts, const char *contents, size_t bytes);

#endif
