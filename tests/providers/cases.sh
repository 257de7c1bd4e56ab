#!/bin/bash
# The cases that every provider must pass, for scripts whose first argument is the build folder.
# They need `launch hydra` to reach two hosts, and $output to name a scratch file.
# shellcheck source=../network/support.sh
source "$(dirname "${BASH_SOURCE[0]}")/../network/support.sh"

link_cases=(link sizes reused_memory flood relief deadlock overlap selftest)
# A program of tests/mpi is named as in mpi/p2p/modes. Those written for one rank use no link.
common_cases=("${link_cases[@]}")
mapfile -t -O ${#common_cases[@]} common_cases < <(
    cd "$(dirname "${BASH_SOURCE[0]}")/.." && grep -LP 'ranks: 1(?! \d|\d)' mpi/*/*.c | sed 's/\.c$//'
)

# Names the provider, so that a failure cannot hide behind the fallback to another.
# usage: common_case PROVIDER NAME
common_case() {
    export WEIR_FABRIC_PROVIDER=$1
    case $2 in
    link) succeeds launch hydra 2 "$programs/link_cases" ;;
    sizes | reused_memory | flood | relief) succeeds launch hydra 4 "$scenarios" "$2" ;;
    deadlock)
        fails launch hydra 4 "$scenarios" deadlock
        says deadlock MPI_Recv 'scenarios\.c:[0-9]+'
        ;;
    overlap) succeeds launch hydra 2 "$scenarios" overlap "$output.told" ;;
    selftest)
        succeeds launch hydra 2 "$build/bin/weir" selftest
        says "over $1" 'All data arrived intact'
        ;;
    *) mpi-tests "$build" hydra "${2#mpi/}" >"$output" 2>&1 || fail "$2" ;;
    esac
}

# usage: choose_cases PATTERN NAME...    Sets `chosen` to the names that match.
choose_cases() {
    mapfile -t chosen < <(printf '%s\n' "${@:2}" | grep -E -- "$1")
    ((${#chosen[@]})) || { echo "No case matches '$1'. They have names like $2 and ${*: -1}." && exit 2; }
}

# usage: run_cases FUNCTION NAME...    Calls it with each name, and goes on after a failure.
run_cases() {
    local name status started failed=()
    for name in "${@:2}"; do
        started=$SECONDS
        # Inside a condition, bash would ignore -e throughout the case.
        set +e
        (set -e && "$1" "$name")
        status=$?
        set -e
        ((status == 0)) || failed+=("$name")
        echo "$( ((status)) && echo FAILED || echo passed): $name, in $((SECONDS - started)) s"
    done
    echo "$(($# - 1 - ${#failed[@]})) of $(($# - 1)) cases passed${failed:+, but not: ${failed[*]}}"
    ((${#failed[@]} == 0))
}
