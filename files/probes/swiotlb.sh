#!/bin/bash
# Uptime, the most bounce buffer slots in use since the line before, and the slots of the pool.
pool=/sys/kernel/debug/swiotlb
slots=0
[[ ! -r $pool/io_tlb_nslabs ]] || read -r slots <"$pool/io_tlb_nslabs"
if ((slots == 0)); then
  echo "absent: the guest has no pool of bounce buffers"
  exit
elif [[ ! -w $pool/io_tlb_used_hiwater ]]; then
  echo "absent: the guest's kernel keeps no high-water mark of its bounce buffers"
  exit
fi

record() {
  read -r peak <"$pool/io_tlb_used_hiwater"
  echo 0 >"$pool/io_tlb_used_hiwater"
  # The mark rises only when something is mapped, and receive buffers can stay mapped for long.
  read -r used <"$pool/io_tlb_used"
  read -r now _ </proc/uptime
  echo "$now $((peak > used ? peak : used)) $slots"
}

trap 'record; exit' TERM
# A pipe that never ends, to sleep on: a here-string's, opened again for writing too.
exec {never}<<<''
exec {never}<>"/dev/fd/$never"
read -r -u "$never"
while :; do
  record
  read -r -t "$LAB_INTERVAL" -u "$never" || :
done
