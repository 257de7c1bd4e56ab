#include "api/call/polling.h"

#include <string.h>

bool call_may_be_polling(const char *name)
{
    static const char *const parts[] = {
        /* Requests and messages. */
        "_Test", "probe", "_Parrived", "_Irecv", "_Start", "_Cancel", "_Wait", "_Request_",
        /* Windows. */
        "_Get", "_Rget", "_Fetch_", "_Compare_", "_Win_flush", "_Win_sync", "_Win_lock",
        "_Win_unlock",
        /* What bindings and loops ask on the way. */
        "_get_", "_test", "_rank", "_size", "_Status_", "f2c", "c2f", "_Wtime", "ized", "_thread"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}
