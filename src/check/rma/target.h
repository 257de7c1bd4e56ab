/* What a target makes of the accesses that its origins have handed over. */
#ifndef CHECK_RMA_TARGET_H
#define CHECK_RMA_TARGET_H

#include "check/rma/own_memory.h"

/* Sorts them, and tells of those that conflict. `opening` began their active epoch. */
void target_judge(struct checked_window *checked, struct access_list *accesses,
                  const struct judgement *judgement, struct sync_call opening);

#endif
