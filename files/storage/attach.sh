#!/bin/bash
# Runs once after boot: makes LAB_DISK, and prints key=value lines for plugin_utils/storage.py.
: "${bus?}" "${serial:?}" "${mapping?}" "${raw:?}"
tracing=/sys/kernel/tracing

find_disk() {
  local disk
  for disk in /sys/block/*; do
    if grep -qsaF "$serial" "$disk"/{serial,device/serial,device/vpd_pg80} && [[ -b /dev/${disk##*/} ]]; then
      ln -s "/dev/${disk##*/}" "$raw"
      return
    fi
  done
  return 1
}

# In `native` there is no bus: the target is in place already.
if [[ $bus ]]; then
  case $bus in
  virtio-scsi) modprobe -a virtio_scsi sd_mod ;;
  nvme) modprobe nvme ;;
  esac
  until find_disk; do
    if ((SECONDS > 60)); then echo "no $bus disk has the serial $serial" >&2 && exit 1; fi
    sleep 0.1
  done
fi

if [[ $mapping ]]; then
  # udev would load the processor's AES driver. Without it the kernel quietly encrypts in software.
  if [[ $bus ]]; then modprobe dm_crypt && { modprobe -q aesni_intel || :; }; fi
  key=$(od -An -v -N64 -tx1 /dev/urandom | tr -d ' \n')
  export DM_DISABLE_UDEV=1
  dmsetup create "$mapping" <<<"0 $(blockdev --getsz "$raw") crypt aes-xts-plain64 $key 0 $raw 0"
  dmsetup mknodes "$mapping"
  ln -s "/dev/mapper/$mapping" "$LAB_DISK"
  dmsetup table "$mapping" | awk '{ print "disk.cipher=" $4 }'
  awk '$1 == "name" { name = $3 } $1 == "driver" { driver = $3 }
       $1 == "priority" && name == "xts(aes)" && $3 > best { best = $3; chosen = driver }
       END { print "disk.cipher_driver=" chosen }' /proc/crypto
  echo "disk.cpu_aes=$(grep -cw aes /proc/cpuinfo)"
else
  ln -s "$raw" "$LAB_DISK"
fi

if [[ -b $raw ]]; then echo "disk.size=$(blockdev --getsize64 "$raw")"; else echo "disk.size=$(stat -Lc %s "$raw")"; fi
[[ $bus ]] || exit 0

name=$(readlink "$raw")
block=$(realpath "/sys/block/${name##*/}")
echo "disk.polls=$(<"$block/queue/io_poll")"
echo "disk.scheduler=$(<"$block/queue/scheduler")"
# The last PCI function on the way to the disk does its DMA. An NVMe namespace may hang off a virtual subsystem.
way=$block
if [[ $bus == nvme ]]; then way=$(realpath /sys/class/nvme/nvme0); fi
[[ $way =~ .*/([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])/ ]]
pci=${BASH_REMATCH[1]}
for driver in /sys/bus/pci/devices/"$pci"/{virtio*/,}driver; do
  if [[ -e $driver ]]; then echo "disk.driver=$(basename "$(readlink "$driver")")" && break; fi
done

echo 256 >"$tracing/buffer_size_kb"
: >"$tracing/trace"
echo 1 >"$tracing/events/swiotlb/swiotlb_bounced/enable"
dd if="$raw" of=/dev/null iflag=direct bs=4096 count=8 status=none
echo 0 >"$tracing/events/swiotlb/swiotlb_bounced/enable"
echo "disk.reads=8"
echo "disk.bounced=$(grep -c "dev_name: $pci " "$tracing/trace")"
