"""Jobs of the traffic program, each in a folder of its own, and checks that they leave nothing."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(sys.argv.pop(1)).resolve()
MPIEXEC = BUILD / "bin/mpiexec"
PROGRAMS = BUILD / "tests/faults"
PATIENCE = 60
ENDLESS = 10**15


def processes_in(folder: Path) -> list[int]:
    """The living processes whose working folder this is."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(entry / "cwd") == str(folder):
                found.append(int(entry.name))
        except OSError:
            pass
    return found


class Job:
    """`outside` goes before mpiexec on the command line, and `inside` before the program."""

    def __init__(
        self,
        kind: str,
        *,
        seed: int = 1,
        rounds: int = ENDLESS,
        ranks: int = 3,
        outside: tuple[object, ...] = (),
        inside: tuple[object, ...] = (),
    ) -> None:
        self.ranks = ranks
        self.scratch = tempfile.TemporaryDirectory(prefix="weir-faults-")
        self.folder = Path(self.scratch.name).resolve()
        words = (*outside, MPIEXEC, "--budget", "1m", "-n", ranks, *inside)
        self.command = [str(word) for word in (*words, PROGRAMS / "traffic", kind, seed, rounds)]
        self.process = subprocess.Popen(
            self.command,
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(self.folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
        )

    def read_from_each_rank(self, word: str) -> list[list[int]]:
        """The numbers on each rank's next line, in the order of the ranks."""
        assert self.process.stdout
        lines = [self.process.stdout.readline().decode().split() for _ in range(self.ranks)]
        assert all(line[:1] == [word] for line in lines), (lines, self.finish())
        return sorted([int(number) for number in line[1:]] for line in lines)

    def await_pids(self) -> list[int]:
        return [pid for _, pid in self.read_from_each_rank("ready")]

    def finish(self) -> subprocess.CompletedProcess[str]:
        """Waits for the end, and checks that no process and no file of Weir's is left."""
        with self.scratch, self.process:
            try:
                out, err = self.process.communicate(timeout=PATIENCE)
            finally:
                self.process.kill()
            deadline = time.monotonic() + PATIENCE
            while strays := processes_in(self.folder):
                assert time.monotonic() < deadline, f"{self.command} left processes {strays}"
                time.sleep(0.01)
            files = set(os.listdir(self.folder)) - {"traffic.data"}
            assert not files, f"{self.command} left {files}"
        status = self.process.returncode
        return subprocess.CompletedProcess(self.command, status, out.decode(), err.decode())

    def end_well(self) -> subprocess.CompletedProcess[str]:
        self.process.send_signal(signal.SIGUSR1)
        return self.succeed()

    def succeed(self) -> subprocess.CompletedProcess[str]:
        result = self.finish()
        assert result.returncode == 0 and result.stdout.count("checked") == self.ranks, result
        return result
