---
# Where QEMU, libvirt and the firmware come from: distribution, backports (Debian only),
# or existing, which installs none of them and only checks that they work.
lab_stack: distribution
