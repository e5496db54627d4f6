# shellcheck shell=bash
# The user's side of the emulated KVM host, kvm1. It is a part of the sandbox, so `./lab down` removes it too.

kvm_as_root() { as_root env "CVMLAB_SANDBOX=$CVMLAB_SANDBOX" bash "scripts/kvm/$1.sh" "${@:2}" 8>&-; }

kvm_ssh() { ssh -F "$STATE/access/kvm_ssh_config" -o BatchMode=yes kvm1 "$@" 8>&-; }

kvm_sudo() { kvm_ssh "sudo -S -p '' sh -ec ${1@Q}" <"$STATE/access/password"; }

# It is a copy of tdx1, host key included. The default key exchange takes an emulated machine seconds.
write_kvm_ssh_config() {
  cat >"$STATE/access/kvm_ssh_config" <<END
Host kvm1
  HostKeyAlias tdx1
  ProxyCommand socat - UNIX-CONNECT:$STATE/sockets/kvm1/ssh
  KexAlgorithms curve25519-sha256
  ServerAliveInterval 15
Host *
  Include $STATE/access/ssh_config
END
}

# start_kvm_host bare|provisioned|two-sockets: it ends with this shell at the latest.
start_kvm_host() {
  local deadline=$((SECONDS + 400))
  write_kvm_ssh_config
  kvm_as_root machine start $$ "$1"
  until kvm_ssh -o ConnectTimeout=20 true </dev/null 2>/dev/null; do
    ((SECONDS < deadline)) || die "the emulated host does not answer: $(tail -n 15 "$STATE/logs/kvm1.log")"
    sleep 1
  done
}

stop_kvm_host() { kvm_as_root machine stop; }

# Its guests' images are those of tdx1, read-only: building or unpacking one under emulation takes many minutes.
share_images() {
  kvm_sudo "date -s @$(date +%s) >/dev/null; mkdir -p /var/lib/cvmlab/images
    mount -t 9p -o trans=virtio,ro,cache=readahead,msize=512000 images /var/lib/cvmlab/images"
}

# There is one emulated host, so its users take turns.
lock_kvm_host() {
  [[ -e $STATE/started ]] || die "the emulated host is made from the sandbox. Run ./lab up first."
  exec 8>"$STATE/access/kvm.lock"
  flock -n 8 || die "another ./lab kvm is using the emulated host. Wait for it to end."
}

need_kvm_disk() {
  [[ ! -e $STATE/kvm-disk ]] || return 0
  say "Making the emulated host's disk (about a minute)"
  kvm_as_root disk
}

need_provisioned_kvm_host() {
  [[ ! -e $STATE/kvm-provisioned ]] || return 0
  say "Provisioning the emulated host, once (some minutes)"
  start_kvm_host bare
  kvm_sudo 'update-grub 2>/dev/null'
  ansible-playbook -i inventories/kvm playbooks/provision.yml 8>&-
  # libvirt's first look at QEMU is slow, so it is saved too.
  kvm_sudo 'modprobe -a vhost_net 9p 9pnet_virtio; virsh -c qemu:///system domcapabilities >/dev/null; sync'
  kvm_as_root machine save
}
