#!/bin/bash
# A published name is its owner's alone, but whoever is given the port can connect. Both users here
# are made up.
source "$(dirname "$0")/../abi/common.sh"
as_user() { timeout 60 setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"; }
as_user 64001 true 2>/dev/null || skip "only root can act as two other users"

cp -a "$build/lib" .
"$build/bin/mpicc" -o meet "$root/tests/launch/spawn_rank.c"
chmod -R a+rX .
mkdir -m 777 work
cd work
umask 0
export LD_LIBRARY_PATH=$scratch/lib WEIR_NAME_FOLDER=$PWD/names WEIR_FABRIC_INTERFACE=lo
coproc server { as_user 64001 ../meet serve talk; }
pid=$!
read -r _ <&"${server[0]}"

if as_user 64002 ../meet join || as_user 64002 ls names; then
    echo "the stranger found the name"
    exit 1
fi
ln -s "$(cat names/* | tr '\0' '\n' | tail -n 1)" port
as_user 64002 ../meet from=port talk
wait "$pid"
