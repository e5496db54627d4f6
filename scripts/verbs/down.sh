# shellcheck shell=bash
source scripts/common.sh
source scripts/sandbox/control.sh
no_arguments "$@"

remove_sandbox
