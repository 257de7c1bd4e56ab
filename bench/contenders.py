"""The MPI libraries to compare on one host: a build of Weir, and the peers that are installed."""

import os
import platform
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = Path(os.environ.get("WEIR_PEERS", Path.home() / ".cache/weir/peers"))
LIMIT_SECONDS = 300


@dataclass(frozen=True)
class Contender:
    name: str
    prefix: Path
    headers: Path
    flags: tuple[str, ...] = ()  # of its mpiexec
    variables: tuple[str, ...] = ()
    launcher: str = "mpiexec"

    def build(self, source: Path, folder: Path, *options: str) -> Path:
        program, lib = folder / re.sub(r"\W+", "-", f"{source.stem}-{self.name}"), self.prefix / "lib"
        flags = [f"-I{self.headers}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lmpi"]
        subprocess.run(
            ["cc", "-O2", "-g", "-D_GNU_SOURCE", source, "-o", program, *options, *flags], check=True
        )
        return program

    def preloaded(self) -> "Contender":
        libraries = (f"{self.prefix}/lib/{name}.so.12" for name in ("libmpi", "libmpifort"))
        return replace(self, flags=(*self.flags, "-genv", "LD_PRELOAD", ":".join(libraries)))

    def command(
        self, ranks: int, *command: object, limit_seconds: int = LIMIT_SECONDS
    ) -> list[str]:
        launch = [self.prefix / "bin" / self.launcher, *self.flags, "-n", ranks]
        words = ["timeout", "-k", 3, limit_seconds, "env", *self.variables, *launch, *command]
        return [str(word) for word in words]

    def run(self, ranks: int, *command: object) -> str:
        return subprocess.check_output(
            self.command(ranks, *command), stdin=subprocess.DEVNULL, text=True
        )


def weir(build: Path, name: str = "Weir") -> Contender:
    return Contender(name, build, build)


def installed_peers() -> list[Contender]:
    """conda-forge's packages, each in a folder of its name. Intel's has no header, and takes MPICH's."""
    openmpi, mpich, intel = PEERS / "openmpi", PEERS / "mpich", PEERS / "impi_rt"
    peers = [
        Contender("Open MPI", openmpi, openmpi, ("--oversubscribe", "--allow-run-as-root")),
        Contender("MPICH", mpich, mpich),
        Contender("Intel MPI", intel, mpich, (), (f"I_MPI_ROOT={intel}", "I_MPI_FABRICS=shm")),
    ]
    return [peer for peer in peers if peer.prefix.exists() and peer.headers.exists()]


def processor() -> str:
    """A virtual machine's model name may say little, so the numbers go with it."""
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {key.strip(): value.strip() for key, _, value in lines}
    keys = "cpu family", "model", "cache size", "CPU implementer", "CPU part"
    numbers = ", ".join(f"{key} {facts[key]}" for key in keys if key in facts)
    return f"{facts.get('model name', platform.machine())} ({numbers})"
