#!/bin/bash
# usage: run.sh MPIEXEC SOURCE PROGRAM [EMULATOR...]
# Runs an MPI test as the first comment of its source asks:
#     ranks: 1 2 5    once with each count, and with the last again under a tiny budget
#     env: A=B C=D    variables for every run
#     variant: A=B    one more run with the last count and these variables; may be repeated
#     spawns: yes     it starts programs itself, and so is skipped under an emulator
#     timeout: 120    seconds for each run, in place of 60; WEIR_TEST_PATIENCE multiplies either
set -u
mpiexec=$1
source=$2
program=$3
emulator=("${@:4}")

directive() {
    sed -n -e '1,/\*\//!d' -e 's|\*/.*||' -e "s|.*\\b$1: *||p" "$source"
}

read -ra rank_counts <<<"$(directive ranks | grep -o '^[0-9 ]*')"
read -ra variables <<<"$(directive env | tr '\n' ' ')"
seconds=$(directive timeout | grep -o '^[0-9]*')
if ((${#rank_counts[@]} == 0)); then
    echo "$source has no 'ranks:' line in its first comment"
    exit 1
fi

if [[ $(directive spawns) ]] && ((${#emulator[@]} > 0)); then
    echo "an emulated program cannot start another"
    exit 77
fi

limit=$((${seconds:-60} * ${WEIR_TEST_PATIENCE:-1}))

run() {
    local command=(env "${variables[@]}" "${@:2}")
    command+=("${emulator[@]}" "$mpiexec" -n "$1" "${emulator[@]}" "$program")
    echo "${command[*]}"
    timeout --kill-after=5 "$limit" "${command[@]}" </dev/null || exit
}

for ranks in "${rank_counts[@]}"; do
    run "$ranks"
done
while read -ra variant; do
    run "${rank_counts[-1]}" "${variant[@]}"
done < <(echo WEIR_BUDGET=64k && directive variant)
