"""Ansible module: facts for the planner."""

from __future__ import annotations

DOCUMENTATION = """
module: machine_info
short_description: Describe a host or client for the planner
description: Reads the topology, the stack, addresses and tool versions. Changes nothing.
author: The cvmlab authors
options:
  packages:
    description: Debian packages whose versions are wanted.
    type: list
    elements: str
    default: []
  firmware:
    description: Path of the guest firmware. Without it the machine is a client, and only a client's facts are read.
    type: str
  emulator:
    description: The QEMU that runs the guests. By default, the one on the path.
    type: str
    default: ""
  files:
    description: Further files whose checksums are wanted.
    type: list
    elements: str
    default: []
  confidential:
    description: Whether the preflight's whole evidence is wanted, or only the part that tells what KVM offers.
    type: bool
    default: false
  launched:
    description: Further firmware and IGVM files that guests may be launched with.
    type: list
    elements: str
    default: []
  home:
    description: The lab's folder, which holds the stacks that were built.
    type: str
    default: /var/lib/cvmlab
  nic:
    description: The measured NIC, whose NUMA node is wanted.
    type: str
    default: ""
  peer_nic:
    description: The same for the NIC towards the host's peer.
    type: str
    default: ""
"""

from ..module_utils.experiments import jobs

if __name__ == "__main__":
    jobs.main("machine_info")
