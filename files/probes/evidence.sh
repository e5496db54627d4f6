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
show haltpoll.ns /sys/module/haltpoll/parameters/guest_halt_poll_ns
show swiotlb.slots /sys/kernel/debug/swiotlb/io_tlb_nslabs

show sev.vmpl /sys/devices/system/cpu/sev/vmpl
[[ $(</proc/meminfo) =~ Unaccepted:\ +([0-9]+) ]] && echo "unaccepted_kib=${BASH_REMATCH[1]}"
cpuinfo=$(</proc/cpuinfo)
signature='cpu family[^0-9]+([0-9]+).model[^0-9]+([0-9]+).*stepping[^0-9]+([0-9]+)'
[[ ${cpuinfo:0:400} =~ $signature ]] && echo "cpu=${BASH_REMATCH[1]}:${BASH_REMATCH[2]}:${BASH_REMATCH[3]}"
flags=$'\nflags[[:blank:]]*: ([[:print:]]*)'
[[ $cpuinfo =~ $flags ]] && echo "cpu.flags=${BASH_REMATCH[1]}"
for flag in tdx_guest svsm; do
  if [[ $cpuinfo =~ [[:space:]]${flag}[[:space:]] ]]; then echo "flag.$flag=1"; else echo "flag.$flag=0"; fi
done
# SEV_STATUS, which a host cannot forge for an encrypted guest. Most plain guests have no such register.
if [[ -e /dev/cpu/0/msr ]] || modprobe msr; then
  status=$(dd if=/dev/cpu/0/msr bs=8 count=1 skip=$((0xC0010131)) iflag=skip_bytes 2>/dev/null | od -An -tu8)
  status=${status// /}
  [[ -r /dev/cpu/0/msr ]] && echo "sev.status=${status:-absent}"
fi

if log=$(dmesg); then
  if [[ $log =~ Memory\ Encryption\ Features\ active:\ ([[:print:]]*) ]]; then
    echo "encryption=${BASH_REMATCH[1]}"
  elif [[ $log == *"Linux version"* ]]; then
    # Only a log that still has its first line shows that nothing was said.
    echo encryption=none
  fi
  polling='using polling idle threads' messages=0
  [[ $log != *"$polling"* ]] || messages=$(grep -c "$polling" <<<"$log")
  echo "idle.poll_messages=$messages"
  if [[ $log =~ x2apic(:)?\ enabled ]]; then echo apic=x2apic; else echo apic=xapic; fi
fi

nic=/sys/class/net/link0
cd -P "$nic/device/.." || exit
show link.features "$nic/device/features"
queues=("$nic"/queues/tx-*)
echo "link.queues=${#queues[@]}"
read -r before <"$nic/statistics/tx_packets"
bounces_of link "${PWD##*/}" ping -n -q -c 3 -i 0.002 -W 1 -I link0 "$LAB_HOST_ADDRESS"
read -r after <"$nic/statistics/tx_packets"
echo "link.moved=$((after - before))"
