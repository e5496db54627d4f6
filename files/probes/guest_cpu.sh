#!/bin/bash
# Uptime and the guest's CPU counters, every LAB_INTERVAL seconds. Built-ins only: a fork would show in the figures.
exec {never}<> <(:)
while :; do
  read -r now _ </proc/uptime
  read -r _ user nice system idle iowait irq softirq steal _ </proc/stat
  echo "$now $user $nice $system $idle $iowait $irq $softirq $steal"
  read -r -t "$LAB_INTERVAL" -u "$never" || :
done
