/* The picture that `weir top` shows: a summary, a letter for every rank, and a sorted table. */
#ifndef TOOLS_WEIR_SCREEN_H
#define TOOLS_WEIR_SCREEN_H

#include "tools/weir/snapshot.h"

enum column {
    COLUMN_RANK,
    COLUMN_STATE,
    COLUMN_RATE,
    COLUMN_UNEXPECTED,
    COLUMN_HELD,
    COLUMN_SPILL,
    COLUMN_COUNT
};

/* As --sort takes them, and the keys that choose them. */
#define COLUMN_NAMES "rank|state|rate|unexpected|held|spill"
#define COLUMN_KEYS "rsmuhd"

/* Of the latest interval. */
struct pace {
    double messages_per_second; /* sent and received */
    double held_back_share;
};

struct screen {
    const struct snapshot *snapshot;
    const struct pace *paces; /* by rank */
    enum column sorted_by;
    int first_row, visible_rows; /* drawing keeps these within bounds */
};

void screen_open(void);
void screen_draw(struct screen *screen);

#endif
