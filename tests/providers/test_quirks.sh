#!/bin/bash
# Cases that one provider alone has failed. `make providers` runs every case over each.
cases=(
    'debian/sockets/link'      # a send completes only once the peer has polled
    'debian/net;ofi_rxm/link'  # its descriptor is always readable
    'debian/tcp;ofi_rxm/flood' # long frames that come early cost it memory
)
psm3=${WEIR_PEERS:-$HOME/.cache/weir/peers}/impi_rt/lib/libpsm3-fi.so
if [[ -e $psm3 ]]; then
    cases+=('intel/psm3/mpi/rma/memory') # its hooks break mremap(), which a forked child needs
else
    echo "skipped: psm3, since $psm3 is missing"
fi
command -v mpiexec.hydra >/dev/null || { echo "skipped: Hydra is missing" && exit 77; }
IFS='|'
exec "$(dirname "$0")/run" "$1" "^(${cases[*]})\$"
