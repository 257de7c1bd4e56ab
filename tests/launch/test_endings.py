"""However a job ends, mpiexec gives the cause and the status, and leaves nothing running."""

import os
import pty
import signal
import subprocess
import unittest

from support import MPIEXEC, SCRATCH, Case, finish, greetings, mpiexec, run, sample_rank, start

# Prints the numbers of its shell, of a child that has left the session, and of its proxy.
FAMILY = "setsid sleep 600 & echo $$ $! $PPID; wait"


def start_family(text=FAMILY, *flags):
    job = start(MPIEXEC, *flags, "-n", 2, "sh", "-c", text)
    return job, [int(pid) for _ in range(2) for pid in job.stdout.readline().split()]


class Ranks(Case):
    def test_a_crash_names_the_rank_and_keeps_everybodys_output(self):
        result = mpiexec("-n", 3, sample_rank(), "raise", int(signal.SIGKILL))
        self.assert_fails(result, 137, f"rank 2 ({sample_rank()}) was killed by signal 9 (SIGKILL")
        self.assertCountEqual(result.stdout.splitlines(), greetings(3))

    def test_abort_gives_its_status_and_never_looks_like_success(self):
        for code, status in (86, 86), (256, 1), (-1, 255):
            result = mpiexec("-n", 3, sample_rank(), "abort", code)
            self.assert_fails(result, status, "ended the job")

    def test_leaving_without_finalize_is_a_failure(self):
        result = mpiexec("-n", 2, sample_rank(), "exit", 0)
        self.assert_fails(result, 1, "status 0 without calling MPI_Finalize")

    def test_a_rank_that_never_joins_does_not_hang_the_others(self):
        result = mpiexec("-n", 2, sample_rank(), ":", "true")
        self.assert_fails(result, 1, "rank 2 exited without calling MPI_Init")

    def test_a_failure_after_finalize_lets_the_others_finish(self):
        text = f"{sample_rank()} >/dev/null; [ $PMI_RANK = 1 ] && exit 7; sleep 0.5; echo saved"
        result = mpiexec("-n", 2, "sh", "-c", text)
        self.assert_fails(result, 7, "rank 1 (sh) exited with status 7")
        self.assertEqual(result.stdout, "saved\n")

    def test_a_script_may_run_one_mpi_program_after_another(self):
        result = mpiexec("-n", 2, "sh", "-c", f"{sample_rank()} && {sample_rank()}")
        self.assert_prints(result, 2 * greetings(2))

    def test_a_killed_rank_takes_the_whole_family_with_it(self):
        job, pids = start_family()
        os.kill(pids[0], signal.SIGKILL)
        self.assert_fails(finish(job), 137, "was killed by signal 9")
        self.assert_gone(pids)

    def test_nonsense_on_the_pmi_socket_ends_the_job(self):
        result = mpiexec("-n", 1, "bash", "-c", "echo hello >&$PMI_FD; exec sleep 600")
        self.assert_fails(result, 1, "does not serve: hello")


class Leftovers(Case):
    def test_work_that_a_rank_leaves_behind_is_waited_for(self):
        work = "SECONDS=0; while ((SECONDS < 3)); do :; done; echo saved >result"
        result = mpiexec("-n", 1, "bash", "-c", f"({work}) >/dev/null 2>&1 &")
        self.assert_fails(result, 0, "mpiexec waits for those")
        self.assertEqual((SCRATCH / "result").read_text(), "saved\n")

    def test_what_only_sleeps_is_left_running_with_its_output(self):
        job = start(MPIEXEC, "-n", 1, "sh", "-c", "exec 3<&0; cat <&3 &", stdin=subprocess.PIPE)
        self.assertEqual(job.wait(60), 0)
        result = finish(job, "later\n")
        self.assert_fails(result, 0, "are left running")
        self.assertEqual(result.stdout, "later\n")

    def test_a_failure_ends_what_the_ranks_of_any_proxy_left(self):
        text = "[ $PMI_RANK = 2 ] && sleep 1.5 && exit 3; sleep 600 & echo $!"
        result = run("prlimit", "--nofile=24", MPIEXEC, "-n", 3, "sh", "-c", text)
        self.assert_fails(result, 3, "weir: ")
        self.assert_gone(result.stdout.split())


class Launcher(Case):
    def test_nothing_survives_sigkill_of_mpiexec(self):
        job, pids = start_family()
        job.kill()
        finish(job)
        self.assert_gone(pids)

    def test_nothing_survives_sigkill_of_a_proxy(self):
        job, pids = start_family()
        os.kill(pids[2], signal.SIGKILL)
        self.assert_fails(finish(job), 1, "parent process of ranks 0-1 was killed")
        self.assert_gone(pids)

    def test_signals_reach_every_rank(self):
        text = "trap 'echo usr1' USR1; trap 'echo term; exit 5' TERM; echo $$; "
        job, _ = start_family(text + "while :; do sleep 0.02; done")
        job.send_signal(signal.SIGUSR1)
        self.assertEqual([job.stdout.readline() for _ in range(2)], 2 * ["usr1\n"])
        job.terminate()
        result = finish(job)
        self.assertEqual((result.returncode, result.stdout), (5, "term\nterm\n"))

    def test_ranks_that_ignore_sigterm_or_are_stopped_are_still_ended(self):
        job, pids = start_family("trap '' TERM; " + FAMILY, "--kill-after", "50ms")
        os.kill(pids[0], signal.SIGSTOP)
        job.terminate()
        self.assertEqual(finish(job).returncode, 137)
        self.assert_gone(pids)

    def test_the_timeout_ends_the_job(self):
        self.assert_fails(mpiexec("--timeout", "0.1", "-n", 2, "sleep", 600), 124, "timeout of 0.1")

    def test_the_timeout_works_while_nobody_reads_the_output(self):
        job = start(MPIEXEC, "--timeout", "0.1", "--kill-after", "0.1", "-n", 2, "yes")
        self.assertEqual(job.wait(60), 124)
        finish(job)

    def test_a_closed_output_pipe_ends_the_job(self):
        job, pids = start_family("echo $$; while echo more; do :; done >&2")
        job.stderr.close()
        self.assertEqual(job.wait(60), 128 + signal.SIGPIPE)
        job.stdout.close()
        self.assert_gone(pids)

    def test_a_full_disk_is_a_failure(self):
        with open("/dev/full", "w") as full:
            self.assert_fails(mpiexec("-n", 2, "echo", stdout=full), 1, "No space left on device")

    def test_a_terminal_shows_prompts_takes_input_and_interrupts(self):
        ours, theirs = pty.openpty()
        text = "printf 'name? '; read -r name; echo hello $name; exec sleep 600"
        command = "setsid", "--ctty", MPIEXEC, "sh", "-c", text, ":", "sleep", 600
        with start(*command, stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL) as job:
            for expected, typed in (b"name? ", b"you\n"), (b"hello you", b"\x03"):
                seen = b""
                while expected not in seen:
                    seen += os.read(ours, 100)
                os.write(ours, typed)
            self.assertEqual(job.wait(60), -signal.SIGINT)


unittest.main()
