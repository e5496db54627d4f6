# shellcheck shell=bash
# kvm [--bare | --two-sockets] COMMAND...: the emulated KVM host runs as long as the command, then forgets every change.
source scripts/common.sh
source scripts/venv.sh
source scripts/kvm/control.sh

from=provisioned
if [[ ${1:-} == --bare || ${1:-} == --two-sockets ]]; then
  from=${1#--}
  shift
fi
(($#)) || die "give a command to run while the emulated host is up, as in: ./lab kvm bash"

lock_kvm_host
enter_venv
trap stop_kvm_host EXIT
need_kvm_disk
[[ $from == bare ]] || need_provisioned_kvm_host
start_kvm_host "$from"
[[ $from == bare ]] || share_images
say "kvm1 is up, after $SECONDS s. Use -i inventories/kvm, or: ssh -F $STATE/access/kvm_ssh_config kvm1"
"$@" 8>&-
