#!/bin/bash
# Runs in a guest after boot, and prints key=value lines for proof.py. What cannot be read is left out.
set +e
tracing=/sys/kernel/tracing
bounces=$tracing/events/swiotlb/swiotlb_bounced
cpuidle=/sys/devices/system/cpu/cpuidle

show() {
  local value
  [[ -r $2 ]] && read -r value <"$2" && echo "$1=$value"
}

# bounces_of KEY PCI_ADDRESS COMMAND...: how often that device, and no other, bounces while the command runs.
bounces_of() {
  local key=$1 device=$2 line count=0
  shift 2
  if ! { echo 64 >"$tracing/buffer_size_kb" && : >"$tracing/trace" && echo 1 >"$bounces/enable"; }; then return; fi
  "$@" >/dev/null
  echo 0 >"$bounces/enable"
  while read -r line; do
    [[ $line == *"dev_name: $device "* ]] && count=$((count + 1))
  done <"$tracing/trace"
  echo "$key.bounced=$count"
}

show cmdline /proc/cmdline
show kernel /proc/sys/kernel/osrelease
show clocksource /sys/devices/system/clocksource/clocksource0/current_clocksource
echo "vcpus=$(nproc)"

show cpuidle.driver "$cpuidle/current_driver"
show cpuidle.governor "$cpuidle/current_governor_ro"
show cpuidle.polls /sys/devices/system/cpu/cpu0/cpuidle/state0/usage
if log=$(dmesg); then
  echo "idle.poll_messages=$(grep -c 'using polling idle threads' <<<"$log")"
  if [[ $log =~ x2apic(:)?\ enabled ]]; then echo apic=x2apic; else echo apic=xapic; fi
fi

nic=/sys/class/net/link0
cd -P "$nic/device/.." || exit
show link.features "$nic/device/features"
queues=("$nic"/queues/tx-*)
echo "link.queues=${#queues[@]}"
read -r before <"$nic/statistics/tx_packets"
bounces_of link "${PWD##*/}" ping -n -q -c 3 -i 0.01 -W 1 -I link0 "$LAB_HOST_ADDRESS"
read -r after <"$nic/statistics/tx_packets"
echo "link.moved=$((after - before))"
