"""Settle a host's kernel, command line and module options, or reboot it to try them."""

from __future__ import annotations

DOCUMENTATION = """
module: host_boot
short_description: Settle a host's kernel, command line and module options, or reboot it to try them
description:
  - A new kernel or command line is booted once, and becomes the default only after it has come up. It needs GRUB.
author: cvmlab contributors
options:
  step:
    description: settle makes the desired state the default if it is running, undo brings back the owner's,
      and reboot reboots.
    type: str
    required: true
    choices:
    - settle
    - undo
    - reboot
  wish:
    description: The boot part of the lookup cvm.lab.desired_state. Without it, a reboot takes the default.
    type: dict
    default: {}
  force:
    description: Reboot although others use the machine.
    type: bool
    default: false
  confirm_limit:
    description: Seconds after which a test boot that nobody confirmed ends.
    type: int
    default: 300
"""

from ..module_utils.provisioning import jobs

if __name__ == "__main__":
    jobs.main("host_boot")
