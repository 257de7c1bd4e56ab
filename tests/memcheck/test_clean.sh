#!/bin/bash
# A correct program is clean under Valgrind and AddressSanitizer, and a faulty one is not.
source "$(dirname "$0")/../abi/common.sh"
export WEIR_BUDGET=1MiB # so that the flood spills
valgrind=(valgrind --quiet --error-exitcode=9 --leak-check=full)
for program in plain:-g sanitized:-fsanitize=address; do
    "$build/bin/mpicc" -g "${program#*:}" -I"$root/tests" -o "${program%:*}" \
        "$root/tests/memcheck/clean.c"
done

# usage: expect_fault PATTERN COMMAND...
expect_fault() {
    FAULTY=1 expect "$1" bash -c '! "$@"' - "${@:2}"
}

expect '^passed' "$build/bin/mpiexec" -n 2 "${valgrind[@]}" ./plain
if grep '^==' output; then exit 1; fi
expect '^passed' "$build/bin/mpiexec" -n 2 ./sanitized
expect_fault 'Invalid write' "$build/bin/mpiexec" -n 2 "${valgrind[@]}" ./plain
expect_fault 'heap-buffer-overflow' "$build/bin/mpiexec" -n 2 ./sanitized

export APART=1
apart=("$root/tests/network/two-hosts" launch hydra 2)
"$root/tests/network/two-hosts" true
expect '^passed' "${apart[@]}" "${valgrind[@]}" --leak-check=no ./plain
echo leak:libfabric.so >suppressions
LSAN_OPTIONS=suppressions=$PWD/suppressions expect '^passed' "${apart[@]}" ./sanitized
