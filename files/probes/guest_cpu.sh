#!/bin/bash
# Uptime and the CPU lines of /proc/stat, every LAB_INTERVAL seconds. Built-ins only: a fork would show in the figures.
# A pipe that never ends, to sleep on: a here-string's, opened again for writing too.
exec {never}<<<''
exec {never}<>"/dev/fd/$never"
read -r -u "$never"
while :; do
  read -r now _ </proc/uptime
  mapfile -t -n $((LAB_VCPUS + 1)) lines </proc/stat
  echo "$now ${lines[*]}"
  read -r -t "$LAB_INTERVAL" -u "$never" || :
done
