/* Transfers that go on while the program computes, as requests. */
#ifndef IO_BACKGROUND_H
#define IO_BACKGROUND_H

#include "io/transfer.h"

/* The outcome has the bytes that moved. The transfer is copied and its type held. NULL means that
 * the caller must run it: it is too short to hand over, calls the program's functions, or no thread
 * can be had. */
struct request *background_start(struct file *file, const struct transfer *transfer);

/* A request for a transfer that is over. */
struct request *background_completed(const struct file *file, size_t bytes);

/* Waits until the file has none left. */
void background_finish_all(struct file *file);

#endif
