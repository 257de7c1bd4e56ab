#!/bin/bash
# The fabric's RMA, which TCP can emulate. tests/verbs shows that an adapter serves it alone.
# shellcheck source=support.sh
source "$(dirname "$0")/support.sh"
enter_hosts --delay 0

behaviour "large messages and windows go by remote writes and reads"
export WEIR_FABRIC_RMA=on
succeeds launch hydra 2 "$programs/link_cases"
succeeds launch hydra 4 "$scenarios" sizes
succeeds launch hydra 2 "$scenarios" overlap "$output.told"
succeeds mpi-tests "$build" hydra rma/copies rma/atomics

behaviour "a pair of which one has no RMA does without"
succeeds launch hydra 1 "$build/bin/weir" selftest : \
    -n 1 env WEIR_FABRIC_RMA=off "$build/bin/weir" selftest
says 'All data arrived intact'
