# shellcheck shell=bash
# As root: makes the emulated host's disk from a copy of tdx1, whose packages were installed at native speed.
source scripts/common.sh
source scripts/sandbox/leftovers.sh
source scripts/sandbox/services.sh
umask 022

KVM=$STATE/kvm
TREE=$KVM/tree
PACKAGES=(linux-image-amd64 initramfs-tools grub-pc-bin grub2-common udev kmod zstd fdisk e2fsprogs ethtool
  linux-perf bpftrace mdadm iptables libvirt-daemon-driver-storage/trixie-backports)

# In the network of tdx1, which has the way out to the apt mirror.
in_tree() {
  # shellcheck disable=SC2016
  nsenter --target "$(init_of tdx1)" --net unshare --mount --pid --fork --kill-child sh -ec '
    mount -t proc none "$1/proc"; mount --bind "$2" "$1/mnt"
    for node in null zero urandom; do touch "$1/dev/$node"; mount --bind "/dev/$node" "$1/dev/$node"; done
    tree=$1; shift 2; exec chroot "$tree" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"' \
    - "$TREE" "$KVM/disks" "$@"
}

copy_machine() {
  mkdir -p "$TREE" "$KVM/disks"
  # 1 says that a file changed meanwhile, as a running machine's logs do.
  { tar -C "$STATE/machines/tdx1" --exclude='*cvmlab*' --exclude='./var/log/journal/*' --exclude='./var/tmp/*' \
    --exclude='./home/*/.ansible' -c . || (($? == 1)); } |
    tar -C "$TREE" -xp --numeric-owner
  cp -r --no-preserve=all scripts/kvm/tree/. "$TREE/"
  echo kvm1 >"$TREE/etc/hostname"
  sed -i 's/ tdx1$/ kvm1/' "$TREE/etc/hosts"
  systemd-id128 new >"$TREE/etc/machine-id"
  systemctl --quiet --root="$TREE" unmask systemd-{sysctl,modules-load}.service
  systemctl --quiet --root="$TREE" disable sandbox-ssh.socket
  systemctl --quiet --root="$TREE" enable systemd-networkd.service
  systemctl --quiet --root="$TREE" mask systemd-networkd-wait-online.service
}

install_kernel() {
  # A small initramfs, as the emulated BIOS reads slowly.
  install -d "$TREE/etc/initramfs-tools/conf.d" "$TREE/usr/share/initramfs-tools/modules.d"
  printf '%s\n' MODULES=list RESUME=none >"$TREE/etc/initramfs-tools/conf.d/emulated"
  printf '%s\n' virtio_pci virtio_blk ext4 crc32c >"$TREE/usr/share/initramfs-tools/modules.d/emulated"
  in_tree apt-get -qq update
  in_tree apt-get -qq install -y "${PACKAGES[@]}"
  in_tree apt-get clean
}

# By hand, since grub-install wants a block device. This grub.cfg serves until update-grub runs.
make_disk() {
  mkdir -p "$TREE/boot/grub"
  cp -r "$TREE/usr/lib/grub/i386-pc" "$TREE/boot/grub/"
  printf '%s\n' 'linux /vmlinuz root=/dev/vda1 console=ttyS0 net.ifnames=0 mitigations=off quiet' 'initrd /initrd.img' boot \
    >"$TREE/boot/grub/grub.cfg"
  in_tree sh -ec '
    grub-editenv /boot/grub/grubenv create
    truncate -s 24G /mnt/bare.img
    grub-mkimage -O i386-pc -p "(hd0,msdos1)/boot/grub" -o /tmp/core.img biosdisk part_msdos ext2
    cat /usr/lib/grub/i386-pc/boot.img /tmp/core.img | dd of=/mnt/bare.img conv=notrunc status=none
    dd if=/dev/zero of=/mnt/bare.img bs=1 seek=446 count=64 conv=notrunc status=none
    echo "2048,,L,*" | sfdisk --quiet --wipe never /mnt/bare.img'
  mkfs.ext4 -q -F -d "$TREE" -E offset=1048576 "$KVM/disks/bare.img" 23G
}

rm -rf --one-file-system "$KVM"
install -d -m 700 "$KVM"
copy_machine
install_kernel >"$STATE/logs/kvm-disk.log" 2>&1 </dev/null || die "installing a kernel failed: $(tail -n 15 "$STATE/logs/kvm-disk.log")"
make_disk
touch "$STATE/kvm-disk"
