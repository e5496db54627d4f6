# shellcheck shell=bash
source scripts/common.sh
source scripts/sandbox/control.sh

# The tests start the emulated host in the background, where sudo cannot ask for a password.
as_root true
if [[ ! -e $STATE ]]; then
  trap remove_sandbox EXIT
  ./lab up
fi
pytest -v tests/kvm "$@"
