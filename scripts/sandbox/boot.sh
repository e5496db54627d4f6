# shellcheck shell=bash
# boot.sh TREE SOCKETS: runs one machine. Called in a mount namespace of its own, which keeps these mounts from the outside.
set -euo pipefail

# systemd-nspawn then sees cgroup v2 alone, as Debian 13 wants, and leaves nothing in the real /run.
[[ $(stat -f -c %T /sys/fs/cgroup) == cgroup2fs ]] || mount --no-mtab -t cgroup2 none /sys/fs/cgroup
mount --no-mtab -t tmpfs none /run

export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 SYSTEMD_NSPAWN_LOCK=0
exec systemd-nspawn --boot --directory="$1" --register=no --keep-unit --console=pipe --private-network \
  --link-journal=no --resolv-conf=off --timezone=off --settings=no --bind="$2:/run/sandbox"
