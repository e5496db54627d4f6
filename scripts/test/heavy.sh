# shellcheck shell=bash
# Every compute benchmark in a guest. Downloads TensorFlow and a small model, and needs about 15 GB of disk.
source scripts/common.sh
source scripts/sandbox/control.sh

# A sandbox that was there before stays.
[[ -e $STATE ]] || trap remove_sandbox EXIT
start_sandbox
pytest -v tests/heavy "$@"
