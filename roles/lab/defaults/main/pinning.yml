---
# Give vCPUs, QEMU's other threads and the local load generator cores of their own.
lab_pinning: true

# Your own choice for any of vcpus, emulator, io, vhost, load, avoid (CPUs) and nodes (memory), as in {vcpus: 8-15}.
lab_pins: {}

# A guest that spans NUMA nodes sees them.
lab_guest_numa: false

# Allow more vCPUs than the host has CPUs. The samples are marked.
lab_overcommit: false
