#!/bin/bash
# Keeps a program's loading out of the window that the probes measure. The program prints "ready" and reads a line.
#   staged start COMMAND...   for a benchmark's warm: returns once the program is ready
#   staged finish             for its run: lets it go on, and ends with its output and status
set -eu

report() {
    flock staged.lock true
    cat staged.out
    cat staged.err >&2
}

if [[ $1 == finish ]]; then
    echo 1<>staged.go
    report
    exit "$(<staged.status)"
fi

shift
mkfifo staged.go
touch staged.out
exec 3>staged.lock
flock 3
set -m
{
    status=0
    "$@" || status=$?
    echo $status >staged.status
} <>staged.go >staged.out 2>staged.err &
# The trial ends every process group that is noted there.
echo $! >"$LAB_JOBS/staged.pid"
exec 3>&-
until grep -qx ready staged.out; do
    if flock --wait 2 staged.lock true; then
        report
        exit 1
    fi
done
