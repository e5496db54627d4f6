# shellcheck shell=bash
source scripts/common.sh
source scripts/sandbox/control.sh

[[ -e $STATE ]] || trap remove_sandbox EXIT
./lab up
pytest -v tests/faults "$@"
