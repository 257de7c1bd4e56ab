#include "tools/common/rank_variables.h"

#include "os/library_names.h"
#include "os/words.h"
#include "tools/common/tool.h"

#include <stdlib.h>
#include <string.h>

struct rank_place {
    const char *rank, *size, *local_rank, *local_size; /* NULL where the launcher does not say */
};

/* From a list such as "4(x2),3", which has an entry for each node of the step. */
static const char *slurm_local_size(void)
{
    char *list = getenv("SLURM_STEP_TASKS_PER_NODE");
    const char *node_text = getenv("SLURM_NODEID");
    if (!list || !node_text)
        return NULL;
    for (long node = strtol(node_text, NULL, 10); list; list = strchr(list, ',')) {
        long tasks = strtol(list + (*list == ','), &list, 10);
        node -= text_after(list, "(x") ? strtol(list + 2, NULL, 10) : 1;
        if (node < 0)
            return string_format("%ld", tasks);
    }
    return NULL;
}

/* Slurm comes last: its variables are also there when it started only another launcher's daemons.
 */
static struct rank_place place_find(void)
{
    if (getenv("PMI_FD") && getenv("MPI_LOCALRANKID"))
        return (struct rank_place){getenv("PMI_RANK"), getenv("PMI_SIZE"),
                                   getenv("MPI_LOCALRANKID"), getenv("MPI_LOCALNRANKS")};
    const char *space = getenv("PMIX_NAMESPACE");
    if (getenv("PMI_FD") || (space && text_after(space, "slurm.")))
        return (struct rank_place){getenv(getenv("PMI_FD") ? "PMI_RANK" : "PMIX_RANK"),
                                   getenv(getenv("PMI_FD") ? "PMI_SIZE" : "SLURM_STEP_NUM_TASKS"),
                                   getenv("SLURM_LOCALID"), slurm_local_size()};
    return (struct rank_place){.rank = space ? getenv("PMIX_RANK") : NULL};
}

bool rank_variables_find_local(int *rank, int *count)
{
    struct rank_place place = place_find();
    if (!place.local_rank) {
        place.local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
        place.local_size = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    }
    return place.local_rank && words_parse_count(place.local_rank, rank) && place.local_size &&
           words_parse_count(place.local_size, count);
}

static void variable_set(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
}

void rank_variables_set(const struct executable *program)
{
    /* Such a program would conclude that it was started by the wrong launcher. */
    if (program->is_for_other_abi)
        return;
    struct rank_place place = place_find();
    variable_set("OMPI_COMM_WORLD_RANK", place.rank);
    variable_set("OMPI_COMM_WORLD_SIZE", place.size);
    variable_set("OMPI_COMM_WORLD_LOCAL_RANK", place.local_rank);
    variable_set("OMPI_COMM_WORLD_NODE_RANK", place.local_rank);
    variable_set("OMPI_COMM_WORLD_LOCAL_SIZE", place.local_size);

    /* PETSc's configure looks for this in the output of `mpiexec -n 1 printenv`, and would reject
     * the launcher as not belonging to our mpi.h, which is MPICH's. */
    if (place.size && text_equals(place.size, "1") &&
        text_equals(path_file_name(program->path), "printenv"))
        unsetenv("OMPI_COMM_WORLD_SIZE");
}
