# shellcheck shell=dash
# Shared by both inits: the lines that the host waits for on the console.

# The leading newline ends whatever the firmware or the kernel left unfinished.
say() {
    printf '\ncvmlab: %s\n' "$*"
}

fail() {
    trap - EXIT
    say "failed: $*"
    /bin/busybox sleep 1 # lets the serial port drain
    /bin/busybox poweroff -f
}

# Any command that fails ends the boot, and names the step that it belongs to.
step="starting"
trap 'fail "error while $step"' EXIT
set -eu
