"""What the launcher's tests share. Each takes the build folder as its first argument."""

import functools
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(sys.argv.pop(1)).resolve()
BIN = BUILD / "bin"
MPIEXEC = BIN / "mpiexec"
PEERS = Path(os.environ.get("WEIR_PEERS", Path.home() / ".cache/weir/peers"))
PATIENCE = 60
CPUS = "sed", "-n", r"s/^Cpus_allowed_list:\s*//p", "/proc/self/status"

_scratch = tempfile.TemporaryDirectory(prefix="weir-launch-")
SCRATCH = Path(_scratch.name).resolve()

_FOREIGN = "WEIR_", "SLURM", "PMI", "OMP_", "PBS_", "LSB_", "PE_HOST", "HYDRA_", "PYTHONUNBUFFERED"
for _name in list(os.environ):
    if _name.startswith(_FOREIGN) and not _name.startswith("WEIR_PEERS"):
        del os.environ[_name]


def start(*command, env=None, **options):
    defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    options = defaults | {"text": True, "cwd": SCRATCH} | options
    return subprocess.Popen([str(word) for word in command], env=environment, **options)


def finish(process, feed=None):
    with process:
        try:
            out, err = process.communicate(feed, timeout=PATIENCE)
        finally:
            process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run(*command, feed=None, **options):
    if feed is not None:
        options["stdin"] = subprocess.PIPE
    return finish(start(*command, **options), feed)


def mpiexec(*arguments, **options):
    return run(MPIEXEC, *arguments, **options)


def must(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result
    return result.stdout


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@functools.cache
def sample_rank():
    must(BIN / "mpicc", HERE / "sample_rank.c", "-o", SCRATCH / "sample_rank")
    return SCRATCH / "sample_rank"


def greetings(size):
    return [f"Weir {rank}/{size} program 0" for rank in range(size)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Case(unittest.TestCase):
    def assert_prints(self, result, lines):
        """The command succeeded quietly, with these lines in any order."""
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertCountEqual(result.stdout.splitlines(), lines)

    def assert_fails(self, result, status, message):
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(result.stderr.count(message), 1, result.stderr)

    def assert_gone(self, pids):
        deadline = time.monotonic() + PATIENCE
        while any(map(is_running, pids)) and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(list(filter(is_running, pids)), [])
