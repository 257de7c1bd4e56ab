/* File manipulation: opening and closing, and the settings that all of a file's ranks share.
 *
 * A collective call here succeeds or fails in all ranks together. Those that take `error` are
 * given what this rank has found wrong with its arguments, so that the others hear of it and do not
 * hang. */
#ifndef IO_MANIPULATE_H
#define IO_MANIPULATE_H

#include "io/file.h"

enum error file_open(struct comm *parent, enum error error, const char *name, unsigned mode,
                     const struct info *info, struct file **opened);

/* Collective. Whatever it returns, only file_free() may follow. */
enum error file_close(struct file *file);
void file_free(struct file *file);

enum error file_delete(const char *name);

/* Collective. Waits for this rank's nonblocking accesses; then fails if any rank has an error, or
 * if the ranks differ in `value`, which is called `name`. */
enum error file_agree(struct file *file, enum error error, int64_t value, const char *name);

enum error file_sync(struct file *file);
enum error file_set_atomic(struct file *file, bool is_atomic);

/* With `reserves`, the file gets disk space up to `size`, and does not shrink. */
enum error file_resize(struct file *file, int64_t size, bool reserves);

/* A null `displacement` stands for the position of the shared file pointer. */
enum error file_set_view(struct file *file, enum error error, const int64_t *displacement,
                         struct datatype *etype, struct datatype *filetype,
                         struct datarep *datarep);

#endif
