#!/bin/bash
# The threads that the library has only in a job that spans hosts. The sanitizers run this too.
# shellcheck source=support.sh
source "$(dirname "$0")/support.sh"
enter_hosts --delay 0
TIME_LIMIT=$((60 * ${WEIR_TEST_PATIENCE:-1}))

# libfabric 1.17 leaks a few hundred bytes for its endpoint and for each connection.
echo leak:libfabric.so >/run/two-hosts/leaks
export LSAN_OPTIONS=suppressions=/run/two-hosts/leaks

behaviour "transfers, collectives and windows advance while a rank computes"
succeeds launch hydra 2 "$scenarios" overlap /run/two-hosts/told

behaviour "also if a session began the start"
SESSION_FIRST=1 succeeds launch hydra 2 "$scenarios" overlap /run/two-hosts/told

behaviour "and a flood then uses no disk"
succeeds launch hydra 2 "$scenarios" flood_while_computing
! grep -q spill "$output" || fail "it did"

behaviour "a session meets the job beside the program's calls"
succeeds launch hydra 2 "$build/tests/mpi/comm/sessions"

behaviour "sockets carry messages between jobs"
WEIR_TEST_HOSTS=2 succeeds launch hydra 2 "$build/tests/mpi/process/spawn" \
    parents_and_children_can_spawn_together
