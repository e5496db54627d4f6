---
title: A packet and a block, there and back
experiment: selftest
no_native: it tests a guest's virtual devices
seconds: 1
cases:
  packet:
    run: ping -n -q -c 3 -i 0.1 -W 2 -s 1400 -I link0 "$LAB_HOST_ADDRESS"
    metrics:
      answered: {regex: '(\d+) received', unit: count}
  block:
    run: |
      head -c 1M /dev/urandom >/dev/shm/block
      dd if=/dev/shm/block of=block bs=64K oflag=direct conv=fsync status=none
      [[ $(dd if=block bs=64K iflag=direct status=none | sha256sum) == "$(sha256sum </dev/shm/block)" ]] ||
        { echo "the disk returned other bytes than were written" >&2; exit 1; }
      stat -c 'returned %s' block
    metrics:
      returned: {regex: 'returned (\d+)', unit: B}
# It measures nothing, so it stays out of longer runs of all.yml.
profiles:
  quick: {cases: []}
  paper: {cases: []}
