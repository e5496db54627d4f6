---
title: Current upstream releases, for TDX
extends: upstream-snp
technology: tdx
libvirt: {needs: "11.6", from: "Debian 13's backports (lab_stack=backports), or Ubuntu 25.10 and later"}
firmware: {platform: tdvf}
