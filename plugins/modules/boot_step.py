"""Ansible module: the host's part of a boot."""

from __future__ import annotations

DOCUMENTATION = """
module: boot_step
short_description: Make room for a boot's guests, start them, gather their evidence, or remove them
description: Called by the action cvm.lab.boot. A step that fails returns C(problem), with the logs.
author: The cvmlab authors
options:
  step:
    description: >-
      What to do. While a QEMU has yet to go, C(prepare), C(end) and C(leave) return C(going).
      Then repeat C(prepare), or go on with C(leave). C(release) unlocks the host without waiting.
      C(lock) only takes the lease, and C(hold) only renews it, each for the margin.
    type: str
    required: true
    choices: [lock, hold, prepare, start, prove, end, leave, release]
  boot:
    description: The guests, their image, the lab's home, the limits, the domains and the evidence script.
    type: dict
    required: true
  lease:
    description: The holder, the margin in seconds, how long to wait, and the token of a dead holder.
    type: dict
    required: true
"""

from ..module_utils.experiments import jobs

if __name__ == "__main__":
    jobs.main("boot_step")
