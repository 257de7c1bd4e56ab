"""A job that waits in vain gets a notice, whatever its loop. One that works gets none."""

import os
import subprocess
import time
import unittest
from pathlib import Path

from harness import BUILD, MPIEXEC, PATIENCE, Case, line

LOOPS = BUILD / "tests/stalls/loops"
SOON = ("--suspect-after", "300ms")

# Several rounds of detection, each of which would have been long enough for a notice.
QUIET_SECONDS = 4


def place(word: str) -> str:
    return str(line(word, "loops.c"))


class Notices(Case):
    def notice(self, scenario: str) -> str:
        job = self.start(2, scenario, *SOON, program=LOOPS)
        self.eventually(lambda: "The job goes on" in self.output())
        self.assertEqual(self.release(job), 0)
        (self.folder / "go").unlink()
        return str(self.output())

    def test_a_loop_that_sleeps_between_polls(self) -> None:
        self.assert_has(self.notice("polls_and_sleeps"), place("poll"), "until a timer")

    def test_time_in_long_polls_is_no_work(self) -> None:
        self.assert_has(self.notice("tests_many_requests"), "MPI_Testany", place("many"))

    def test_loops_of_cancel_and_repost(self) -> None:
        self.assert_has(self.notice("reposts"), "MPI_Cancel(source", place("repost"))
        self.assert_has(self.notice("restarts"), place("restart"), "keeps cancelling")

    def test_spinning_on_a_window(self) -> None:
        for scenario in ("spins_on_mapped_flag", "spins_on_served_flag"):
            notice = self.notice(scenario)
            self.assertRegex(notice, f"rank 1 polls .*({place('fetch')}|{place('flush')})")
            self.assertIn("rank 0 waits in MPI_Win_free", notice)
        self.assert_has(self.notice("spins_with_lock"), place("unlock"), "spins on the window")

    def test_a_pool_is_named_as_asleep(self) -> None:
        self.start(2, "has_pool multiple", *SOON, program=LOOPS)
        self.eventually(lambda: "The job goes on" in self.output())
        self.assert_has(self.output(), place("listen"), "threads of ranks 0-1 are asleep")

    def test_a_rank_that_has_not_reached_init(self) -> None:
        late = f'until [ $PMI_RANK != 2 -o -e go ]; do sleep 0.5; done; exec "{LOOPS}" "$0"'
        job = self.start(4, "polls_and_sleeps", *SOON, "sh", "-c", program=late)
        self.eventually(lambda: "The job goes on" in self.output())
        self.assert_has(self.output(), "ranks 0-1, 3 wait in MPI_Init for rank 2", "not called")
        self.assertEqual(self.release(job), 0)


class Quiet(Case):
    def test_a_rank_whose_child_computes_before_init(self) -> None:
        (self.folder / "go").touch()
        compute = "[ $PMI_RANK = 0 ] || timeout 2 sh -c 'while :; do :; done'"
        late = f'{compute}; exec "{LOOPS}" polls_and_sleeps'
        result = self.run_command(MPIEXEC, "-n", 2, *SOON, "sh", "-c", late)
        self.assertEqual((result.stderr, result.returncode), ("", 0))

    def test_jobs_that_work_on_one_crowded_processor(self) -> None:
        scenarios = [
            "computes_between_polls",
            "computes_between_many_polls",
            "polls_while_thread_works",
            "polls_while_thread_works multiple",
            "works_and_sleeps_beside_listener multiple",
            "counts_in_mapped_window",
            "counts_in_served_window",
            "syncs_between_collectives",
            "waits_for_slow_write",
        ]
        processor = str(max(os.sched_getaffinity(0)))
        launch: list[str | Path] = ["taskset", "-c", processor, MPIEXEC, "-n", "2", *SOON, LOOPS]
        jobs = [
            subprocess.Popen(
                [*launch, *scenario.split()], cwd=self.folder, stderr=subprocess.PIPE, text=True
            )
            for scenario in scenarios
        ]
        for job in jobs:
            self.addCleanup(job.terminate)
        time.sleep(QUIET_SECONDS)
        (self.folder / "go").touch()
        ends = [(job.communicate(timeout=PATIENCE)[1], job.returncode) for job in jobs]
        for scenario, end in zip(scenarios, ends, strict=True):
            self.assertEqual(end, ("", 0), scenario)


unittest.main()
