/* What a file's symbols and debug information say of an address in it, as read by libdw. One
 * thread at a time may use this. */
#ifndef OS_DEBUG_INFO_H
#define OS_DEBUG_INFO_H

#include "base/common.h"

struct source_line {
    char function[128]; /* as in the source; empty if unknown */
    char file[256];     /* empty without debug information */
    int line;
    uint64_t offset; /* of the return address in its function, without debug information */
};

struct code_address {
    const char *path;
    uint64_t address;   /* a return address, as the file itself counts them */
    const char *callee; /* the function that the call there led to; empty if unknown */
    bool wants_lines;   /* and not only the symbol, which is much quicker */
};

/* Gives at least one line, and more, innermost first, where functions were inlined or have left by
 * a jump. The first call loads libdw. Files stay open until debug_info_release(). */
int debug_info_read(const struct code_address *code, struct source_line *lines, int limit);
void debug_info_release(void);

/* For tools that name many places: the release then does nothing, so each file is read once. */
void debug_info_keep_files(void);

#endif
