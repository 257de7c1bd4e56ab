/* The calls of which a loop that only waits can be made. */
#ifndef API_CALL_POLLING_H
#define API_CALL_POLLING_H

#include "base/common.h"

/* False for a call that gets something done even if it moves no message, as a collective in shared
 * memory, a put or a write does. */
bool call_may_be_polling(const char *name);

#endif
