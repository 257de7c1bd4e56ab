#!/bin/bash
# NWChem, whose global arrays are windows, finds the energy of water that it finds on MPICH 5.
source "$(dirname "$0")/common.sh"
command -v nwchem.mpich >/dev/null || skip "nwchem-mpich is not installed"

expect_everywhere 'Total SCF energy = +-76\.01050499' nwchem.mpich "$inputs/water.nw"
