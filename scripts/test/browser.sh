# shellcheck shell=bash
source scripts/common.sh

# Ubuntu's chromium package is only a pointer to a snap, so take any that is there.
command -v chromium chromium-browser google-chrome >/dev/null || need_packages chromium
pytest -v tests/browser "$@"
