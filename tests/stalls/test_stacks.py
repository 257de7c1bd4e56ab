"""Whatever ends or stalls a job, the user reads their own line, under each ABI."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, DEADLOCK_STATUS, HERE, MPIEXEC, PATIENCE, WEIR, Case
from harness import line as line_in

ABIS = {
    "mpich": ("include", "libmpi.so.12"),
    "standard": ("include/mpi_abi", "libmpi_abi.so.1"),
    "openmpi": ("include/mpi_openmpi", "libmpi.so.40"),
}


def line(word):
    return line_in(word, "places.c")


class Compiled(Case):
    abi, optimisation = "mpich", "-O2"
    program: Path

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="weir-stacks-")
        cls.addClassCleanup(scratch.cleanup)
        cls.program = Path(scratch.name) / "places"
        headers, library = ABIS[cls.abi]
        words = ["cc", "-g", cls.optimisation, "-pthread", f"-I{BUILD / headers}"]
        words += [HERE / "places.c", BUILD / "lib" / library, f"-Wl,-rpath,{BUILD}/lib"]
        subprocess.run([*map(str, words), "-o", str(cls.program)], check=True)

    def fail_with(self, status, ranks, scenario, *flags):
        result = self.run_command(MPIEXEC, "-n", ranks, *flags, self.program, *scenario.split())
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr

    def start_scattered(self, scenario="scattered", *flags):
        job = self.start(6, scenario, *flags, program=self.program)
        self.eventually((self.folder / "begun").exists)
        seen = self.ps_when(
            job, lambda ranks: [rank["state"] == "computing" for rank in ranks[1:3]] == [True] * 2
        )
        self.ps_when(job, lambda ranks: all(rank["stack"] for rank in [ranks[0], *ranks[3:]]))
        return job, [rank["pid"] for rank in seen["ranks"]]

    def assert_scattered(self, text):
        self.assert_has(text, "rank 1: outside MPI", line("spin"), line("spinner"), line("main"))
        self.assert_has(text, "rank 2: outside MPI", "read in libc", line("block"), line("blocker"))
        self.assert_has(text, "ranks 0, 3-5: in MPI_Recv(source 1, tag 0)", line("receive"))


class EachAbi(Compiled):
    def test_a_deadlock_names_the_callers_and_folds_equal_stacks(self):
        report = self.fail_with(DEADLOCK_STATUS, 30, "wrapped")
        self.assert_has(report, "rank 0 waits", line("receive"), line("first_caller"))
        self.assert_has(report, "ranks 2-29 wait", line("receive"), line("other_caller"))
        self.assertLess(report.count("\n"), 15, report)

    def test_a_crash(self):
        text = self.fail_with(128 + signal.SIGSEGV, 3, "crash")
        self.assert_has(text, "rank 1 crashed with SIGSEGV", line("store"), line("crash"))
        self.assertNotIn("were here", text)

    def test_an_abort_on_every_rank_is_told_once(self):
        text = self.fail_with(7, 8, "give_up")
        self.assert_has(text, "called MPI_Abort with error code 7", line("abort"), line("main"))
        self.assertEqual(text.count("MPI_Abort"), 1, text)

    def test_a_fatal_error(self):
        text = self.fail_with(1, 2, "wrong_rank")
        self.assert_has(text, "MPI_Recv on rank 1", line("receive"), line("wrong_rank"))

    def test_stacks_of_a_live_job_and_at_sigterm(self):
        job, _ = self.start_scattered()
        text = self.run_command(WEIR, "ps", "--stacks", job.pid).stdout
        self.assert_scattered(text)
        job.terminate()
        self.assertEqual(job.wait(PATIENCE), 128 + signal.SIGTERM)
        self.assert_scattered(self.output())


for _abi in ["standard", "openmpi"]:
    if (BUILD / "lib" / ABIS[_abi][1]).exists():
        globals()[_abi] = type(f"Under_{_abi}", (EachAbi,), {"abi": _abi})


class Failures(Compiled):
    optimisation = "-O0"

    def test_ranks_that_crash_at_one_place_say_so_once(self):
        text = self.fail_with(128 + signal.SIGSEGV, 8, "all_crash")
        self.assertEqual(text.count("crashed"), 1, text)

    def test_an_overflowing_stack(self):
        text = self.fail_with(128 + signal.SIGSEGV, 1, "overflow")
        self.assert_has(text, "in recurse", line("overflow"))
        self.assertLess(text.count("\n"), 10, text)

    def test_another_thread_cannot_hide_a_crash_by_exiting(self):
        text = self.fail_with(128 + signal.SIGSEGV, 1, "thread_crashes_at_the_end")
        self.assertIn(line("store"), text)

    def test_a_ruined_heap(self):
        self.assert_has(self.fail_with(128 + signal.SIGABRT, 1, "ruin_heap"), line("free"))

    def test_the_programs_handler_is_left_alone(self):
        self.assertNotIn("crashed", self.fail_with(50 + signal.SIGSEGV, 2, "crash own_handler"))

    def test_a_forked_child_is_no_rank(self):
        self.assertEqual(self.fail_with(0, 2, "child_crashes"), "")

    def test_stacks_can_be_turned_off(self):
        text = self.fail_with(128 + signal.SIGSEGV, 2, "crash", "--stacks", "off")
        self.assertNotIn("crashed", text)

    def test_the_survivors_of_a_failure_say_nothing(self):
        self.assertEqual(self.fail_with(3, 3, "exit_early").count("\n"), 1)
        self.assertNotIn("MPI_Abort", self.fail_with(DEADLOCK_STATUS, 3, "deadlock_with_handler"))

    def test_a_report_gets_past_a_redirection(self):
        for when in ["captured_early", "captured_late"]:
            report = self.fail_with(DEADLOCK_STATUS, 2, f"wrapped {when}")
            self.assertEqual(report.count("deadlock:"), 1, report)
            self.assertIn(line("store"), self.fail_with(128 + signal.SIGSEGV, 2, f"crash {when}"))

    def test_a_report_comes_once_when_the_streams_are_joined(self):
        result = self.run_command(MPIEXEC, "-n", 2, "sh", "-c", f"{self.program} wrapped 2>&1")
        self.assertEqual((result.stdout + result.stderr).count("deadlock:"), 1)


class Whereabouts(Compiled):
    optimisation = "-O0"

    def test_at_the_timeout(self):
        text = self.fail_with(124, 2, "polled", "--timeout", "3s")
        self.assert_has(text, "reached its timeout", "MPI_Test", "source 1, tag 7", line("poll"))

    def test_when_a_batch_system_signals_every_process(self):
        for scenario in ["scattered", "scattered_with_handler"]:
            job, pids = self.start_scattered(scenario)
            for pid in pids:
                os.kill(pid, signal.SIGTERM)
            job.wait(PATIENCE)
            self.assert_scattered(self.output())
            self.assertEqual(self.output().count("were here"), 1, self.output())
            self.assertNotIn("MPI_Abort", self.output())
            (self.folder / "begun").unlink()

    def test_the_last_call_other_threads_and_stopped_ranks(self):
        job, pids = self.start_scattered()
        self.assert_has(
            self.run_command(WEIR, "ps", job.pid).stdout, "after MPI_Allreduce at " + line("last")
        )
        self.eventually(
            lambda: line("work") in self.run_command(WEIR, "ps", "--stacks", job.pid).stdout
        )
        seen = json.loads(self.run_command(WEIR, "ps", "--stacks", "--json", job.pid).stdout)
        self.assertIn(line("spin"), seen["ranks"][1]["stack"][0])
        os.kill(pids[1], signal.SIGSTOP)
        self.assertIn("rank 1: no answer", self.run_command(WEIR, "ps", "--stacks", job.pid).stdout)

    def test_no_system_call_is_interrupted(self):
        job = self.start(3, "restless", program=self.program)
        self.eventually((self.folder / "begun").exists)
        looks = [self.run_command(WEIR, "ps", "--stacks", job.pid).stdout for _ in range(10)]
        self.assertEqual(self.release(job), 0, self.output())
        self.assertIn("in restless", "".join(looks))

    def test_under_slurm_at_the_timeout(self):
        for seconds in [6, 40]:  # on a loaded host, the job may not even start within the first
            script = (
                f"salloc -QO -N2 -n4 {MPIEXEC} --timeout {seconds} -n 4 {self.program} scattered"
            )
            result = self.on_two_hosts(script, "--slurm")
            if line("spinner") in result.stderr:
                break
        self.assertEqual(result.returncode, 124, result.stderr)
        self.assert_has(result.stderr, "about to reach its timeout", line("spinner"))

    def test_on_two_hosts(self):
        look = '"$WEIR" ps --stacks | tee look; [ $(grep -c "in spin" look) = 2 ]'
        result = self.on_two_hosts(
            f"launch hydra 6 {self.program} scattered & until {look}; do sleep 0.2; done; "
            "kill $!; wait"
        )
        self.assert_has(result.stdout, "on 2 hosts", line("spinner"))
        self.assert_has(result.stderr, "one host's ranks were here", line("spinner"))
        self.assertEqual(result.stderr.count("were here"), 2, result.stderr)


if __name__ == "__main__":
    unittest.main()
