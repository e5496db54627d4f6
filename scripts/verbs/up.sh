# shellcheck shell=bash
source scripts/common.sh
source scripts/venv.sh
source scripts/sandbox/control.sh
no_arguments "$@"

# Marks every process from here on, so that `down` finds those that outlive a killed `up`.
if [[ ${CVMLAB_UP:-} != "$CVMLAB_SANDBOX" ]]; then
  CVMLAB_UP=$CVMLAB_SANDBOX exec bash "$0"
fi

start_sandbox
enter_venv
say "Provisioning the sandbox"
ansible-playbook -i inventories/sandbox playbooks/provision.yml
say "The sandbox is up, after $SECONDS s. Log in with: ssh -F $STATE/access/ssh_config tdx1"
