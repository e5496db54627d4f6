# shellcheck shell=bash
# mcload against memcaslap, on the loopback of the sandbox's client. The server has one core and the tool another.
source scripts/common.sh

(($(nproc) >= 2)) || die "this bench needs two cores."
[[ -e $STATE/started ]] || ./lab up >/dev/null

compare() {
  ip link set lo up
  # Both send binary SETs of 16-byte keys and 32-byte values over 64 connections.
  printf '%s\n' key '16 16 1' value '32 32 1' cmd '0 1' '1 0' >slap.cfg
  taskset -c 0 memcached -u nobody -l 127.0.0.1 -t 1 -m 1024 &
  sleep 1
  served() {
    exec 3<>/dev/tcp/127.0.0.1/11211
    printf 'stats\r\nquit\r\n' >&3
    awk '$2 == "cmd_set" { print $3 + 0 }' <&3
  }
  # The server's counter judges both tools, over four seconds after their start.
  measure() {
    local name=$1 tool
    shift
    taskset -c 1 "$@" >/dev/null &
    tool=$!
    for pause in 2 4; do
      sleep "$pause"
      echo "$EPOCHREALTIME $(served) $(awk '{ print $14 + $15 }' "/proc/$tool/stat")"
    done | paste -s | awk -v name="$name" '{
      printf "%-20s %9.0f SET/s %9.0f SET per CPU second of the tool\n", name, ($5 - $2) / ($4 - $1), 100 * ($5 - $2) / ($6 - $3)
    }'
    wait "$tool"
  }
  for _ in 1 2 3; do
    measure memcaslap memcaslap -s 127.0.0.1:11211 -B -F slap.cfg -T 1 -c 64 -w 1k -t 8s
    measure mcload ./mcload -c 64 -k 65536 -s 8 set 127.0.0.1
    measure "mcload, pipeline 40" ./mcload -c 64 -k 65536 -d 40 -s 8 set 127.0.0.1
  done
}

cat <<END | ssh -F "$STATE/access/ssh_config" client1 "sudo -k -S -p '' bash -s"
$(<"$STATE/access/password")
set -euo pipefail
cd "\$(mktemp -d)"; trap 'rm -r "\$PWD"' EXIT
systemctl --quiet mask memcached
apt-get -qq -o DPkg::Lock::Timeout=300 install -y memcached libmemcached-tools gcc libc6-dev libssl-dev </dev/null >/dev/null
base64 -d <<<$(base64 -w0 files/programs/mcload.c) | gcc -O2 -x c - -o mcload -pthread -lssl -lcrypto
$(declare -f compare)
export -f compare
LC_ALL=C unshare --net --pid --fork --kill-child --mount-proc bash -eu -o pipefail -c compare </dev/null
END
