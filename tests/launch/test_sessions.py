"""The life of MPI sessions under each launcher. sessions_rank.c describes the steps."""

import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path

from support import BIN, HERE, MPIEXEC, PEERS, SCRATCH, Case, finish, must, run, start

PRTERUN = shutil.which("prterun") or shutil.which("prterun", path=PEERS / "openmpi/bin")
RANK = SCRATCH / "sessions_rank"
must(BIN / "mpicc", "-g", HERE / "sessions_rank.c", "-o", RANK)


class Launched:
    flags: tuple[str, ...] = ()

    def start(self, size, steps, *flags, env=None):
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        path = {"PATH": f"{os.environ['PATH']}:{Path(PRTERUN or '.').parent}"}
        words = [MPIEXEC, *self.flags, *flags, "-n", size, RANK, *steps.split()]
        return start(*words, cwd=self.folder, env=path | (env or {}))

    def job(self, size, steps, *flags):
        return finish(self.start(size, steps, *flags))

    def assert_finishes(self, size, steps, *flags):
        result = self.job(size, f"{steps} say", *flags)
        self.assert_prints(result, [f"rank {rank}" for rank in range(size)])

    def test_a_session_opens_and_closes_before_the_others_start(self):
        self.assert_finishes(3, "await:02 open:1 local:1 close:1 signal:1 open wait talk close")

    def test_sessions_follow_mpi_finalize_and_leak_nothing(self):
        self.assert_finishes(2, "open talk close init finalize open talk close repeat")

    def test_ranks_with_a_session_need_not_call_mpi_for_others_to_talk(self):
        self.assert_finishes(3, "open talk:12 signal:1 await close")

    def test_one_open_session_keeps_every_rank_in_the_job(self):
        self.assert_finishes(3, "init open:1 finalize open:02 talk close")

    def test_some_ranks_use_the_world_and_others_a_session(self):
        self.assert_finishes(2, "init:0 open talk close finalize:0")

    def test_mpi_finalize_is_enough_however_the_process_ends(self):
        self.assert_prints(self.job(2, "pipe init finalize alone quit:0 pause say"), ["rank 1"])

    def test_a_session_after_mpi_finalize_can_abort(self):
        self.assertEqual(self.job(2, "init finalize open talk abort:1 await").returncode, 42)


class OwnLauncher(Launched, Case):
    def test_without_a_launcher(self):
        steps = "init finalize open talk close repeat say"
        self.assert_prints(run(RANK, *steps.split()), ["rank 0"])

    def test_some_ranks_never_call_mpi(self):
        self.assert_finishes(4, "open:13 talk:31 close:13 signal:1 await:2")

    def test_some_ranks_open_a_session_after_mpi_finalize(self):
        self.assert_finishes(4, "init finalize open:23 talk:23 close:23 signal:2 await:1")

    def test_the_world_begins_after_some_have_talked(self):
        self.assert_finishes(3, "open:12 talk:12 signal:1 await init open:0 talk close finalize")

    def test_a_rank_joins_after_the_others_have_closed_their_sessions(self):
        self.assert_finishes(3, "open:1 talk:1 close:1 signal:1 await pause open:2 talk:2 close:2")

    def test_a_rank_that_is_needed_and_has_gone_is_named(self):
        for steps in ("quit:2 open talk", "open:01 signal:1 await init:01 finalize:01"):
            self.assert_fails(self.job(3, steps), 1, "rank 2 exited without calling MPI_Init")

    def test_a_deadlock_of_those_that_take_part_ends_the_job(self):
        self.assert_fails(self.job(3, "open:12 deadlock:12"), 86, "weir: deadlock")

    def test_their_unreceived_messages_are_named(self):
        result = self.job(3, "open:12 stray:21 close:12")
        self.assert_fails(result, 0, "1 message was sent but never received")

    def test_a_later_session_leaves_the_report_alone(self):
        result = self.job(2, "init finalize open talk close", "--report", "report.json")
        self.assert_fails(result, 0, "the report is in")
        report = json.dumps(json.loads((self.folder / "report.json").read_text()))
        self.assertIn("MPI_Finalize", report)
        self.assertNotIn("MPI_Allreduce", report)


class OtherLauncher(Launched):
    def test_a_long_wait_for_the_job_is_explained(self):
        job = self.start(2, "await:1 open talk close", env={"WEIR_SUSPECT_AFTER": "100ms"})
        self.assertIn("rank 0 waits in MPI_Comm_create_from_group until", job.stderr.readline())
        (self.folder / "signal").mkdir()
        self.assertEqual(finish(job).returncode, 0)


@unittest.skipUnless(shutil.which("mpiexec.hydra"), "Hydra is not installed")
class Hydra(OtherLauncher, Case):
    flags = ("--via", "hydra")


@unittest.skipUnless(PRTERUN, "PRRTE is not installed")
class Prterun(OtherLauncher, Case):
    flags = ("--via", "prterun")


unittest.main()
