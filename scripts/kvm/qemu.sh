# shellcheck shell=bash
# qemu.sh STATE OWNER bare|provisioned|two-sockets: runs the emulated host until the process OWNER ends.
# Called as root in mount and network namespaces of its own. QEMU is the tree's, as Debian 12's cannot nest KVM.
set -euo pipefail
state=$1 owner=$2 from=$3
tree=$state/kvm/tree sockets=$state/sockets/kvm1
trap 'jobs -p | xargs -r kill -KILL' EXIT
# On a busy machine the emulation would starve, and its own time-outs would fire. This session is QEMU's alone.
echo -10 2>/dev/null >/proc/self/autogroup || true

mkdir -p "$tree/srv/images" "$state/machines/tdx1/var/lib/cvmlab/images"
mount --no-mtab -t proc none "$tree/proc"
mount --no-mtab --bind "$state/kvm/disks" "$tree/mnt"
mount --no-mtab --bind "$sockets" "$tree/run"
mount --no-mtab --bind "$state/machines/tdx1/var/lib/cvmlab/images" "$tree/srv/images"
for node in null urandom; do mount --no-mtab --bind "/dev/$node" "$tree/dev/$node"; done
ip link set lo up

socat -t 60 "UNIX-LISTEN:$sockets/ssh,fork,unlink-early,mode=666" TCP:127.0.0.1:22,nodelay 2>/dev/null &
socat -t 60 TCP-LISTEN:3142,bind=127.0.0.1,fork "UNIX-CONNECT:$state/sockets/tdx1/apt" &

base=(-b provisioned.qcow2 -F qcow2) more=()
case $from in
  bare) base=(-b bare.img -F raw) ;;
  provisioned) more=(-incoming file:/mnt/provisioned.memory) ;;
  two-sockets) # The saved memory is of another shape of machine, so this one boots.
    more=(-smp "2,sockets=2")
    for node in 0 1; do
      more+=(-object "memory-backend-ram,id=m$node,size=2G" -numa "node,memdev=m$node,cpus=$node")
    done
    ;;
esac
rm -f "$tree"/mnt/{live.qcow2,scratch.img}
chroot "$tree" qemu-img create -q -f qcow2 "${base[@]}" /mnt/live.qcow2
truncate -s 2G "$tree/mnt/scratch.img"

chroot "$tree" qemu-system-x86_64 -nodefaults -display none -machine q35 -accel tcg -cpu EPYC,+svm,+npt -smp 2 -m 4G \
  -serial stdio -monitor unix:/run/monitor,server,nowait -device i6300esb -device virtio-rng-pci \
  -drive if=none,id=root,file=/mnt/live.qcow2,cache=unsafe -device virtio-blk-pci,drive=root,bootindex=0 \
  -drive if=none,id=scratch,file=/mnt/scratch.img,format=raw,cache=unsafe -device virtio-blk-pci,drive=scratch,serial=scratch \
  -netdev user,id=way,ipv6=off,hostfwd=tcp:127.0.0.1:22-10.0.2.15:22 -device virtio-net-pci,netdev=way,romfile= \
  -virtfs local,path=/srv/images,mount_tag=images,security_model=none,readonly=on "${more[@]}" &
qemu=$!
tail --pid="$owner" -f /dev/null &
wait -n "$qemu" $!
