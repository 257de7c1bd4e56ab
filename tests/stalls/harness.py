"""Runs the scenarios of scenarios.c. Each test takes the build folder as its first argument."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(sys.argv.pop(1)).resolve()
MPIEXEC, WEIR = BUILD / "bin/mpiexec", BUILD / "bin/weir"
SCENARIOS = BUILD / "tests/stalls/scenarios"
TWO_HOSTS = HERE.parent / "network/two-hosts"
PEERS = Path(os.environ.get("WEIR_PEERS", "~/.cache/weir/peers")).expanduser()
PATIENCE = 60
DEADLOCK_STATUS = 86

for _name in [name for name in os.environ if name.startswith("WEIR_")]:
    del os.environ[_name]


def line(word, source="scenarios.c"):
    """The place that the source marks with this word, as reports give it."""
    lines = (HERE / source).read_text().splitlines()
    (number,) = [at for at, text in enumerate(lines, 1) if f"at: {word} */" in text]
    return f"{source}:{number} "


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="weir-stalls-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def run_command(self, *command):
        words = [str(word) for word in command]
        return subprocess.run(
            words,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE,
            check=False,
        )

    def play(self, ranks, scenario, *flags):
        return self.run_command(MPIEXEC, "-n", ranks, *flags, SCENARIOS, *scenario.split())

    def on_two_hosts(self, script, *flags):
        """Runs a shell script on the first of two hosts, with $WEIR and $SCENARIOS set."""
        result = self.run_command(
            "env", f"WEIR={WEIR}", f"SCENARIOS={SCENARIOS}", TWO_HOSTS, *flags, "sh", "-c", script
        )
        if result.returncode == 77:
            self.skipTest(result.stdout)
        return result

    def start(self, ranks, scenario, *flags, program=SCENARIOS):
        """Starts a job whose output goes to self.output(), and ends it with the test."""
        with (self.folder / "output").open("w") as output:
            words = [MPIEXEC, "-n", ranks, *flags, program, *scenario.split()]
            job = subprocess.Popen(
                [str(word) for word in words],
                cwd=self.folder,
                stdout=output,
                stderr=output,
                stdin=subprocess.DEVNULL,
            )
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        return job

    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    def release(self, job):
        (self.folder / "go").touch()
        return job.wait(PATIENCE)

    def eventually(self, look, describe=None):
        """Returns the first true result."""
        deadline = time.monotonic() + PATIENCE
        while not (result := look()):
            self.assertLess(time.monotonic(), deadline, (describe or self.output)())
            time.sleep(0.05)
        return result

    def ps_when(self, job, is_ready):
        """`weir ps --json`, once its ranks are as wanted."""

        def look():
            result = self.run_command(WEIR, "ps", "--json", job.pid)
            seen = json.loads(result.stdout) if result.returncode == 0 else None
            return seen if seen and is_ready(seen["ranks"]) else None

        return self.eventually(look)

    def assert_has(self, text, *parts):
        """The parts stand in the text, in this order."""
        self.assertRegex(text, re.compile(".*".join(map(re.escape, parts)), re.DOTALL))
