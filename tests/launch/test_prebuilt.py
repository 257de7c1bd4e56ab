"""Other people's binaries give right results through drop-in launch, on 2 and 4 ranks.

mpi4py and Intel's benchmarks come from conda-forge, and are skipped unless $WEIR_PEERS has them:
    micromamba create -p $WEIR_PEERS/mpi4py -c conda-forge mpich mpi4py
    micromamba create -p $WEIR_PEERS/impi_rt -c conda-forge impi_rt
"""

import re
import shutil
import unittest
from pathlib import Path

from support import HERE, MPIEXEC, PEERS, SCRATCH, Case, mpiexec, must

SCALAPACK = next(Path("/usr/lib").glob("*/scalapack/mpich-tests"), None)
PYTHON = PEERS / "mpi4py/bin/python"
INTEL = PEERS / "impi_rt/bin"

# A tester's input: sizes, block sizes, right-hand sides, process grids, and the threshold.
PROBLEMS = """'title'
'machine'
'unused.out'
6
{shape}
1
3
1
3
1
2
2
2 1
{columns} {ranks}
3.0
F
"""


class Prebuilt(Case):
    @unittest.skipUnless(shutil.which("NPmpich2"), "netpipe-mpich2 is not installed")
    def test_netpipe_finds_no_damaged_message(self):
        result = mpiexec("-n", 2, "NPmpich2", "-i", "-n", 5, "-u", 1 << 20, "-o", "/dev/null")
        verdicts = re.findall(r"Integrity check (\w+)", result.stdout + result.stderr)
        self.assertEqual((result.returncode, set(verdicts)), (0, {"passed"}), result.stderr)

    @unittest.skipUnless(SCALAPACK, "scalapack-mpi-test is not installed")
    def test_scalapack_solves_systems(self):
        testers = ("xdlu", "LU.dat", "2\n17 40\n17 40"), ("xzllt", "LLT.dat", "'U'\n2\n17 40")
        for ranks in 2, 4:
            for tester, file, shape in testers:
                problems = PROBLEMS.format(shape=shape, columns=ranks // 2, ranks=ranks)
                (SCRATCH / file).write_text(problems)
                output = must(MPIEXEC, "-n", ranks, SCALAPACK / tester)
                self.assertIn(" 4 tests completed and passed residual checks", output)

    @unittest.skipUnless(PYTHON.exists(), "mpi4py is not installed")
    def test_mpi4py(self):
        for ranks in 2, 4:
            result = mpiexec("-n", ranks, PYTHON, "-m", "mpi4py", HERE / "bindings.py")
            self.assert_prints(result, [f"Weir {rank}" for rank in range(ranks)])

    @unittest.skipUnless(INTEL.exists(), "Intel's benchmarks are not installed")
    def test_intels_benchmarks_run_to_their_end(self):
        for ranks in 2, 4:
            for program in "IMB-MPI1", "IMB-NBC":
                flags = "-npmin", ranks, "-iter", 2, "-msglog", "3:4"
                output = must(MPIEXEC, "-n", ranks, INTEL / program, *flags)
                self.assertIn("All processes entering MPI_Finalize", output)


unittest.main()
