"""Ansible module: one or all steps of a trial."""

from __future__ import annotations

DOCUMENTATION = """
module: trial_step
short_description: Prepare, drive or collect a trial
description: Called by the action cvm.lab.boot. A step that fails returns C(problem), with the output so far.
author: The cvmlab authors
options:
  step:
    description: >-
      C(whole) is prepare, drive and collect on the host. C(drive) runs on the client. C(hold) only renews.
      C(clear) and C(send) run on the peer, and keep it for the host's step that follows.
    type: str
    required: true
    choices: [whole, prepare, drive, hold, collect, clear, send]
  trial:
    description: The case, the guests and the probes.
    type: dict
    required: true
  lease:
    description: The holder, the margin in seconds, how long to wait, and the token of a dead holder.
    type: dict
    required: true
"""

from ..module_utils.experiments import jobs

if __name__ == "__main__":
    jobs.main("trial_step")
