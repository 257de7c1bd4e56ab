#include "check/array.h"

void check_array(const struct check_site *site, const struct typed_array *array)
{
    (void)site, (void)array;
}
