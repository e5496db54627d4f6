# shellcheck shell=bash
exec pytest -q tests/unit "$@"
