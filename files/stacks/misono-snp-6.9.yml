---
title: "Misono et al., Confidential VMs Explained: the boot times on a 6.9 host"
extends: misono-snp
host_kernel:
  source: {git: "https://github.com/mmisono/linux.git", ref: snp-host-latest-20240514}
  interface: amd-2024-05
qemu:
  source: {git: "https://github.com/mmisono/qemu.git", commit: fb924a5139bff1d31520e007ef97b616af1e22a1}
  interface: amd-2024-05
firmware:
  source: {git: "https://github.com/mmisono/edk2.git", commit: 4b6ee06a090d956f80b4a92fb9bf03098a372f39}
