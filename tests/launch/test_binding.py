"""Binding on two real CPUs. Each test has a /sys of its own, so other jobs' claims do not show."""

import os
import subprocess
import sys
import unittest

from support import CPUS, MPIEXEC, SCRATCH, Case, finish, must, run, start

TWO = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))[:2]]
MOUNT = "sh", "-c", 'mount -t sysfs none /sys && exec "$@"', "sh"
ALONE = "unshare", "--map-root-user", "--net", "--mount", *MOUNT, "taskset", "-c", ",".join(TWO)

# Two threads hash, which Python does without its lock, until told to stop or given another CPU.
THREADS = """import hashlib, os, select, threading
def work():
    while len(os.sched_getaffinity(0)) == 1 and not select.select([0], [], [], 0)[0]:
        hashlib.sha256(data)
data = bytes(20 << 20)
thread = threading.Thread(target=work)
thread.start()
work()
thread.join()
print(len(os.sched_getaffinity(0)))
"""


@unittest.skipUnless(len(TWO) == 2, "there is only one CPU")
@unittest.skipUnless(run(*ALONE, "true").returncode == 0, "namespaces are not allowed")
class Binding(Case):
    def setUp(self):
        self.both = must(*ALONE, *CPUS).strip()

    def assert_bound(self, flags, expected):
        self.assert_prints(run(*ALONE, MPIEXEC, *flags.split(), *CPUS), expected)

    def test_ranks_get_cpus_of_their_own_only_if_they_fit(self):
        self.assert_bound("-n 2", TWO)
        self.assert_bound("-n 3", 3 * [self.both])
        self.assert_bound("-n 2 --bind-to none", 2 * [self.both])
        self.assert_bound("-n 4 --bind-to hwthread", 2 * TWO)
        for threads in "OMP_NUM_THREADS=2", "OMP_NUM_THREADS=1,2", "MKL_NUM_THREADS=2":
            self.assert_bound(f"-n 2 -x {threads}", 2 * [self.both])

    def test_files_give_bindings(self):
        (SCRATCH / "ranks").write_text("rank 0=localhost slot=1\nrank 1=+n0 slot=0-1\n")
        self.assert_bound("-l --use-hwthread-cpus -rf ranks", [f"[0] {TWO[1]}", f"[1] {self.both}"])
        self.assert_fails(run(*ALONE, MPIEXEC, "-n", 3, "-rf", "ranks", "true"), 2, "rank file places")
        (SCRATCH / "hosts").write_text("localhost:2 binding=none\n")
        self.assert_bound("-f hosts", 2 * [self.both])

    def test_busy_threads_get_idle_cpus_or_a_notice(self):
        programs = sys.executable, "-c", THREADS, ":", "true"
        job = start(*ALONE, MPIEXEC, "--timeout", 50, *programs, stdin=subprocess.PIPE)
        self.assertEqual(job.stdout.readline(), "2\n")
        self.assert_prints(finish(job), [])
        job = start(*ALONE, MPIEXEC, "--timeout", 50, "--bind-to", "hwthread", *programs, stdin=subprocess.PIPE)
        self.assertIn("rank 0 has more busy threads than CPUs", job.stderr.readline())
        self.assert_prints(finish(job), ["1"])

    def beside(self, first, second):
        """Runs mpiexec with the second flags while a job with the first is running."""
        text = f"""rm -f up; mkfifo up; exec 3<&0
            {MPIEXEC} {first} sh -c '[ $PMI_RANK != 0 ] || {{ echo >up; cat; }}' <&3 &
            read _ <up; {MPIEXEC} {second} "$@" </dev/null; echo done; wait"""
        job = start(*ALONE, "sh", "-c", text, "sh", *CPUS, stdin=subprocess.PIPE)
        lines = list(iter(lambda: job.stdout.readline().strip() or "done", "done"))
        self.assert_prints(finish(job), [])
        return lines

    def test_a_second_job_keeps_off_the_first_ones_cpus(self):
        self.assertEqual(self.beside("-n 2", "-n 2"), 2 * [self.both])
        self.assertEqual(self.beside("-n 1 --bind-to hwthread", "-n 1 --bind-to hwthread"), TWO[1:])

    def test_a_job_that_a_bound_rank_starts_gets_the_outer_jobs_cpus(self):
        result = run(*ALONE, MPIEXEC, MPIEXEC, "-n", 2, *CPUS, ":", "true")
        self.assert_prints(result, 2 * [self.both])
        chosen = "--bind-to", "none", "-n", 1, "taskset", "-c", TWO[1]
        self.assert_prints(run(*ALONE, MPIEXEC, *chosen, MPIEXEC, "-n", 2, *CPUS), 2 * TWO[1:])


unittest.main()
