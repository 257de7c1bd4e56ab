#!/bin/bash
# Ranks that disagree on a collective get a deadlock report, by messages and in shared memory.
set -u
build=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$build/bin/mpicc" -g -o "$scratch/disagree" "$(dirname "$0")/disagree.c" || exit

# reported RANKS SCENE USE PATTERN
reported() {
    local report
    report=$(timeout 60 "$build/bin/mpiexec" -n "$1" "$scratch/disagree" "$2" "$3" 2>&1)
    # shellcheck disable=SC2053 # it is a pattern
    if [[ $? == @(0|124) || $report != *deadlock*$4* ]]; then
        printf '%s ranks, %s, %s: no "%s" in:\n%s\n' "$@" "$report" | tee -a "$scratch/failures"
    fi
}

for use in fresh busy; do
    reported 2 kind $use 'MPI_Barrier*MPI_Allreduce' &
    reported 5 kind $use 'MPI_Barrier' &
    reported 3 root $use 'MPI_Bcast(root 1)' &
    reported 2 op $use 'operation of a reduction*MPI_INT, MPI_SUM*MPI_INT, MPI_MAX' &
    reported 3 type $use 'operation of a reduction*MPI_INT, MPI_SUM*MPI_FLOAT, MPI_SUM' &
    reported 2 sign $use 'operation of a reduction*MPI_INT, MPI_MAX*MPI_UNSIGNED, MPI_MAX' &
    timeout 60 "$build/bin/mpiexec" -n 2 "$scratch/disagree" alias $use || touch "$scratch/failures"
    reported 3 absent $use 'MPI_Wait' &
    WEIR_STRICT=1 reported 3 early $use 'MPI_Bcast' &
    timeout 60 "$build/bin/mpiexec" -n 3 "$scratch/disagree" early $use || touch "$scratch/failures"
done
reported 2 tag fresh 'another tag or group' &
reported 2 partitions fresh 'has not been started' &
wait
[[ ! -e $scratch/failures ]]
