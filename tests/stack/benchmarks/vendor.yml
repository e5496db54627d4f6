---
title: The number in the vendor's name that QEMU gives the guest
run: |
  read -r vendor </sys/class/dmi/id/sys_vendor
  echo "vendor 0${vendor//[^0-9]/}"
seconds: 1
metrics:
  vendor: {regex: 'vendor (\d+)', unit: count}
