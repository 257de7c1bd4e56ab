#!/bin/bash
# Jobs that spawn and meet across hosts.
# shellcheck source=support.sh
source "$(dirname "$0")/support.sh"
enter_hosts --slurm
rank=$programs/spawn_rank

for launcher in hydra pmi2 pmix; do
    behaviour "a job on two hosts spawns on both under $launcher"
    succeeds launch $launcher 2 "$rank" spawn talk say leave -- talk leave
    says '^child . on n1' '^child . on n2'
done

behaviour "a program that was started alone spawns on another host, and a deadlock ends both"
fails "$rank" on=n2 spawn say wait -- wait
says '^child 1 on n2' 'deadlock: none of the 3 ranks' 'of child job .* MPI_Recv'

behaviour "jobs on two hosts meet at a port, and notice when the other is killed"
port=/run/two-hosts/port
on-host n2 "$rank" port=$port talk flood wait crash &
comes_true test -L $port
fails "$build/bin/mpiexec" -n 2 "$rank" from=$port talk drain:0 say:0 send:0 sleep
says '^client 0 on n1' 'lost its connection to rank 0 of job'

behaviour "every kind of call works between jobs that span hosts"
WEIR_TEST_HOSTS=2 succeeds launch hydra 2 "$build/tests/mpi/process/spawn" \
    unsafe_exchanges_of_every_size_finish ranks_that_took_no_part_are_introduced \
    parents_and_children_can_spawn_together
