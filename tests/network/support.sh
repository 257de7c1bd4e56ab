#!/bin/bash
# For the test scripts here, which source it with their own argument: the build folder.
set -eu
build=$(realpath "$1")
programs=$build/tests/network
# shellcheck disable=SC2034 # for the scripts
scenarios=$programs/scenarios

# Runs the rest of the calling script on host n1. Takes the options of two-hosts.
enter_hosts() {
    if [[ ! -d /run/two-hosts ]]; then
        command -v mpiexec.hydra >/dev/null || { echo "skipped: Hydra is missing" && exit 77; }
        exec "$(dirname "$0")/two-hosts" "$@" bash "$0" "$build" </dev/null
    fi
    output=/run/two-hosts/output
}

# Takes a launcher, a number of ranks, and the steps of launch/sessions_rank.c.
take_steps() {
    local rank=/run/two-hosts/sessions_rank
    [[ -x $rank ]] || "$build/bin/mpicc" "$(dirname "$0")/../launch/sessions_rank.c" -o $rank
    succeeds launch "$1" "$2" $rank "${@:3}"
}

fail() {
    cat "$output"
    echo "FAILED: $*"
    exit 1
}

behaviour() {
    echo "[${SECONDS}s] $*"
}

succeeds() {
    timeout "${TIME_LIMIT:-60}" "$@" >"$output" 2>&1 || fail "status $? from: $*"
}

# By itself, not by the time limit.
fails() {
    local status=0
    timeout "${TIME_LIMIT:-60}" "$@" >"$output" 2>&1 || status=$?
    ((status != 0 && status != 124)) || fail "status $status from: $*"
}

says() {
    for pattern; do
        grep -qE "$pattern" "$output" || fail "nothing matches: $pattern"
    done
}

comes_true() {
    for _ in {1..600}; do
        "$@" && return
        sleep 0.05
    done
    return 1
}

comes_to_say() {
    comes_true grep -qE "$1" "$output" || says "$1"
}
