"""Ranks behind wrappers and in containers, and who may look into them."""

import os
import re
import shutil
import sys
import unittest

from support import (
    BIN,
    BUILD,
    HERE,
    MPIEXEC,
    SCRATCH,
    Case,
    greetings,
    mpiexec,
    must,
    run,
    sample_rank,
)

USER = "unshare", "--user"
NUMBERS = "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "setarch", "-R"
CLOSING = sys.executable, "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"


@unittest.skipUnless(run(*NUMBERS, "true").returncode == 0, "namespaces are not allowed")
class Containers(Case):
    @classmethod
    def setUpClass(cls):
        must(BIN / "mpicc", HERE / "shared_memory.c", "-o", "shared")

    def assert_shared(self, *launcher):
        for wrapper in USER, (*USER, "--map-current-user"), NUMBERS, NUMBERS[:4]:
            self.assert_prints(run(*launcher, "-n", 3, *wrapper, "./shared"), ["3 share memory"])
        mixed = "-n", 1, "./shared", ":", "-n", 1, *USER, "./shared", ":", "-n", 1, *NUMBERS, "./shared"
        self.assert_prints(run(*launcher, *mixed), ["3 share memory"])

    def test_ranks_in_namespaces_of_their_own_share_memory(self):
        self.assert_shared(MPIEXEC)

    @unittest.skipUnless(shutil.which("mpiexec.hydra"), "Hydra is not installed")
    def test_they_do_under_another_launcher_too(self):
        self.assert_shared("mpiexec.hydra")

    def test_a_program_that_may_not_be_read_shares_memory(self):
        for folder in "bin", "include", "lib":
            shutil.copytree(BUILD / folder, SCRATCH / "weir" / folder, symlinks=True)
        must("weir/bin/mpicc", HERE / "shared_memory.c", "-o", "hidden")
        must("chmod", "-R", "a+rX", ".")
        (SCRATCH / "hidden").chmod(0o111)
        nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups") if os.getuid() == 0 else ()
        self.assert_prints(run(*nobody, "weir/bin/mpiexec", "-n", 3, "./hidden"), ["3 share memory"])


class Wrappers(Case):
    def test_a_wrapper_may_close_descriptors(self):
        self.assert_prints(mpiexec("-n", 2, *CLOSING, sample_rank()), greetings(2))
        twice = f"{sample_rank()} && {sample_rank()}"
        self.assert_prints(mpiexec("-n", 2, *CLOSING, "sh", "-c", twice), 2 * greetings(2))

    def test_a_ranks_child_with_a_copy_of_its_first_variables_runs_alone(self):
        child = f"env -u WEIR_JOB PMI_FD=$SAVED {sample_rank()}"
        text = f'SAVED=$PMI_FD exec {sample_rank()} system "$0"'
        self.assert_prints(mpiexec("-n", 2, "sh", "-c", text, child), greetings(2) + greetings(1))

    def test_the_socket_is_not_given_without_the_key(self):
        spoil = "WEIR_LAUNCHER=${WEIR_LAUNCHER:0:16}0000000000000000${WEIR_LAUNCHER:32} PMI_FD=99"
        result = mpiexec("-n", 1, "bash", "-c", f"{spoil} {sample_rank()}")
        self.assertIn("cannot be reached for another: Operation not permitted", result.stderr)
        self.assertEqual(result.stdout, "")


@unittest.skipUnless(shutil.which("strace") and shutil.which("gdb"), "strace or gdb is not installed")
class Debuggers(Case):
    def admitted(self, *flags):
        """mpiexec's number, and those that its ranks name to Yama."""
        must("strace", "-f", "-e", "trace=prctl,execve", "-o", "calls", MPIEXEC, *flags, "-n", 2, sample_rank())
        calls = (SCRATCH / "calls").read_text()
        return calls.split()[0], re.findall(r"PR_SET_PTRACER, (\w+)", calls)

    def test_a_rank_is_open_to_its_job_unless_a_debugger_is_expected(self):
        launcher, admitted = self.admitted()
        self.assertEqual(admitted, 2 * [launcher])
        self.assertEqual(self.admitted("--no-cross-memory")[1], [])
        self.assertEqual(self.admitted("--on-deadlock", "wait")[1], 2 * ["PR_SET_PTRACER_ANY"])

    def test_mpir_names_the_programs_behind_their_wrappers(self):
        show = 'printf "%d %s\\n", MPIR_proctable_size, MPIR_proctable[1].executable_name'
        steps = "break main", "run", "set var MPIR_being_debugged = 1", "break MPIR_Breakpoint"
        commands = [word for step in (*steps, "continue", show, "continue") for word in ("-ex", step)]
        job = MPIEXEC, "-n", 2, "sh", "-c", f"{sample_rank()}; true"
        lines = must("gdb", "-nx", "-batch", *commands, "--args", *job).splitlines()
        self.assertLessEqual({f"2 {sample_rank()}", *greetings(2)}, set(lines))


unittest.main()
