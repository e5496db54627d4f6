"""Make a machine's ends of the lab's links, now and at every boot."""

from __future__ import annotations

DOCUMENTATION = """
module: link
short_description: Make a machine's ends of the lab's links, now and at every boot
description:
  - It refuses ends that would cut the machine off, and notes a NIC's state for teardown.
  - It returns C(speeds), each NIC's in Mbit/s, or 0 if that is unknown.
author: cvmlab contributors
options:
  ends:
    description: Each has name and address, a bridge or a nic or both, and perhaps mtu, queues and offloads.
      Ends of other names stay as they are.
    type: list
    elements: dict
    required: true
  only_check:
    description: Only refuse ends that would take the NIC of the SSH session or the default route, or a subnet in
      use.
    type: bool
    default: false
  ping:
    description: A device, an address beyond it and an mtu. C(reached) then says whether such a packet comes back.
    type: dict
    default: {}
"""

from ..module_utils.provisioning import jobs

if __name__ == "__main__":
    jobs.main("link")
