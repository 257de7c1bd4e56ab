/* The words that people type for sizes, times, counts and switches. All of this is pure, and none
 * of it depends on the locale, which belongs to the user's program. Case and surrounding blanks do
 * not matter. A parser that returns false has changed nothing. */
#ifndef OS_WORDS_H
#define OS_WORDS_H

#include "base/common.h"

/* "4096", "64k", "1.5 GiB", "16MB": every unit is a power of 1024. */
bool words_parse_size(const char *text, size_t *bytes);

/* "500ms", "5s", "2min", "1h"; a bare number is seconds. */
bool words_parse_duration(const char *text, int64_t *ns);

/* A whole number from 0 to INT_MAX. */
bool words_parse_count(const char *text, int *count);

/* on, yes, true or 1; off, no, false or 0. */
bool words_parse_switch(const char *text, bool *on);

/* The place of `text` among `choices`, which are written "a|b|c"; -1 if it is none of them. */
int words_choose(const char *text, const char *choices);

/* How many letters must be added, dropped or changed to make one word the other. */
int words_distance(const char *one, const char *other);

#endif
