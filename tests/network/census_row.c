/* Under a PMIx launcher: the last rank prints the row in which the census would stand the ranks. */
#include "job/census.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    struct launch_info info = {0};
    if (launcher_pmix.join(&info) != OK)
        fatal("%s", error_text());
    launcher_pmix.fence();
    int *row = census_row(launcher_pmix.process_mapping(), info.size);
    for (int place = 0; info.rank == info.size - 1 && place < info.size; place++)
        printf(place < info.size - 1 ? "%d " : "%d\n", row[place]);
    free(row);
    launcher_pmix.leave(false);
    return 0;
}
