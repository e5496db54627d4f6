# shellcheck shell=bash
source scripts/common.sh

# The tests run ./lab in the background, where sudo cannot ask for a password.
as_root true
exec pytest -v tests/lifecycle "$@"
