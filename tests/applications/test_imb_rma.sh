#!/bin/bash
# Intel's one-sided benchmarks run to their end. They do not check the data that they move.
source "$(dirname "$0")/common.sh"
program=$peers/impi_rt/bin/IMB-RMA
[[ -x $program ]] || skip "Intel's benchmarks are not in $peers/impi_rt"

expect_everywhere "All processes entering MPI_Finalize" "$program" -iter 2 -msglog 14:15
