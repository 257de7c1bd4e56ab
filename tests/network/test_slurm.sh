#!/bin/bash
# Jobs under Slurm, over a link with 5 ms of delay.
# shellcheck source=support.sh
source "$(dirname "$0")/support.sh"
enter_hosts --slurm --delay 5

for interface in pmi2 pmix; do
    behaviour "messages of every size arrive under $interface"
    succeeds launch $interface 4 "$scenes" sizes
done

behaviour "a flood stays within the budget"
succeeds launch pmix 4 "$scenes" flood

behaviour "a deadlock across hosts is reported"
fails launch pmix 4 "$scenes" deadlock
says deadlock 'MPI_Recv'

behaviour "a killed rank ends the job, though the others are outside MPI and srun would wait"
WEIR_PEER_TIMEOUT=2s fails launch pmi2 4 "$scenes" killed
says "rank 3 on n2 is lost"
