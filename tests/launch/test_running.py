"""mpiexec on one host: input, output, flags, settings, binding and limits."""

import contextlib
import os
import pty
import sys
import termios
import unittest

from support import BIN, MPIEXEC, SCRATCH, Case, greetings, mpiexec, run, sample_rank, script


class Streams(Case):
    def test_lines_stay_whole_across_proxies(self):
        text = "for n in 1 2 3; do printf \"%20000s\" | tr ' ' $((PMI_RANK % 10)); printf .; echo; done"
        result = run("prlimit", "--nofile=24", MPIEXEC, "-n", 10, "sh", "-c", text)
        self.assert_prints(result, 3 * [20000 * str(rank) + "." for rank in range(10)])

    def test_labels_start_every_line_even_an_unfinished_one(self):
        result = mpiexec("-l", "-n", 2, "printf", r"a\nb")
        self.assert_prints(result, ["[0] a", "[0] b", "[1] a", "[1] b"])

    def test_one_ranks_bytes_pass_through_unchanged(self):
        data = bytes(range(256)) * 100 + bytes(3 << 20)
        result = mpiexec("-n", 3, "cat", feed=data, text=False)
        self.assertEqual((result.returncode, result.stdout), (0, data))

    def test_input_goes_to_the_chosen_rank(self):
        self.assert_prints(mpiexec("-l", "--stdin", 1, "-n", 2, "cat", feed="x\n"), ["[1] x"])

    def test_a_ranks_filter_may_finish_after_it(self):
        result = mpiexec("-n", 1, "bash", "-c", "echo late > >(sleep 0.1; cat)")
        self.assert_prints(result, ["late"])

    def test_pythons_lines_survive_an_abort(self):
        load = f"import ctypes; mpi = ctypes.CDLL('{BIN}/../lib/libmpi.so.12'); print('before'); "
        text = load + "mpi.MPI_Init(None, None); print('after'); mpi.MPI_Abort(0x44000000, 3)"
        for flags in (), ("-x", "PYTHONUNBUFFERED="):
            result = mpiexec("-n", 1, *flags, sys.executable, "-c", text)
            self.assertEqual((result.returncode, result.stdout), (3, "before\nafter\n"))
        self.assertEqual(mpiexec("-n", 1, "-outfile-pattern", "p%r", sys.executable, "-c", text).returncode, 3)
        self.assertEqual((SCRATCH / "p0").read_text(), "before\nafter\n")
        result = mpiexec("-n", 1, sys.executable, "-c", "import os; print('said'); os._exit(0)")
        self.assert_prints(result, ["said"])

    def test_on_a_terminal_ranks_have_terminals_of_its_size(self):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (31, 97))
        text = "[ -t 2 ] || echo $(stty size <&3); seq 200"
        self.assertEqual(mpiexec("-n", 2, "sh", "-c", f"exec 3>&1; {text}", stdout=theirs).returncode, 0)
        os.close(theirs)
        seen = b""
        with contextlib.suppress(OSError):
            while True:
                seen += os.read(ours, 4096)
        lines = [b"31 97", *(b"%d" % number for number in range(1, 201))]
        self.assertCountEqual(seen.split(b"\r\n"), [*lines, *lines, b""])

    def test_each_rank_can_have_files_of_its_own(self):
        rank = "sh", "-c", "echo out $PMI_RANK; echo err $PMI_RANK >&2"
        for flags, out, err in (
            (("-outfile-pattern", "o/%r", "-errfile-pattern", "e.%%%r"), "o/1", "e.%1"),
            (("--output-filename", "5%"), "5%/1/rank.1/stdout", "5%/1/rank.1/stderr"),
            (("--output", "file=log:nocopy"), "log.1.out", "log.1.err"),
        ):
            self.assert_prints(mpiexec("-n", 2, "-wdir", "/usr", *flags, *rank), [])
            self.assertEqual([(SCRATCH / name).read_text() for name in (out, err)], ["out 1\n", "err 1\n"])
        self.assert_prints(mpiexec("-n", 2, "-outfile-pattern", "all", "-errfile-pattern", "all", *rank), [])
        self.assertCountEqual((SCRATCH / "all").read_text().splitlines(), ["out 0", "err 0", "out 1", "err 1"])
        self.assert_prints(mpiexec("-n", 1, "--merge-stderr-to-stdout", *rank), ["out 0", "err 0"])
        self.assert_fails(mpiexec("-outfile-pattern", "/dev/null/x", "true"), 2, "output file /dev/null/x")


class Flags(Case):
    def test_a_file_may_hold_the_programs_or_only_flags(self):
        (SCRATCH / "job").write_text("-n 2 -env A x printenv A\n-env A 'y z' printenv A\n")
        self.assert_prints(mpiexec("--app", "job", "-l"), ["[0] x", "[1] x", "[2] y z"])
        self.assert_fails(mpiexec("--app", "job", "true"), 2, "cannot name true too")
        (SCRATCH / "flags").write_text("-n 1\n--strict false\n")
        self.assert_prints(mpiexec("-configfile", "flags", "printenv", "WEIR_STRICT"), ["false"])
        (SCRATCH / "loop").write_text("-configfile loop\n")
        self.assert_fails(mpiexec("-configfile", "loop"), 2, "name itself")

    def test_a_switchs_value_is_not_the_program(self):
        self.assert_prints(mpiexec("-n", 1, "--strict", "true", "printenv", "WEIR_STRICT"), ["true"])
        self.assert_fails(mpiexec("-n", 1, "--strict", "false"), 1, "rank 0 (false) exited")

    def test_each_program_has_its_own_variables_folder_and_number(self):
        show = script(SCRATCH / "inner/show", f'echo "$A $B $C ${{PWD##*/}}"; exec {sample_rank()}')
        result = mpiexec(
            *("-genv", "A", "all", "-x", "B=1", "-env", "C", "2", "-wdir", "inner", "-np", 2, "show"),
            *(":", "-x", "B=3", "-wdir", "/usr", show),
        )
        ranks = ["Weir 0/3 program 0", "Weir 1/3 program 0", "Weir 2/3 program 1"]
        self.assert_prints(result, ["all 1 2 inner", "all 1 2 inner", "all 3  usr", *ranks])

    def test_foreign_tuning_gets_one_notice(self):
        flags = "--allow-run-as-root --oversubscribe --mca pml ob1 -membind firsttouch"
        flags += " --mca btl_vader_eager_limit 512 -n 2"
        result = mpiexec(*flags.split(), "printenv", "WEIR_SHM_EAGER_LIMIT")
        self.assertEqual(result.stdout, "512\n512\n")
        self.assertRegex(result.stderr, r"\Aweir: ignoring .*: --mca pml, -membind firsttouch\n\Z")

    def test_a_missing_program_or_folder_gets_one_message(self):
        self.assert_fails(mpiexec("-n", 4, "./absent"), 127, "cannot find the program ./absent")
        self.assert_fails(mpiexec("-n", 4, "/etc/passwd"), 126, "not an executable file")
        self.assert_fails(mpiexec("-n", 4, "-wdir", "absent", "true"), 2, "folder absent")

    def test_every_command_has_help_and_a_version(self):
        for command in BIN.iterdir():
            if command.name.startswith("mpi") or command.name == "weir":
                self.assertIn(f"Usage: {command.name}", run(command, "--help").stdout)
                self.assertIn(f"{command.name} (Weir) ", run(command, "--version").stdout)


class Settings(Case):
    def test_a_flag_beats_the_variable(self):
        info = "--budget=1.5m", "--no-cross-memory", "-n", 1, BIN / "weir", "info"
        listing = mpiexec(*info, env={"WEIR_BUDGET": "nonsense"}).stdout
        self.assertIn("WEIR_BUDGET=1536KiB ", listing)
        self.assertIn("WEIR_CROSS_MEMORY=off ", listing)

    def test_a_bad_value_stops_the_job_with_one_message(self):
        result = mpiexec("-n", 4, sample_rank(), env={"WEIR_BUDGET": "lots"})
        self.assert_fails(result, 2, 'WEIR_BUDGET (--budget) is "lots"')

    def test_a_spill_folder_that_cannot_be_used_stops_the_job_at_its_start(self):
        for folder in "absent", "/etc/passwd":
            result = mpiexec("-n", 1, "--spill-folder", folder, sample_rank())
            self.assert_fails(result, 1, f"cannot write in the spill folder {folder}")
            self.assertEqual(result.stdout, "")

    def test_a_misspelt_name_gets_one_warning(self):
        for launcher in [MPIEXEC, "-n", 3], []:
            result = run(*launcher, sample_rank(), env={"WEIR_BUGDET": "1m", "WEIR_PEERS": "x"})
            self.assert_fails(result, 0, "Did you mean WEIR_BUDGET?")
            self.assertEqual(len(result.stderr.splitlines()), 1)


class Processes(Case):
    def test_a_program_alone_is_a_job_of_one(self):
        self.assert_prints(run(sample_rank()), greetings(1))

    def test_an_mpi_program_that_a_rank_starts_is_a_job_of_one(self):
        result = mpiexec("-n", 2, sample_rank(), "system", sample_rank())
        self.assert_prints(result, greetings(2) + greetings(1))

    def test_tasks_that_cannot_reach_each_other_are_refused(self):
        self.assertIn("srun --mpi=pmi2", run(sample_rank(), env={"SLURM_STEP_NUM_TASKS": 4}).stderr)
        for name, value in ("PMI_SIZE", 2), ("PALS_RANKID", 1), ("OMPI_COMM_WORLD_SIZE", 2):
            self.assert_fails(run(sample_rank(), env={name: value}), 1, f"({name}={value})")
            self.assert_prints(run(sample_rank(), env={name: value - 1}), greetings(1))
            self.assert_prints(run(sample_rank(), env={name: value, "WEIR_JOB": "alone"}), greetings(1))
        closed = {"PMI_FD": 99, "PMI_RANK": 0, "PMI_SIZE": 2}
        self.assertIn("(PMI_FD=99) is not open", run(sample_rank(), env=closed).stderr)

    def test_many_ranks_need_few_open_files(self):
        result = run("prlimit", "--nofile=64", MPIEXEC, "-n", 320, sample_rank())
        self.assert_prints(result, greetings(320))

    def test_impossible_sizes_are_refused_at_once(self):
        self.assert_fails(mpiexec("-n", 4097, "true"), 2, "over the limit of 4096")
        self.assert_fails(mpiexec("-n", 2**24 + 1, "true"), 2, "at most 16777216 ranks")
        self.assert_fails(mpiexec("-f", "/dev/zero", "true"), 2, "over the limit of 16 MiB")
        self.assert_fails(run("prlimit", "--nofile=24", MPIEXEC, "-n", 320, "true"), 1, "ulimit -n")


unittest.main()
