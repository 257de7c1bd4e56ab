#include "job/silent_launcher.h"

#include "job/contact.h"
#include "os/words.h"

#include <stdlib.h>

#define USE_ANOTHER "Start the job with Weir's mpiexec"
#define USE_PMIX "Have it offer PMIx, or use Weir's mpiexec"

/* Where only a rank is announced, rank 0 cannot know. The others' failure then ends the job. */
static const struct launcher_sign {
    const char *variable;
    int most_alone;
    const char *launcher, *remedy;
} signs[] = {
    {"PALS_LOCAL_SIZE", 1, "Cray's PALS", USE_PMIX},
    {"PALS_RANKID", 0, "Cray's PALS", USE_PMIX},
    {"ALPS_APP_PE", 0, "Cray's aprun", USE_ANOTHER},
    {"SLURM_STEP_NUM_TASKS", 1, "srun", "Use `srun --mpi=pmi2` or `srun --mpi=pmix`"},
    {"JSM_NAMESPACE_SIZE", 1, "jsrun", USE_ANOTHER},
    {"MP_CHILD", 0, "IBM's poe", USE_ANOTHER},
    {"MV2_COMM_WORLD_SIZE", 1, "MVAPICH's launcher", USE_ANOTHER},
    {"MPIRUN_NPROCS", 1, "mpirun_rsh", USE_ANOTHER},
    {"MPI_NRANKS", 1, "Platform MPI's launcher", USE_ANOTHER},
    {"PMI_SIZE", 1, "a launcher", USE_ANOTHER},
    {"PMI_RANK", 0, "a launcher", USE_ANOTHER},
    {"OMPI_COMM_WORLD_SIZE", 1, "Open MPI's launcher", USE_ANOTHER},
    {"PMIX_RANK", 0, "a launcher", USE_ANOTHER},
};

enum error silent_launcher_refuse(void)
{
    /* A rank's child is meant to run alone, as is a program that was denied mpiexec's PMI_FD. */
    if (getenv("WEIR_JOB") || getenv(CONTACT_VARIABLE))
        return OK;
    if (getenv("PMI_PORT"))
        return error_set(ERR_OTHER, "the launcher offers PMI on a port (PMI_PORT), and Weir needs "
                                    "an open socket (PMI_FD): start the job without -pmi-port");
    for (const struct launcher_sign *sign = signs; sign < signs + COUNT_OF(signs); sign++) {
        const char *text = getenv(sign->variable);
        int number;
        if (text && words_parse_count(text, &number) && number > sign->most_alone)
            return error_set(ERR_OTHER,
                             "%s started several ranks (%s=%d), but offers neither PMI-1 nor PMIx "
                             "for them to find each other. %s; to run them as separate one-rank "
                             "jobs, set WEIR_JOB=alone",
                             sign->launcher, sign->variable, number, sign->remedy);
    }
    return OK;
}
