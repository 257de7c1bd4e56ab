#!/bin/bash
# --check between hosts: sites, notices, claims and holds all cross the network.
set -u
programs=$1/tests/check/mpi
two_hosts=$(dirname "$0")/../network/two-hosts
"$two_hosts" true || exit

# usage: expect PATTERN RANKS PROGRAM SCENARIO    An empty pattern is for a silent success.
expect() {
    local output status
    output=$(timeout 60 "$two_hosts" launch hydra "$2" env WEIR_CHECK=on "$programs/$3" "$4" 2>&1)
    status=$?
    ((status != 77)) || { echo "$output" && exit 77; }
    if [[ -z $1 ]]; then
        [[ $status == 0 && -z $output ]] && return
    else
        [[ $status != 0 && $status != 124 && $output =~ $1 ]] && return
    fi
    echo "$4 gave status $status, and not '$1': $output"
    exit 1
}

expect 'type-mismatch.*MPI_Ssend.*messages.c:.*MPI_Recv.*messages.c:' 2 messages wrong_order_of_members
expect 'hidden-deadlock.*messages.c:' 4 messages both_send_first
expect 'unreceived-message' 2 messages never_received
expect 'collective-order' 3 collectives order
expect '' 2 messages cancelled_send
expect '' 2 messages proper_ready_send
expect '' 2 messages completed_out_of_order
