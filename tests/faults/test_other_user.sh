#!/bin/bash
# Another user of the host can neither read a job nor join it. Both users here are made up.
source "$(dirname "$0")/../abi/common.sh"
as_owner=(setpriv --reuid=64001 --regid=64001 --clear-groups)
as_stranger=(setpriv --reuid=64002 --regid=64002 --clear-groups)
"${as_owner[@]}" true 2>/dev/null || skip "only root can act as two other users"

fail() {
    echo "$*"
    exit 1
}

cp -a "$build"/{bin,lib,tests/faults/traffic} .
chmod -R a+rX .
mkdir -m 777 work
cd work
umask 0 # the least careful owner
export TMPDIR=$PWD LD_LIBRARY_PATH=$scratch/lib
coproc job { exec "${as_owner[@]}" ../bin/mpiexec --timeout 60 --budget 1m -n 2 ../traffic spilled 1 1000000; }
launcher=$!
trap 'kill "$launcher" 2>/dev/null || true; rm -rf "$scratch"' EXIT
exec {printed}<&"${job[0]}"
read -r _ _ first <&"$printed"
read -r _ _ second <&"$printed"
read -r _ _ _ proxy _ <"/proc/$first/stat"
kill -USR2 "$launcher" # answered after a round, so the spill files are there
read -r _ <&"$printed"

# usage: opens PATH WORD...    Whether the user that the words name can open it.
opens() {
    "${@:2}" dd if="$1" count=0 iflag=nonblock status=none 2>/dev/null
}

# The owner can reach all that matters, so these are the right doors to try. Opening `mem` passes
# the same check in the kernel as a cross-memory copy or a debugger.
held=$(find "/proc/$first/fd" "/proc/$second/fd" -type l -printf '%p %l\n')
for secret in memfd:weir-host "$PWD/.*deleted"; do
    path=$(grep -m 1 "$secret" <<<"$held") || fail "no rank holds $secret"
    opens "${path%% *}" "${as_owner[@]}" || fail "the owner cannot open $path"
done
opens "/proc/$first/mem" "${as_owner[@]}" || fail "the owner cannot open a rank's memory"

for pid in "$launcher" "$proxy" "$first" "$second"; do
    for path in "/proc/$pid"/{mem,environ,fd/*}; do
        ! opens "$path" "${as_stranger[@]}" || fail "the stranger opened $path"
    done
    ! "${as_stranger[@]}" sh -c "kill -0 $pid" 2>/dev/null || fail "the stranger can signal $pid"
done

# Nothing of the job has a name: no file, no System V segment, and no socket that listens but
# the one that hands descriptors to ranks in containers, which the last step tries.
diff /dev/null <(find /dev/shm . -user 64001)
diff /dev/null <(awk '$8 == 64001' /proc/sysvipc/shm)
diff /dev/null <(ss --no-header --listening --processes --tcp --udp --unix |
    grep -E "pid=($launcher|$proxy|$first|$second)," | grep -v ' @weir-.*"weir-keeper"')

# A copy of a rank's environment is no way in.
mapfile -d '' variables <"/proc/$first/environ"
if "${as_stranger[@]}" env -i "${variables[@]}" timeout 20 ../traffic eager 1 1 >joined 2>&1; then
    fail "the stranger ran as a rank"
fi
grep 'PMI_FD\|launcher' joined

kill -USR1 "$launcher"
wait "$launcher"
[[ $(grep -c checked <&"$printed") == 2 ]] || fail "the job did not end well"
