# shellcheck shell=bash
source scripts/common.sh
source scripts/sandbox/control.sh

# A sandbox that was there before stays.
[[ -e $STATE ]] || trap remove_sandbox EXIT
start_sandbox
pytest -v tests/guests "$@"
