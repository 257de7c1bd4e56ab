"""Stacks through libraries and profiling layers, and in C++, Fortran and Python."""

import json
import signal
import textwrap
import unittest

from harness import BUILD, DEADLOCK_STATUS, MPIEXEC, PATIENCE, PEERS, WEIR, Case

RECEIVE = "MPI_Recv(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)"


class Sources(Case):
    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))
        return name

    def compile(self, compiler, *words):
        result = self.run_command(BUILD / "bin" / compiler, "-O2", *words)
        self.assertEqual(result.returncode, 0, result.stderr)

    def fail_with(self, status, *words):
        result = self.run_command(MPIEXEC, *words)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr


class Native(Sources):
    def test_a_library_and_a_profiling_layer(self):
        library = f"#include <mpi.h>\nint mesh_volume(void) {{ return {RECEIVE} + 1; }}"
        layer = """\
            #include <mpi.h>
            int MPI_Recv(void *b, int n, MPI_Datatype d, int s, int t, MPI_Comm c, MPI_Status *r)
            { return PMPI_Recv(b, n, d, s, t, c, r) + 1; }"""
        program = """\
            #include <mpi.h>
            int mesh_volume(void);
            int main(void) { MPI_Init(0, 0);
                return mesh_volume() + 1; }"""
        self.compile("mpicc", "-shared", "-fPIC", self.write("m.c", library), "-o", "libmesh.so")
        self.compile("mpicc", "-g", "-shared", "-fPIC", self.write("l.c", layer), "-o", "layer.so")
        self.compile("mpicc", "-g", self.write("program.c", program), "./libmesh.so")
        report = self.fail_with(DEADLOCK_STATUS, "-n", 1, "env", "LD_PRELOAD=./layer.so", "./a.out")
        self.assert_has(report, "program.c:4 in main", "through mesh_volume in libmesh.so")

    def test_cxx_without_debug_information(self):
        source = f"""\
            #include <mpi.h>
            namespace grid {{ template <class T> struct Halo {{
                __attribute__((noinline)) T exchange() {{ return {RECEIVE} + 1; }} }}; }}
            int main() {{ MPI_Init(0, 0); return grid::Halo<int>().exchange() + 1; }}"""
        self.compile("mpicxx", self.write("halo.cpp", source))
        report = self.fail_with(DEADLOCK_STATUS, "-n", 1, "./a.out")
        self.assert_has(report, "grid::Halo<...>::exchange", "called from main")

    def test_a_fortran_module(self):
        if not (BUILD / "include/mpif.h").exists():
            self.skipTest("this build has no Fortran")
        source = """\
            module halo
            contains
              subroutine give_up(code)
                use mpi
                integer code, error
                call MPI_Abort(MPI_COMM_WORLD, code, error)
                print *, error
              end subroutine
            end module
            program solver
              use halo
              call MPI_Init(ierror)
              call give_up(9)
              print *, ierror
            end program"""
        self.compile("mpifort", "-g", self.write("solver.f90", source))
        text = self.fail_with(9, "-n", 1, "./a.out")
        self.assert_has(text, "at solver.f90:6 in ", "give_up", "from solver.f90:13 in solver")


class Python(Sources):
    def script(self, peer, text):
        python = PEERS / peer / "bin/python"
        if not python.exists():
            self.skipTest(f"no {peer} in {PEERS}")
        return python, self.write("solver.py", text)

    def test_a_deadlock_names_the_line_and_the_method(self):
        source = """\
            from mpi4py import MPI
            def fetch(world):
                return world.recv(source=1 - world.rank)
            fetch(MPI.COMM_WORLD)"""
        report = self.fail_with(DEADLOCK_STATUS, "-n", 2, *self.script("mpi4py", source))
        self.assert_has(
            report, "in recv(source 1", "solver.py:3 in fetch", "solver.py:4 in <module>"
        )
        self.assertNotIn("probe", report)

    def test_a_crash_in_an_extension(self):
        source = """\
            import ctypes
            from mpi4py import MPI
            ctypes.string_at(8)"""
        text = self.fail_with(128 + signal.SIGSEGV, "-n", 1, *self.script("mpi4py", source))
        self.assert_has(text, "rank 0 crashed", "solver.py:3 in <module>")

    def test_ranks_that_compute_and_sleep(self):
        python, name = self.script(
            "mpi4py",
            """\
            import time
            from mpi4py import MPI
            def iterate():
                while True: pass
            if MPI.COMM_WORLD.rank == 0:
                iterate()
            time.sleep(1000)""",
        )
        job = self.start(2, name, program=python)

        def look():
            text = self.run_command(WEIR, "ps", "--stacks", job.pid).stdout
            return "solver.py:4 in iterate" in text and "solver.py:7 in <module>" in text

        self.eventually(look)
        job.terminate()
        job.wait(PATIENCE)
        self.assert_has(self.output(), "rank 0", "solver.py:6", "rank 1", "time.sleep(1000)")

    def test_the_report_books_waiting_to_the_scripts_line(self):
        source = """\
            import time
            from mpi4py import MPI
            world = MPI.COMM_WORLD
            for delay in [0.1, 1.5]:
                if world.rank == 1:
                    time.sleep(delay); world.send(0, 0)
                elif delay < 1:
                    world.recv(source=1)
                else:
                    world.recv(source=1)"""
        self.fail_with(0, "-n", 2, "--report", "job.json", *self.script("mpi4py", source))
        sites = json.loads((self.folder / "job.json").read_text())["sites"]
        calls = {site["where"]: site["call"] for site in sites if site["waiting_seconds"] > 0}
        self.assertEqual(calls.get("solver.py:10 in <module>"), "recv", sites)

    def test_petsc_adds_no_noise(self):
        source = """\
            from petsc4py import PETSc
            vector = PETSc.Vec().createMPI(100)
            vector.setRandom()
            if PETSc.COMM_WORLD.rank == 0:
                vector.norm()
            PETSc.COMM_WORLD.barrier()"""
        report = self.fail_with(DEADLOCK_STATUS, "-n", 3, *self.script("petsc", source))
        self.assert_has(report, "solver.py:5", "VecNorm")
        self.assertNotIn("MPI_Abort", report)
        self.assertNotIn("PETSC ERROR", report)

        job = self.start(
            3, "solver.py", "--on-deadlock", "wait", program=self.script("petsc", source)[0]
        )
        self.eventually(lambda: "deadlock" in self.output())
        job.terminate()
        self.assertEqual(job.wait(PATIENCE), 128 + signal.SIGTERM)
        self.assertNotIn("PETSC ERROR", self.output())

    def test_a_capture_that_began_before_mpi_and_with_no_launcher(self):
        source = """\
            import os, tempfile
            saved = os.dup(2)
            os.dup2((captured := tempfile.TemporaryFile()).fileno(), 2)
            from mpi4py import MPI
            MPI.COMM_WORLD.recv()"""
        python, name = self.script("mpi4py", source)
        preload = f"LD_PRELOAD={BUILD}/lib/libmpi.so.12"
        result = self.run_command("timeout", PATIENCE, "env", preload, python, name)
        self.assertIn("solver.py:5", result.stderr)


if __name__ == "__main__":
    unittest.main()
