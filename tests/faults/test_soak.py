"""usage: test_soak.py BUILD [SECONDS [CORES]]

Mixed traffic for that long must arrive intact, and leave each rank's memory flat. With CORES, such
as 0.2, the ranks are stopped now and then so that they use no more than that.
"""

import os
import signal
import sys
import time
from pathlib import Path

from jobs import Job

SECONDS = float(sys.argv[1]) if len(sys.argv) > 1 else 3
CORES = float(sys.argv[2]) if len(sys.argv) > 2 else None
RANKS = 5  # the fewest that hand their rings back
SAMPLES = 40
KIB = 1024

# Pools grow to suit the busiest round so far. Shared memory becomes resident as it is first used,
# which takes longer than a short run lasts.
SLACKS = {
    "heap bytes": (64 if SECONDS >= 300 else 512) * KIB,
    "resident bytes": (1 if SECONDS >= 300 else 16) * KIB * KIB,
    "open files": 0,
}


def processor_seconds(pids: list[int]) -> float:
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e9


def run_until(moment: float, pids: list[int]) -> None:
    while (left := moment - time.monotonic()) > 0:
        time.sleep(min(left, 0.5))
        ahead = processor_seconds(pids) / CORES - (time.monotonic() - start) if CORES else 0
        if ahead > 0:
            for pid in pids:
                os.kill(pid, signal.SIGSTOP)
            time.sleep(ahead)
            for pid in pids:
                os.kill(pid, signal.SIGCONT)


def sample(job: Job) -> list[list[int]]:
    job.process.send_signal(signal.SIGUSR2)
    return job.read_from_each_rank("memory")


# glibc counts what its caches hold as in use.
job = Job("mixed", ranks=RANKS, inside=("env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"))
try:
    pids = job.await_pids()
    for _ in range(SAMPLES):  # each takes a round at least, however slow the machine is
        sample(job)
    start = time.monotonic()
    samples = []
    for number in range(1, SAMPLES + 1):
        run_until(start + SECONDS * number / SAMPLES, pids)
        samples.append(sample(job))
    used = processor_seconds(pids)
    result = job.end_well()
finally:
    job.process.kill()

totals = [line.split()[1:] for line in result.stdout.splitlines()]
messages, size = (sum(int(total[column]) for total in totals) for column in (0, 1))
print(f"{messages} messages, {size / 1e9:.1f} GB, in {SECONDS:g} s; {used:.0f} s of CPU")
flat = True
for column, (name, slack) in enumerate(SLACKS.items(), 1):
    for rank in range(RANKS):
        values = [each[rank][column] for each in samples]
        peaks = [max(values[at : at + SAMPLES // 4]) for at in range(0, SAMPLES, SAMPLES // 4)]
        grew = peaks[3] > max(peaks[:2]) + slack
        print(f"rank {rank}, most {name} in each quarter: {peaks}{' GREW' if grew else ''}")
        flat &= not grew
sys.exit(not flat)
