#!/bin/bash
# Uptime and the CPU lines of /proc/stat, every LAB_INTERVAL seconds. Built-ins only: a fork would show in the figures.
exec {never}<> <(:)
while :; do
  read -r now _ </proc/uptime
  mapfile -t -n $((LAB_VCPUS + 1)) lines </proc/stat
  echo "$now ${lines[*]}"
  read -r -t "$LAB_INTERVAL" -u "$never" || :
done
