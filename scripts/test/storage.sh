# shellcheck shell=bash
source scripts/common.sh
source scripts/sandbox/control.sh

if [[ ! -e $STATE ]]; then
  trap remove_sandbox EXIT
  ./lab up
fi
pytest -v tests/storage "$@"
