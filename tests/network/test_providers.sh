#!/bin/bash
# The choice of provider and adapter, and providers other than TCP. tests/verbs has real RDMA.
# shellcheck source=support.sh
source "$(dirname "$0")/support.sh"
enter_hosts --delay 0
REAL_LIBFABRIC=$(pkg-config --variable=libdir libfabric)/libfabric.so.1
export REAL_LIBFABRIC

# usage: with_fault succeeds|fails FAULT COMMAND...    Of four ranks, only the last has the fault.
with_fault() {
    local strict=(env LD_LIBRARY_PATH="$programs/strict")
    "$1" launch hydra 3 "${strict[@]}" "${@:3}" : -n 1 "${strict[@]}" FAULT="$2" "${@:3}"
}

behaviour "ballots are counted along a tree"
succeeds "$build/bin/mpiexec" -n 67 "$programs/ballots"

behaviour "where a provider fails on one rank, all take the next, and one says why"
with_fault succeeds start "$scenarios" sizes
says 'falls back to the provider (tcp|net);ofi_rxm .* rank 3 on n2 cannot use net on wire'
[[ $(grep -c 'falls back' "$output") == 1 ]] || fail "it was not said once"

behaviour "the same where one rank is not offered it"
with_fault succeeds absent "$scenarios" sizes
says 'falls back .* rank 0 on n1 has net, which some other rank lacks'

behaviour "with no provider in common, the job ends"
fails launch hydra 1 env FI_PROVIDER=net "$scenarios" sizes : \
    -n 1 env FI_PROVIDER=tcp "$scenarios" sizes
says 'no provider of libfabric starts on every host'

behaviour "TCP beside an RDMA adapter gets a warning, unless the user chose it"
beside_adapter=(unshare --mount bash -ec 'mount -t tmpfs none /sys/class
    mkdir -p /sys/class/infiniband/mlx5_7 && exec "$@"' - "$scenarios" sizes)
succeeds launch hydra 2 "${beside_adapter[@]}"
says 'warning: .* net \(TCP.* has the RDMA adapter mlx5_7'
WEIR_FABRIC_PROVIDER=net succeeds launch hydra 2 "${beside_adapter[@]}"
! grep -q warning "$output" || fail "it warned"

behaviour "sleepers miss nothing under psm3, whose descriptor does not wake them"
intel=${WEIR_PEERS:-$HOME/.cache/weir/peers}/impi_rt/lib
if [[ -e $intel/libpsm3-fi.so ]]; then
    FI_PROVIDER_PATH=$intel LIBFABRIC=$intel/libfabric.so.1 WEIR_FABRIC_PROVIDER=psm3 \
        succeeds launch hydra 2 "$programs/link_cases"
else
    echo "skipped: psm3, since $intel is missing"
fi

# usage: adapter_is NAME NEAR FAR    The interfaces NEAR and FAR are on the ranks' CPU and another.
adapter_is() {
    local cpu topology=/run/two-hosts/topology.xml report=/run/two-hosts/report.json
    cpu=$(grep -oP 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)
    python3 "$(dirname "$0")/topology.py" "$cpu:$2" "$((cpu + 1)):$3" >$topology
    WEIR_REPORT=$report succeeds launch hydra 2 env HWLOC_XMLFILE=$topology taskset -c "$cpu" \
        "$scenarios" sizes
    succeeds python3 -c "import json
print(*(rank['provider'] + '/' + rank['adapter'] for rank in json.load(open('$report'))['ranks']))"
    says "^net/$1 net/$1\$"
}

behaviour "a rank takes the nearest adapter on the same network, and the report names it"
for i in 1 2; do
    for spare in apart=10.76.0.$i twin=10.77.0.1$i; do
        ip -n n$i link add "${spare%=*}" up type veth peer name "${spare%=*}-end"
        ip -n n$i link set "${spare%=*}-end" up
        ip -n n$i address add "${spare#*=}/24" dev "${spare%=*}" noprefixroute
    done
done
adapter_is twin twin wire
adapter_is wire wire twin
adapter_is wire apart wire
