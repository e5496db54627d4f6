"""Try qemu-img, libvirt and its Python bindings."""

from __future__ import annotations

DOCUMENTATION = """
module: libvirt_info
short_description: Try qemu-img, libvirt and its Python bindings
description: Fails unless they work. Returns libvirt's version as C(library), and it and QEMU's as C(versions).
author: cvmlab contributors
"""

from ..module_utils.provisioning import jobs

if __name__ == "__main__":
    jobs.main("libvirt_info")
