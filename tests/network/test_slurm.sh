#!/bin/bash
# Jobs under Slurm, over a link with 5 ms of delay.
# shellcheck source=support.sh
source "$(dirname "$0")/support.sh"
enter_hosts --slurm --delay 5

for interface in pmi2 pmix; do
    behaviour "messages of every size arrive under $interface"
    succeeds launch $interface 4 "$scenarios" sizes

    behaviour "a session follows MPI_Finalize under $interface"
    take_steps $interface 2 init finalize open talk close
done

behaviour "mpiexec works within a step that holds the whole allocation"
# shellcheck disable=SC2016 # for the step's shell
succeeds salloc -Q -N 2 -n 16 srun sh -c '[ "$SLURM_PROCID" != 0 ] || exec "$@"' sh \
    "$build/bin/mpiexec" -n 2 --map-by node hostname
says '^n1$' '^n2$'

behaviour "PMIx tells how ranks were dealt out, with Slurm's map or without"
# For so many ranks on a host, that map has over 1,024 characters.
succeeds srun -QO --mpi=pmix -N 2 -n 260 --distribution=cyclic "$programs/census_row"
says '^0 2 4 .* 258 1 3 5 .* 259$'
succeeds mpiexec.openmpi --allow-run-as-root --mca plm_rsh_agent on-host --host n1:3,n2:3 \
    --map-by node --bind-to none "$programs/census_row"
says '^0 2 4 1 3 5$'

behaviour "PMIx leaves the program's signals alone"
succeeds launch pmix 2 "$scenarios" signals

behaviour "a flood stays within the budget"
succeeds launch pmix 4 "$scenarios" flood

behaviour "a deadlock across hosts is reported, and opens the job's report"
report=/run/two-hosts/report.json
WEIR_REPORT=$report fails launch pmix 4 "$scenarios" deadlock
says deadlock 'MPI_Recv'
first_finding="import json; print(json.load(open('$report'))['findings'][0]['summary'])"
comes_true python3 -c "$first_finding" >"$output" 2>&1 || fail "there is no report"
says '^deadlock: none of the 4 ranks .* MPI_Recv.* scenarios\.c:[0-9]+ in deadlock'

behaviour "weir ps on one host shows the ranks of both"
stop_file=/run/two-hosts/stop
: >"$output"
timeout 60 launch pmi2 4 "$scenarios" chatter $stop_file >"$output" 2>&1 &
for rank in 0 1 2 3; do
    comes_to_say "rank $rank is ready"
done
succeeds "$build/bin/weir" ps "$(sed -n 's/rank 3 is ready as process //p' "$output")"
says 'on 2 hosts, over net \(wire\)' '^ +0 n1 .* in chatter' '^ +3 n2 .* in chatter'
touch $stop_file
wait $! || fail "the job ended with status $?"

behaviour "a killed rank ends the job, though the others are outside MPI and srun would wait"
WEIR_PEER_TIMEOUT=2s fails launch pmi2 4 "$scenarios" killed
says "rank 3 on n2 is lost"
