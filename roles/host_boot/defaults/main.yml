---
host_boot_kernel: ""
