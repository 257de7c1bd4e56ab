"""Jobs that spawn or meet others, and how they end. spawn_rank.c describes the steps."""

import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path

from support import BIN, HERE, MPIEXEC, PEERS, SCRATCH, Case, finish, must, script, start

PRTERUN = shutil.which("prterun") or shutil.which("prterun", path=PEERS / "openmpi/bin")
RANK = SCRATCH / "spawn_rank"
must(BIN / "mpicc", "-g", HERE / "spawn_rank.c", "-o", RANK)
os.environ["WEIR_FABRIC_INTERFACE"] = "lo"


def pids(lines):
    return [int(line.split()[-1]) for line in lines if " is process " in line]


class Jobs(Case):
    flags: tuple[str, ...] = ()

    def setUp(self):
        self.names = Path(tempfile.mkdtemp(dir=SCRATCH))

    def start(self, size, steps, *flags):
        """With a size of 0, there is no launcher."""
        path = f"{os.environ['PATH']}:{Path(PRTERUN or '.').parent}"
        launcher = [MPIEXEC, *self.flags, *flags, "-n", size] if size else []
        env = {"PATH": path, "WEIR_NAME_FOLDER": self.names}
        return start(*launcher, RANK, *steps.split(), env=env)

    def job(self, size, steps, *flags):
        return finish(self.start(size, steps, *flags))

    def assert_ends(self, result, status, pattern=""):
        self.assertEqual(result.returncode, status, result)
        self.assertRegex(result.stderr, pattern or r"\A\Z")
        self.assert_gone(pids(result.stdout.splitlines()))


class Launched:
    def test_parents_and_children_talk_and_all_output_comes(self):
        result = self.job(2, "spawn talk leave say -- talk leave")
        self.assert_ends(result, 0)
        self.assertEqual(len(pids(result.stdout.splitlines())), 2)

    def test_a_command_that_is_missing_or_no_mpi_program_is_an_error(self):
        result = self.job(1, "try=no-such-command try=true")
        self.assertEqual((result.returncode, result.stdout.count("MPI_ERR_SPAWN")), (0, 2), result)

    def test_a_deadlock_names_parent_and_child(self):
        result = self.job(2, "self:0 say wait -- wait-any:0 wait-own:1")
        self.assert_ends(result, 86, r"deadlock: none of the 4 ranks")
        self.assertRegex(result.stderr, r"of child job \S+ waits? .*MPI_Recv.*MPI_COMM_PARENT")
        self.assertEqual(result.stderr.count("deadlock"), 1)


class OwnLauncher(Launched, Jobs):
    def test_a_parent_alone_waits_for_children_that_go_on(self):
        self.assert_ends(self.job(0, "spawn leave say fail:1 -- leave"), 3, "rank 1 .* status 3")

    def test_a_parent_that_finalizes_as_it_exits_waits_for_them_too(self):
        self.assert_ends(self.job(0, "defer spawn say fail:1 --"), 3, "rank 1 .* status 3")

    def test_a_root_does_not_wait_for_children_that_wait_for_its_job(self):
        self.assert_ends(self.job(2, "defer spawn say -- free:0"), 0)

    def test_a_child_that_is_slow_to_start_is_named(self):
        script(SCRATCH / "slow", "sleep 0.5")
        result = self.job(1, "try=slow", "--suspect-after=100ms")
        self.assert_ends(result, 0, r"\Aweir: rank 0 still waits in MPI_Comm_spawn.*\n\Z")

    def test_a_child_that_dies_ends_a_parent_that_computes(self):
        result = self.job(2, "spawn say talk crash:1 sleep -- say talk sleep")
        self.assert_ends(result, 1, r"(?s)rank 1 .* signal 9.*lost .* of child job")

    def test_a_child_that_quits_ends_a_parent_that_waits(self):
        self.assert_ends(self.job(0, "spawn say quit -- wait-any"), 1, "lost .* of child job")

    def test_an_abort_gives_its_status_to_both_jobs(self):
        self.assert_ends(self.job(2, "spawn say talk abort:1 wait -- talk wait"), 42, "MPI_Abort")

    def test_a_killed_parent_leaves_no_child(self):
        for steps in "talk", "talk leave":
            result = self.job(0, f"spawn say {steps} sleep -- {steps} crash")
            self.assert_ends(result, -9, r"\Aweir: child job \d+: .* along with its parent\n\Z")

    def test_children_that_wait_for_a_finalized_parent_are_ended(self):
        result = self.job(2, "self:0 say wait --")
        self.assert_ends(result, 86, r"(?s)of child job .*ranks 0-1 have already called MPI_Finalize")

    def test_weir_ps_shows_the_children_after_their_parent(self):
        job = self.start(1, "spawn say wait:0 sleep -- say sleep")
        self.addCleanup(job.terminate)
        numbers = pids(job.stdout.readline() for _ in range(3))
        shown = ""
        while "posted: from rank 0 of parent job" not in shown and job.poll() is None:
            shown = must(BIN / "weir", "ps", job.pid)
        self.assertRegex(shown, r"(?s)\Ajob \d+: 1 rank.*to ranks of child job (\d+).*\nchild job \1: 2")
        parent = json.loads(must(BIN / "weir", "ps", "--json", job.pid))["ranks"][0]
        self.assertEqual([(to["kind"], to["size"]) for to in parent["connected"]], [("child", 2)])
        job.terminate()
        finish(job)
        self.assert_gone(numbers)

    def test_each_job_has_its_own_check_and_the_parent_the_report(self):
        report = self.names / "report.json"
        result = self.job(2, "spawn talk -- talk", "--check", "--report", report)
        self.assertNotIn("MPI_Comm_get_parent", result.stderr)
        self.assertEqual(result.returncode, 0, result)
        self.assertEqual(len(json.loads(report.read_text())["ranks"]), 2)

    def test_a_flood_waits_without_disk_for_a_child_that_computes(self):
        steps = "spawn flood:1 pause:0 send:0 leave -- wait drain leave"
        result = self.job(1, steps, "--budget=64k", "--spill-limit=0", "--suspect-after=500ms")
        self.assert_ends(result, 0)

    def test_a_flood_that_must_be_buffered_is(self):
        result = self.job(1, "spawn flood:0 send:0 leave -- wait drain leave", "--budget=64k")
        self.assertEqual(result.returncode, 0, result)


class TwoJobs(Jobs):
    def server(self, size, steps, *flags):
        server = self.start(size, steps, *flags)
        self.addCleanup(server.kill)
        for _ in range(max(size, 1)):
            self.assertEqual(server.stdout.readline(), "serving\n")
        return server

    def test_jobs_with_different_budgets_meet_by_name(self):
        server = self.server(2, "serve talk drain:0 leave", "--budget=64k", "--suspect-after=1ms")
        self.assert_ends(self.job(0, "join talk flood leave"), 0)
        self.assertEqual(finish(server).returncode, 0)
        self.assertEqual(list(self.names.iterdir()), [])

    def test_a_killed_client_ends_a_server_that_needs_it(self):
        server = self.server(0, "serve wait-any")
        self.job(0, "join crash")
        self.assert_ends(finish(server), 1, "lost its connection to rank 0 of job")

    def test_a_client_that_has_disconnected_may_die(self):
        server = self.server(0, "serve leave pause")
        self.job(2, "join leave abort")
        self.assert_ends(finish(server), 0)

    def test_a_deadlock_is_reported_once_and_ends_both(self):
        server = self.server(1, "serve wait")
        results = [self.job(1, "join wait"), finish(server)]
        self.assertEqual([result.returncode for result in results], [86, 86])
        self.assertRegex(results[0].stderr + results[1].stderr, "which has ended with status 86")
        self.assertEqual(sum(result.stderr.count("deadlock") for result in results), 1)

    def test_a_killed_servers_name_is_free(self):
        server = self.server(0, "serve")
        self.assert_ends(self.job(0, "serve"), 1, "MPI_ERR_SERVICE")
        server.kill()
        finish(server)
        self.assert_ends(self.job(0, "join"), 1, "MPI_ERR_NAME")
        server = self.server(0, "serve")
        self.assert_ends(self.job(0, "join"), 0)
        self.assert_ends(finish(server), 0)

    def test_names_are_not_kept_where_others_could_change_them(self):
        self.names.chmod(0o777)
        self.assert_ends(self.job(0, "serve"), 1, "WEIR_NAME_FOLDER")


@unittest.skipUnless(shutil.which("mpiexec.hydra"), "Hydra is missing")
class Hydra(Launched, Jobs):
    flags = ("--via", "hydra")


@unittest.skipUnless(PRTERUN, "prterun is missing")
class Prterun(Launched, Jobs):
    flags = ("--via", "prterun")


unittest.main()
