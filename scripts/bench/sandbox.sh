# shellcheck shell=bash
# How long a sandbox takes to come and go. It uses one of its own.
export CVMLAB_SANDBOX=cvmlab-bench
source scripts/common.sh

log=$(mktemp)
trap './lab down 2>/dev/null; rm -f "$log"' EXIT

timed() {
  local started=$SECONDS
  ./lab "$2" >"$log" 2>&1 || die "./lab $2 failed: $(tail -n 20 "$log")"
  printf '%-20s %4d s\n' "$1" $((SECONDS - started))
}

./lab down 2>/dev/null
timed "up, from nothing" up
timed "up, again" up
printf '%-20s %4d MiB\n' "disk" "$(as_root du -sm "$STATE" | cut -f1)"
timed "down" down
