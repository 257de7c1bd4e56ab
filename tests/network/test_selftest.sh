#!/bin/bash
# `weir selftest`, on sound hosts and on ones that a stand-in for libfabric spoils.
# shellcheck source=support.sh
source "$(dirname "$0")/support.sh"
enter_hosts --delay 0
selftest=("$build/bin/weir" selftest)
REAL_LIBFABRIC=$(pkg-config --variable=libdir libfabric)/libfabric.so.1
export REAL_LIBFABRIC

behaviour "alone, it says how to start it"
fails "${selftest[@]}"
says 'mpiexec -n 4 weir selftest'

behaviour "on one host"
succeeds "$build/bin/mpiexec" -n 2 "${selftest[@]}"
says '2 ranks on 1 host, over shared memory' '^ok +windows within a host' 'All data arrived intact'

behaviour "on two hosts"
succeeds launch hydra 3 "${selftest[@]}"
says '3 ranks on 2 hosts, over net' '^ +2 n2 +wire +[0-9]' '^ok +collectives in the whole job' \
    '^latency between hosts +[0-9.]+ us' '^bandwidth within a host +[0-9]+ MB/s'

for fault in frame bulk; do
    behaviour "it catches one flipped bit: $fault"
    fails launch hydra 2 env LD_LIBRARY_PATH="$programs/strict" FAULT=$fault "${selftest[@]}"
    says '^rank [01] on n[12] got wrong data: byte' '^WRONG +expected messages between hosts' ^FAILED
done

behaviour "it names a slow host, whose data is still right"
strict=(env LD_LIBRARY_PATH="$programs/strict")
succeeds launch hydra 2 "${strict[@]}" "${selftest[@]}" : -n 1 "${strict[@]}" FAULT=slow \
    unshare --uts sh -c 'hostname n3 && exec "$@"' - "${selftest[@]}"
says '3 ranks on 3 hosts' '^  slow host n3: [0-9]+ MB/s'
