/* Takes the place of dlopen() in libmpi.a. A static program can load a library, along with a second
 * C library, but that crashes once it uses threads or their variables. So what needs one is off. */
#include "base/common.h"

void *library_refuse(const char *name, int flags) __asm__("__wrap_dlopen");
const char *library_refusal(void) __asm__("__wrap_dlerror");

void *library_refuse(const char *name, int flags)
{
    (void)name;
    (void)flags;
    return NULL;
}

const char *library_refusal(void)
{
    return "this program was linked with -static, and can load no library";
}
