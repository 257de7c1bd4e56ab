#include "api/call/local.h"

#include <string.h>

bool call_needs_no_engine(const char *name)
{
    static const char *const parts[] = {
        "_Session_", "_Group_", "_Type_", "_Op_",         "_Info_",       "_Status_",
        "rrhandler", "_error_", "eyval",  "_Get_address", "_Dims_create", "_Reduce_local",
        "c2f",       "f2c",     "_toint", "_fromint"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return !strstr(name, "_buffer");
    return false;
}
