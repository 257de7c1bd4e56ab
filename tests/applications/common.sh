#!/bin/bash
# Sourced by the tests of applications that were built for MPICH. Each is skipped unless its
# application is installed; docs/conformance.md gives the commands.
# shellcheck disable=SC2034
source "$(dirname "${BASH_SOURCE[0]}")/../abi/common.sh"
inputs=$root/tests/applications
peers=$(dirname "$mpich5")
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

# usage: expect_everywhere PATTERN PROGRAM...    Two ranks on one host, then one on each of two.
expect_everywhere() {
    local two_hosts=$root/tests/network/two-hosts
    expect "$1" "$build/bin/mpiexec" -n 2 "${@:2}"
    command -v mpiexec.hydra >/dev/null || skip "passed on one host; two need MPICH's Hydra"
    "$two_hosts" true || exit
    expect "$1" "$two_hosts" launch hydra 2 "$build/bin/weir" exec "${@:2}"
}
