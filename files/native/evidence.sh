#!/bin/bash
# Runs in `native` after its start, and prints key=value lines for plugin_utils/native.py.
echo "kernel=$(uname -r)"
echo "vcpus=$(nproc)"
awk '$1 == "Cpus_allowed_list:" { print "cpus=" $2 } $1 == "CapBnd:" { print "capabilities=" $2 }' /proc/self/status
echo "isolated=$(</sys/devices/system/cpu/isolated)"
