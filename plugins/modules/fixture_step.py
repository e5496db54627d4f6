"""Ansible module: what a boot needs between its lock and its start."""

from __future__ import annotations

DOCUMENTATION = """
module: fixture_step
short_description: Get a guest's test disk ready, or start the kind native
description: Called by the action cvm.lab.boot while it holds the host. A step that fails returns C(problem).
author: The cvmlab authors
options:
  step:
    description: C(disk) checks the test disk and writes to it for a while; call it until C(done) is C(total).
    type: str
    required: true
    choices: [disk, native]
  rig:
    description: The guest, the lab's home, the run's name, the boot's limit, and the init of C(native).
    type: dict
    required: true
  lease:
    description: The holder, and the margin in seconds.
    type: dict
    required: true
"""

from ..module_utils.experiments import jobs

if __name__ == "__main__":
    jobs.main("fixture_step")
