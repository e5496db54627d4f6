---
title: The kernel of Debian's backports, with the TDX host support that Debian leaves out
technology: tdx
libvirt: {needs: "11.6", from: "Debian 13's backports (lab_stack=backports)"}
host_kernel:
  source: {debian: linux, suite: trixie-backports}
