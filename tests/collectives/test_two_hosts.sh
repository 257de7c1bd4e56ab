#!/bin/bash
# The algorithms that work host by host, with ranks placed in blocks and in turn.
set -u
programs=$1/tests/mpi/coll
on_two_hosts=(timeout 120 "$(dirname "$0")/../network/two-hosts" launch hydra)

for program in movement reduction; do
    "${on_two_hosts[@]}" 3 "$programs/$program" || exit
    SHUFFLED=1 "${on_two_hosts[@]}" 5 "$programs/$program" || exit
done
"${on_two_hosts[@]}" 6 "$programs/between_groups"
