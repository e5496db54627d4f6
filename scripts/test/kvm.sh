# shellcheck shell=bash
source scripts/common.sh
source scripts/sandbox/control.sh

# The tests start the emulated host in the background, where sudo cannot ask for a password.
as_root true
need_provisioned_sandbox
pytest -v tests/kvm "$@"
