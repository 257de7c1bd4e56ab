/* A scratch file, as an interface, so that a test can stand in for the disk. */
#ifndef OS_DISK_H
#define OS_DISK_H

#include "base/error.h"

/* Why resize() may refuse, besides an errno value. */
enum {
    DISK_AT_RESERVE = -1,  /* the rest of the file system is left to the program */
    DISK_ONLY_MEMORY = -2, /* no folder was named, and none of the usual ones is on a disk */
    DISK_LAST_REFUSAL = DISK_ONLY_MEMORY,
};

/* The calls return 0, or an errno value. */
struct disk {
    /* Makes sure that writes up to `bytes` will find room. 0 gives all the room back. */
    int (*resize)(struct disk *disk, uint64_t bytes);
    int (*read)(struct disk *disk, uint64_t offset, void *to, size_t bytes);
    int (*write)(struct disk *disk, uint64_t offset, const void *from, size_t bytes);
    void (*close)(struct disk *disk);
    const char *folder; /* for messages; settled once resize() has found one */
};

/* A file with no name, made at the first resize(). With no `folder`, it goes in the first of
 * $TMPDIR, /tmp, /var/tmp and the working folder that is not itself memory. It leaves a tenth of
 * the file system free, or 2 GiB if that is less. */
struct disk *disk_open(const char *folder);

/* Tries a folder that the user has named, long before it is needed. A relative name is made
 * absolute, since the program may change its folder. */
enum error disk_settle_folder(const char **folder);

/* Ends the job if `error`, from a call that had no reason to fail, is not 0. */
void disk_check(const struct disk *disk, int error);

#endif
