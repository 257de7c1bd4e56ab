"""usage: play.py MPIEXEC SOURCE PROGRAM [SCENARIO...]

Runs the scenarios of a source under --check, as scenario.h describes. Named ones show their output.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MPIEXEC, SOURCE, PROGRAM, *CHOSEN = sys.argv[1:]
TEXT = Path(SOURCE).read_text()
SCENARIO = re.compile(r"^SCENARIO\((\w+),\s+(\d+),(.*?)\)\n\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
CHECK_STATUS = 87
SKIP_STATUS = 77


def marked_lines(scenario):
    first = TEXT.count("\n", 0, scenario.start(4)) + 1
    return [at for at, text in enumerate(scenario[4].split("\n"), first) if "/* here */" in text]


def play(scenario):
    words = re.findall(r'"([^"]*)"', scenario[3])
    if "unsanitized" in words and os.environ.get("SANITIZERS"):
        print(f"skipped: {scenario[1]} cannot run under a sanitizer")
        return True
    flags = [word for word in words if word.startswith("--")]
    result = subprocess.run(
        [MPIEXEC, "--check", "--timeout=60", *flags, "-n", scenario[2], PROGRAM, scenario[1]],
        env={name: value for name, value in os.environ.items() if not name.startswith("WEIR_")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    output = result.stdout
    if result.returncode == SKIP_STATUS:
        print(output)
        return True
    wanted = sorted(word for word in words if word.startswith(("error ", "note ")))
    found = sorted(map(" ".join, re.findall(r"weir: (error|note) \[([\w-]+)\]", output)))
    statuses = [int(word.split()[1]) for word in words if word.startswith("status ")]
    statuses = statuses or [CHECK_STATUS if any("error " in word for word in wanted) else 0]
    patterns = [word[1:-1] for word in words if word.startswith("/")]
    patterns += [rf"{Path(SOURCE).name}:{line}\b" for line in marked_lines(scenario)]

    faults = [f"nothing matches {text}" for text in patterns if not re.search(text, output)]
    if found != wanted:
        faults.append(f"the findings are {found}, not {wanted}")
    if result.returncode not in statuses:
        faults.append(f"the status is {result.returncode}, not {statuses}")
    if "clean" in words and output:
        faults.append("it is not silent")
    if faults or CHOSEN:
        print(f"== {scenario[1]}: {'; '.join(faults) or 'as expected'}\n{output}")
    return not faults


def main():
    scenarios = list(SCENARIO.finditer(TEXT))
    assert len(scenarios) == TEXT.count("\nSCENARIO(") > 0
    with ThreadPoolExecutor(4) as pool:  # a deadlock takes time, and no processor
        passed = list(pool.map(play, [one for one in scenarios if one[1] in CHOSEN or not CHOSEN]))
    print(f"{sum(passed)} of {len(passed)} scenarios pass")
    return 0 if all(passed) else 1


sys.exit(main())
