#!/bin/bash
# usage: test_spin.sh BUILD [all]
# Spin finds no fault in the models, and finds the one that is planted in each broken variant.
source "$(dirname "$0")/../abi/common.sh"
command -v spin >/dev/null || skip "spin is not installed"
cp "$root"/tests/models/*.pml .

# usage: check MODEL VERDICT DEFINITION...
check() {
    spin "${@:3}" -a "$1.pml" >spin.log || { cat spin.log && exit 1; }
    gcc -w "$optimisation" -DSAFETY -DNOREDUCE -o pan pan.c
    expect "$2" ./pan -n -w22 -m100000
    if grep -E 'too small|out of memory' output; then exit 1; fi
    echo "$1 ${*:3}: $2; $(grep -oE '[0-9.e+]+ states, stored' output)"
}

optimisation=-O0
check ring 'errors: 0' -DWRITERS=1 -DPACKETS_EACH=4
check ring 'assertion violated .*at depth' -DWRITERS=1 -DPACKETS_EACH=4 -DBROKEN_RELAXED_STAMP
check doorbell 'errors: 0' -DROOM
check doorbell 'invalid end state .at depth' -DBROKEN_NO_TIME_OUT
check lock 'errors: 0'
check lock 'assertion violated .*at depth' -DBROKEN_NO_MEMBARRIER
[[ ${2-} == all ]] || exit 0

check doorbell 'assertion violated .*at depth' -DBROKEN_NO_LAST_LOOK
check doorbell 'assertion violated .*at depth' -DBROKEN_UNCOUNTED_RINGS
check doorbell 'assertion violated .*at depth' -DROOM -DBROKEN_ASK_BEFORE_ARMING
check ring 'assertion violated .*at depth' -DWRITERS=1 -DPACKETS_EACH=4 -DBROKEN_NO_DATA_CHECK
check ring 'invalid end state .at depth' -DWRITERS=2 -DPACKETS_EACH=2 -DBROKEN_NO_SWAP
check lock 'assertion violated .*at depth' -DBROKEN_NO_SECOND_LOOK
check lock 'assertion violated .*at depth' -DBROKEN_RELAXED_RELEASE
check lock 'assertion violated .*at depth' -DBROKEN_BIAS_NOT_RESTORED
check lock '(assertion violated|invalid end state) .*at depth' -DBROKEN_SHARED_DEPTH
optimisation=-O1
check doorbell 'errors: 0'
check ring 'errors: 0' -DWRITERS=1 -DPACKETS_EACH=10
check ring 'errors: 0' -DWRITERS=2 -DPACKETS_EACH=2
