#!/bin/bash
# The fabric link under Hydra, and the choice of provider.
# shellcheck source=support.sh
source "$(dirname "$0")/support.sh"
enter_hosts --delay 0

behaviour "the link keeps its promises"
succeeds launch hydra 4 "$programs/link_cases"
says "rank 3 ignores"

behaviour "a rank survives random packets from its peer"
succeeds launch hydra 2 "$programs/bad_packets" 1
says "rank 0 dropped a malformed packet from rank 1"

behaviour "the library can stop and start again"
succeeds launch hydra 4 "$programs/../runtime/restart"

behaviour "sessions come before and after the world"
take_steps hydra 4 open talk:12 close init finalize open talk close

behaviour "it follows the rules of providers for network hardware"
REAL_LIBFABRIC=$(pkg-config --variable=libdir libfabric)/libfabric.so.1
export REAL_LIBFABRIC
succeeds launch hydra 16 env LD_LIBRARY_PATH="$programs/strict" "$programs/link_cases"
succeeds launch hydra 4 env LD_LIBRARY_PATH="$programs/strict" "$scenarios" sizes

behaviour "the user may choose the provider and the interface"
WEIR_FABRIC_PROVIDER='tcp;ofi_rxm' WEIR_FABRIC_INTERFACE=wire \
    succeeds launch hydra 4 "$programs/link_cases"

behaviour "a wrong choice lists the right ones"
WEIR_FABRIC_INTERFACE=ib7 fails launch hydra 2 "$scenarios" sizes
says '"ib7" \(WEIR_FABRIC_INTERFACE\); it offers .* on wire'

behaviour "libfabric leaves the program's signals alone"
succeeds launch hydra 2 "$scenarios" signals

behaviour "a job on one host does not load libfabric"
succeeds mpiexec.hydra -hosts n2 -n 2 env LD_DEBUG=files "$scenarios" sizes
says libmpi
! grep -q libfabric "$output" || fail "it did"

behaviour "a collective's data crosses the network once"
succeeds launch hydra 6 "$scenarios" collectives

behaviour "an all-to-all's blocks find their way through the hosts' leaders"
succeeds launch hydra 7 "$scenarios" alltoall

behaviour "mpiexec hands a job over to Hydra"
succeeds "$build/bin/mpiexec" -hosts n1:2,n2:2 -n 4 "$scenarios" sizes

behaviour "a send's buffer is free when the send ends, however small the kernel's are"
succeeds launch hydra 2 "$scenarios" reused_buffer
usual=$(sysctl -n net.ipv4.tcp_wmem)
sysctl -qw net.ipv4.tcp_wmem='4096 8192 8192'
succeeds launch hydra 2 "$scenarios" reused_buffer

behaviour "a cancelled send ends without its receiver"
on-host n2 "sysctl -qw net.ipv4.tcp_rmem='4096 65536 65536'"
succeeds launch hydra 2 "$scenarios" cancel_beside_absent_receiver "$output.told"
on-host n2 "sysctl -qw net.ipv4.tcp_rmem='$(sysctl -n net.ipv4.tcp_rmem)'"
sysctl -qw net.ipv4.tcp_wmem="$usual"

behaviour "a flood stays within the budget"
succeeds launch hydra 4 "$scenarios" flood

behaviour "a program that relies on buffering finishes"
succeeds launch hydra 4 "$scenarios" relief

behaviour "a long wait makes no connection to bystanders"
succeeds launch hydra 12 "$scenarios" slow_peer

behaviour "a deadlock across hosts is reported"
fails launch hydra 4 "$scenarios" deadlock
says deadlock 'MPI_Recv' 'scenarios\.c:[0-9]+'
