/* How a checked process ends. */
#include "scenario.h"

SCENARIO(nothing, 3, "clean")
{
}

SCENARIO(no_finalize, 1, "error missing-finalize", "/in MPI_Init/", "/scenario.h:/")
{
    exit(0);
}

SCENARIO(own_status_stays, 1, "status 5")
{
    exit(5);
}

SCENARIO(ignored_by_rule, 1, "--check-ignore=other,missing-finalize", "status 1")
{
    exit(0);
}

SCENARIO(ignored_by_file, 1, "--check-ignore=scenario.h", "status 1")
{
    exit(0);
}

static int finalizes_in_destructor;

static __attribute__((destructor)) void finalize_late(void)
{
    if (finalizes_in_destructor)
        MPI_Finalize();
}

SCENARIO(finalize_in_destructor, 2, "clean")
{
    finalizes_in_destructor = 1;
    exit(0);
}
