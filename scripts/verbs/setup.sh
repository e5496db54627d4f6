# shellcheck shell=bash
source scripts/common.sh
source scripts/venv.sh
no_arguments "$@"

need_packages openssh-client
make_venv
say "Ready. For ansible-playbook and cvmlab, run: source .venv/bin/activate"
