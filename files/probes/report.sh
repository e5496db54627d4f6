#!/bin/bash
# Runs in a guest: one signed report from configfs-tsm for each of $LAB_NONCES (hex), as key=value lines.
# Between the two time stamps there are only builtins, so no process's start-up is timed.
set -eu -o pipefail
fail() { echo "$*" >&2 && exit 1; }

reports=${LAB_TSM:-/sys/kernel/config/tsm/report}
[[ -d $reports ]] || modprobe "$LAB_DRIVER" || fail "the driver $LAB_DRIVER finds no device in this guest"
[[ -d $reports ]] || fail "the guest's kernel has no configfs-tsm, which came with Linux 6.7"
entry=$reports/cvmlab
[[ -d $entry ]] || mkdir "$entry"
trap 'rmdir "$entry" 2>/dev/null || :' EXIT
echo "provider=$(<"$entry/provider")"

if [[ $LAB_DRIVER == sev-guest ]]; then
  # Under an SVSM the guest is not at level 0, and may not ask for it.
  read -r floor <"$entry/privlevel_floor"
  echo "$floor" >"$entry/privlevel"
fi

number=0
for nonce in $LAB_NONCES; do
  escaped=''
  for ((i = 0; i < ${#nonce}; i += 2)); do escaped+="\\x${nonce:i:2}"; done
  began=$EPOCHREALTIME
  printf %b "$escaped" >"$entry/inblob"
  # The first read makes the report, and the kernel keeps it for the next.
  read -r -N 1 _ <"$entry/outblob" || fail "the platform returned no report"
  ended=$EPOCHREALTIME
  echo "microseconds.$number=$((${ended/./} - ${began/./}))"
  echo "report.$number=$(base64 -w 0 "$entry/outblob")"
  number=$((number + 1))
  # A host throttles guests that ask too often, and the driver then waits two seconds.
  sleep "$LAB_PAUSE"
done
[[ ! -e $entry/auxblob ]] || echo "certificates=$(base64 -w 0 "$entry/auxblob")"
