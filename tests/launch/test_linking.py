"""Programs that do not find Weir's libraries where they were linked."""

import shutil
import unittest

from support import BIN, BUILD, HERE, SCRATCH, Case, greetings, mpiexec, must, run

FORTRAN = """use mpi_f08
integer :: count = 1
call MPI_Init()
call MPI_Allreduce(MPI_IN_PLACE, count, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
print '(i0)', count
call MPI_Finalize()
end
"""

# A profiling tool, which also uses two of the library's own names, and causes a deadlock.
TOOL = r"""#include <mpi.h>
#include <stdio.h>
int job, notice;
int MPI_Finalize(void)
{
    printf("finalizing %d\n", job + notice);
    return PMPI_Recv(&job, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
"""


class Linking(Case):
    def setUp(self):
        (SCRATCH / "sum.f90").write_text(FORTRAN)

    def test_a_static_program_can_be_profiled_and_gets_its_reports(self):
        (SCRATCH / "tool.c").write_text(TOOL)
        must(BIN / "mpicc", "-static", HERE / "sample_rank.c", "tool.c", "-o", "static")
        self.assertNotIn("NEEDED", must("readelf", "--dynamic", "static"))
        result = mpiexec("-n", 2, "./static")
        self.assert_fails(result, 86, "deadlock: none of the 2 ranks")
        self.assertCountEqual(result.stdout.splitlines(), greetings(2) + 2 * ["finalizing 0"])

        env = {"PATH": f"{BIN}:/usr/bin:/bin"}
        must(BIN / "mpicc", "-static", HERE / "sample_rank.c", "-o", "plain")
        self.assert_fails(mpiexec("-n", 2, "--report", "job.json", "./plain", env=env), 0, "is in job.json")

    def test_a_static_fortran_program_runs(self):
        must(BIN / "mpifort", "-static", "sum.f90", "-o", "static_sum")
        self.assert_prints(mpiexec("-n", 2, "./static_sum"), ["2", "2"])

    def test_a_moved_tree_runs_fortran(self):
        for folder in "bin", "include", "lib":
            shutil.copytree(BUILD / folder, SCRATCH / "before" / folder, symlinks=True)
        must("before/bin/mpifort", "sum.f90", "-o", "sum")
        (SCRATCH / "before").rename(SCRATCH / "after")
        self.assert_prints(run("after/bin/mpiexec", "-n", 2, "./sum"), ["2", "2"])


unittest.main()
