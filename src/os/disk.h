/* A scratch file, as an interface, so that a test can stand in for the disk. */
#ifndef OS_DISK_H
#define OS_DISK_H

#include "base/common.h"

/* The calls return 0, or an errno value. */
struct disk {
    /* Makes sure that writes up to `bytes` will find room. 0 gives all the room back. */
    int (*resize)(struct disk *disk, uint64_t bytes);
    int (*read)(struct disk *disk, uint64_t offset, void *to, size_t bytes);
    int (*write)(struct disk *disk, uint64_t offset, const void *from, size_t bytes);
    void (*close)(struct disk *disk);
    const char *folder; /* for messages; settled by the first resize() */
};

/* A file with no name, made at the first resize(). With no `folder`, it goes in the first of
 * $TMPDIR, /tmp, /var/tmp and the working folder that is not itself memory. */
struct disk *disk_open(const char *folder);

#endif
