/* Memory shared between the processes of one host and one user. It has no name in any file system,
 * so it vanishes with its last user and does not depend on the size of /dev/shm. */
#ifndef OS_SHARED_H
#define OS_SHARED_H

#include "base/error.h"

/* Plain data: send it to the processes that should attach. */
struct shared_name {
    int32_t pid, descriptor; /* the first is from isolation_id() */
    uint64_t bytes;
};

/* The memory is zeroed, and costs nothing until touched. `label` shows in /proc. */
enum error shared_create(const char *label, size_t bytes, struct shared_name *name, void **memory);
enum error shared_attach(const struct shared_name *name, void **memory);

/* The creator calls this once everybody has attached, to give back its file descriptor. */
void shared_withdraw(const struct shared_name *name);
void shared_detach(void *memory, size_t bytes);

/* Call when the pages behind part of a mapping may be replaced. It loses no data. A network
 * provider's cache sees this, but not a hole that is punched, and would go on using the old pages.
 */
void shared_forget_pages(void *memory, size_t bytes);

/* The steps of those, for memory that grows and is mapped in parts. Offsets are whole pages. */
enum error shared_file_create(const char *label, int *descriptor);
enum error shared_file_resize(int descriptor, size_t bytes);
enum error shared_file_map(int descriptor, size_t offset, size_t bytes, void **memory);
enum error shared_attach_at(const struct shared_name *name, size_t offset, void **memory);

/* Opens what another process of this user has open, as open() would. */
int shared_open_descriptor(int pid, int descriptor, int flags);

#endif
