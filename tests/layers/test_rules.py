"""Each rule of scripts/check-layers fails on a small tree that breaks it, and on no other."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check-layers"


class Rules(unittest.TestCase):
    def expect(self, files: dict[str, str], *faults: str) -> None:
        with tempfile.TemporaryDirectory() as src:
            for name, text in files.items():
                Path(src, name).parent.mkdir(parents=True, exist_ok=True)
                Path(src, name).write_text(text)
            run = subprocess.run(
                [SCRIPT, src], capture_output=True, text=True, timeout=60, check=False
            )
        self.assertEqual((run.stdout.splitlines(), run.stderr), (list(faults), ""))
        self.assertEqual(run.returncode, 1 if faults else 0)

    def test_includes_that_are_allowed(self) -> None:
        for file, target in [
            ("os/a.c", "base/b.h"),
            ("os/a.c", "os/a.h"),
            ("link/route.h", "link/shm/ring.h"),
            ("link/ofi/a.c", "link/link.h"),
            ("msg/flow/a.c", "msg/query/b.h"),
            ("msg/a.c", "msg/protocol/b.h"),
            ("coll/a.c", "msg/msg.h"),
            ("runtime/a.c", "msg/b.h"),
            ("fortran/a.c", "api/abi/mpich/mpi.h"),
        ]:
            with self.subTest(file=file, target=target):
                self.expect({file: f'#include "{target}"', target: ""})

    def test_includes_that_are_not(self) -> None:
        for file, target, why in [
            ("base/a.c", "os/b.h", "os/ is above base/"),
            ("msg/core/a.c", "msg/msg.h", "msg/ is above msg/core/"),
            ("msg/engine/a.c", "msg/protocol/b.h", "msg/protocol/ is above msg/engine/"),
            ("api/call/a.c", "api/args/b.h", "api/args/ is above api/call/"),
            ("msg/match/a.c", "msg/query/b.h", "msg/query/ is beside msg/match/"),
            ("msg/detect/a.c", "msg/flow/b.h", "msg/flow/ is beside msg/detect/"),
            ("msg/flow/a.c", "msg/match/b.h", "msg/flow/ is kept apart from msg/match/"),
            ("msg/detect/a.c", "msg/match/b.h", "msg/detect/ is kept apart from msg/match/"),
            ("link/shm/a.c", "link/ofi/b.h", "link/shm/ is kept apart from link/ofi/"),
            ("link/ofi/a.c", "link/shm/b.h", "link/ofi/ is kept apart from link/shm/"),
            ("coll/a.c", "msg/b.h", "code outside msg/ sees only msg/msg.h"),
            ("runtime/a.c", "msg/core/b.h", "runtime/ sees only the files directly in msg/"),
        ]:
            with self.subTest(file=file, target=target):
                fault = f"{file}:1: includes {target}, but {why}"
                self.expect({file: f'#include "{target}"', target: ""}, fault)

    def test_other_spellings_of_an_include(self) -> None:
        self.expect(
            {
                "base/a.c": '/*\n#include "os/b.h" */\n# include "../os/b.h"\n#include <os/b.h>',
                "os/b.h": "",
            },
            "base/a.c:3: includes ../os/b.h, but os/ is above base/",
            "base/a.c:4: includes os/b.h, but os/ is above base/",
        )

    def test_a_folder_that_the_table_lacks(self) -> None:
        self.expect(
            {"new/a.c": ""}, "new/a.c:1: is in no layer; add its folder to LAYERS in check-layers"
        )

    def test_mpi_h_below_the_entry_points(self) -> None:
        self.expect(
            {"api/p2p/a.c": "#include <mpi.h>", "tools/a.c": "#include <mpi.h>"},
            "tools/a.c:1: includes mpi.h, but only api/, fortran/, tools/selftest/ may",
        )

    def test_a_circle_through_sources_and_headers(self) -> None:
        self.expect(
            {
                "os/a.c": '#include "os/b.h"',
                "os/a.h": "",
                "os/b.h": '#include "os/c.h"',
                "os/c.c": '#include "os/a.h"',
                "os/c.h": "",
                "os/d.c": '#include "os/a.h"',
            },
            "os/a.c:1: includes os/b.h, which closes a circle: os/a -> os/b -> os/c -> os/a",
            "os/b.h:1: includes os/c.h, which closes a circle: os/b -> os/c -> os/a -> os/b",
            "os/c.c:1: includes os/a.h, which closes a circle: os/c -> os/a -> os/b -> os/c",
        )

    def test_a_tag_that_is_defined_twice(self) -> None:
        self.expect(
            {
                "base/a.c": "struct slot {};",
                "job/a.c": 'struct slot; /* struct slot { */ char *text = "struct slot {";',
                "os/a.h": "\nstatic struct __attribute__((packed)) slot\n{} slots[2];",
            },
            "os/a.h:2: struct slot is also defined at base/a.c:1",
        )

    def test_only_different_abis_share_a_tag(self) -> None:
        tag = "struct status {};"
        headers = {"api/abi/mpich/mpi.h": tag, "api/abi/standard/mpi.h": tag}
        self.expect(headers)
        for file in ("api/abi/mpich/other.h", "base/a.h"):
            fault = f"{file}:1: struct status is also defined at api/abi/mpich/mpi.h:1"
            self.expect(headers | {file: tag}, fault)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
