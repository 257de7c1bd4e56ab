"""The MPI libraries to compare on one host: a build of Weir, and the peers that are installed."""

import os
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

    def build(self, source: Path, folder: Path) -> Path:
        program, lib = folder / f"{source.stem}-{self.prefix.name}", self.prefix / "lib"
        flags = [f"-I{self.headers}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lmpi"]
        if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
            subprocess.run(["cc", "-O2", "-g", source, "-o", program, *flags], check=True)
        return program

    def preloaded(self) -> "Contender":
        libraries = (f"{self.prefix}/lib/{name}.so.12" for name in ("libmpi", "libmpifort"))
        return replace(self, flags=(*self.flags, "-genv", "LD_PRELOAD", ":".join(libraries)))

    def run(self, ranks: int, *command: object) -> str:
        launch = ["env", *self.variables, self.prefix / "bin/mpiexec", *self.flags, "-n", ranks]
        words = [str(word) for word in ["timeout", LIMIT_SECONDS, *launch, *command]]
        return subprocess.check_output(words, stdin=subprocess.DEVNULL, text=True)


def weir(build: Path) -> Contender:
    return Contender("Weir", build, build)


def installed_peers() -> list[Contender]:
    """conda-forge's packages, each in a folder of its name. Intel's has no header, and takes MPICH's."""
    openmpi, mpich, intel = PEERS / "openmpi", PEERS / "mpich", PEERS / "impi_rt"
    peers = [
        Contender("Open MPI", openmpi, openmpi, ("--oversubscribe", "--allow-run-as-root")),
        Contender("MPICH", mpich, mpich),
        Contender("Intel MPI", intel, mpich, (), (f"I_MPI_ROOT={intel}", "I_MPI_FABRICS=shm")),
    ]
    return [peer for peer in peers if peer.prefix.exists() and peer.headers.exists()]


def figures(output: str) -> dict[str, float]:
    return {name: float(figure) for name, figure in map(str.split, output.splitlines())}
