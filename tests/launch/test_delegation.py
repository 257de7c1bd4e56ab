"""Jobs that another launcher starts. Every rank here still runs on this host."""

import os
import shutil
import unittest
from pathlib import Path

from support import BIN, CPUS, PEERS, SCRATCH, Case, greetings, mpiexec, run, sample_rank, script

PRTERUN = shutil.which("prterun") or shutil.which("prterun", path=PEERS / "openmpi/bin")


def handed_to(launcher, *flags, env=None):
    """The arguments that a stand-in for the launcher gets."""
    stand_in = script(SCRATCH / launcher / launcher, 'printf "%s " "$@"')
    return mpiexec(*flags, "/bin/true", env={"PATH": stand_in.parent} | (env or {})).stdout


class Choosing(Case):
    def test_ranks_fill_the_slots_and_then_start_again(self):
        (SCRATCH / "hosts").write_bytes(b"# lab\r\na slots=2\r\n\r\nb\r\n")
        self.assertIn("-n 3 -hosts a:2,b:1 ", handed_to("mpiexec.hydra", "-f", "hosts"))
        self.assertIn("-n 4 -hosts a:2,b:1,a:1 ", handed_to("mpiexec.hydra", "-f", "hosts", "-n", 4))
        self.assertIn("-n 6 -hosts a:3,b:3 ", handed_to("mpiexec.hydra", "-H", "a,a,b", "-ppn", 3))
        self.assertIn("--host a:2,b:1 ", handed_to("prterun", "--hostfile", "hosts"))

    def test_open_mpis_policies_choose_the_hosts(self):
        (SCRATCH / "four").write_text("a slots=4\nb slots=4\nc slots=4\n")
        (SCRATCH / "most").write_text("a max-slots=2\nb slots=1\n")
        (SCRATCH / "ranks").write_text("rank 0=b slot=0\nrank 1=+n2 slot=0\nrank 2=+n2 slot=1\n")
        for flags, expected in (
            ("-f four -n 5 --map-by node", "-n 5 -hosts a:1,b:1,c:1 "),
            ("-f four -n 5 --map-by node --rank-by core", "-hosts a:2,b:2,c:1 "),
            ("-f four -n 6 --rank-by node", "-hosts a:1,b:1,a:1,b:1,a:2 "),
            ("-f four -H c,a", "-n 8 -hosts c:4,a:4 "),
            ("-f four --map-by seq", "-n 3 -hosts a:1,b:1,c:1 "),
            ("-f four -rf ranks", "-n 3 -hosts b:1,c:2 -bind-to none "),
            ("-f most -n 5", "-hosts a:2,b:3 "),
            ("-H localhost,b:2 --nolocal", "-n 2 -hosts b:2 "),
            ("-H a,b,a,b -ppn 2", "-n 4 -hosts a:2,b:2 "),
        ):
            self.assertIn(expected, handed_to("mpiexec.hydra", *flags.split()), flags)
        self.assert_fails(mpiexec("-f", "four", "-n", 13, "--nooversubscribe", "true"), 2, "13 ranks are more")
        self.assert_fails(mpiexec("-f", "four", "-H", "d", "true"), 2, "d is not in the host file")

    def test_every_batch_systems_hosts_are_used(self):
        (SCRATCH / "nodes").write_text("a\na\nb\n")
        (SCRATCH / "grid").write_text("a 2 all.q@a UNDEFINED\nb 1 all.q@b 0,1:0,2\n")
        for name, value in (
            ("PBS_NODEFILE", "nodes"),
            ("LSB_MCPU_HOSTS", "a 2 b 1 "),
            ("PE_HOSTFILE", "grid"),
            ("HYDRA_HOST_FILE", "nodes"),
        ):
            self.assertIn("-n 3 -hosts a:2,b:1 ", handed_to("mpiexec.hydra", env={name: value}))
        self.assert_fails(mpiexec("true", env={"PBS_NODEFILE": "absent"}), 2, "($PBS_NODEFILE) absent")

    def test_an_allocation_of_one_host_or_a_job_within_a_rank_stays_here(self):
        alone = {"PATH": "/absent", "LSB_MCPU_HOSTS": "a-ib 3"}
        self.assert_prints(mpiexec(sample_rank(), env=alone), greetings(3))
        within = {"PATH": "/absent", "LSB_MCPU_HOSTS": "a 1 b 1", "WEIR_JOB": 1}
        self.assert_prints(mpiexec("-n", 2, sample_rank(), env=within), greetings(2))

    def test_a_rank_file_may_count_among_slurms_nodes(self):
        script(SCRATCH / "srun/scontrol", "echo a; echo b")
        (SCRATCH / "relative").write_text("rank 0=+n1 slot=0\nrank 1=+n0 slot=0\n")
        slurm = {"SLURM_JOB_ID": 1, "SLURM_JOB_NUM_NODES": 2}
        self.assertIn("--nodelist b,a ", handed_to("srun", "-rf", "relative", env=slurm))

    def test_srun_may_overlap_the_step_that_mpiexec_runs_in(self):
        srun = script(SCRATCH / "step/srun", 'echo "$SLURM_OVERLAP"')
        slurm = {"PATH": srun.parent, "SLURM_JOB_ID": 1, "SLURM_JOB_NUM_NODES": 2}
        self.assert_prints(mpiexec("/bin/true", env=slurm), [""])
        self.assert_prints(mpiexec("/bin/true", env=slurm | {"SLURM_STEP_ID": 0}), ["1"])

    def test_remote_ranks_do_not_get_prteruns_own_libraries(self):
        os.environ.pop("LD_LIBRARY_PATH", None)
        self.assertIn("-x LD_LIBRARY_PATH ", handed_to("prterun", "-hosts", "a,b"))

    def test_an_allocation_of_several_nodes_goes_to_srun(self):
        slurm = {"SLURM_JOB_ID": 1, "SLURM_JOB_NUM_NODES": 2, "SLURM_NTASKS": 8}
        self.assertIn("-n 8 --mpi=pmi2 --kill-on-bad-exit ", handed_to("srun", env=slurm))
        self.assertIn("--nodelist a,a,b ", handed_to("srun", "-hosts", "a:2,b", env=slurm))

    def test_this_host_alone_needs_no_other_launcher(self):
        hosts = f"localhost:2,{os.uname().nodename}"
        result = mpiexec("-hosts", hosts, sample_rank(), env={"PATH": "/absent"})
        self.assert_prints(result, greetings(3))

    def test_with_no_launcher_it_says_what_to_install(self):
        self.assert_fails(mpiexec("-hosts", "a,b", "true", env={"PATH": "/absent"}), 127, "Install Hydra")

    def test_a_bad_host_file_is_named_with_its_line(self):
        (SCRATCH / "bad").write_text("a:2\nb:two\n")
        self.assert_fails(mpiexec("-f", "bad", "true"), 2, 'bad: line 2: "two"')


class Through:
    """What must hold whichever launcher takes over."""

    def test_programs_keep_their_arguments_variables_and_settings(self):
        text = f'echo "$1 $A $WEIR_BUDGET $PWD"; exec {sample_rank()}'
        first = "-n", 2, "-env", "A", "x y", "-wdir", "/usr", "sh", "-c", text, "sh", "--mca '$"
        result = self.launch("--budget", "1m", *first, ":", sample_rank())
        ranks = ["Weir 0/3 program 0", "Weir 1/3 program 0", "Weir 2/3 program 1"]
        self.assert_prints(result, 2 * ["--mca '$ x y 1m /usr"] + ranks)

    def test_scripts_get_open_mpis_place(self):
        text = f"echo $OMPI_COMM_WORLD_{{RANK,SIZE,LOCAL_RANK,LOCAL_SIZE}}; exec {sample_rank()}"
        self.assert_prints(self.launch("-n", 2, "bash", "-c", text), ["0 2 0 2", "1 2 1 2", *greetings(2)])

    def test_ranks_bind_themselves_and_open_their_files(self):
        first, *_, last = 2 * sorted(os.sched_getaffinity(0))
        (SCRATCH / "bound").write_text(f"localhost:2 binding=user:{last},{first}\n")
        self.assert_prints(self.launch("-f", "bound", "-outfile-pattern", "cpus.%r", *CPUS), [])
        self.assertEqual([int((SCRATCH / f"cpus.{rank}").read_text()) for rank in (0, 1)], [last, first])

    def test_abort_gives_its_status(self):
        self.assertEqual(self.launch("-n", 2, sample_rank(), "abort", 86).returncode, 86)


@unittest.skipUnless(shutil.which("mpiexec.hydra"), "Hydra is not installed")
class Hydra(Through, Case):
    def launch(self, *words):
        return mpiexec("--via", "hydra", *words)

    def test_started_directly_a_misspelt_setting_gets_one_warning(self):
        weir = BIN / "weir"
        result = run("mpiexec.hydra", "-n", 3, weir, "exec", sample_rank(), env={"WEIR_STRICK": 1})
        self.assert_fails(result, 0, "Did you mean WEIR_STRICT?")
        self.assertCountEqual(result.stdout.splitlines(), greetings(3))


@unittest.skipUnless(PRTERUN, "PRRTE is not installed")
class Prterun(Through, Case):
    def launch(self, *words):
        path = f"{os.environ['PATH']}:{Path(PRTERUN).parent}"
        return mpiexec("--via", "prterun", *words, env={"PATH": path})


unittest.main()
