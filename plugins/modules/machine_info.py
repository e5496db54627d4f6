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
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.cvm.lab.plugins.module_utils import machine


def main() -> None:
    module = AnsibleModule(
        {"packages": {"type": "list", "elements": "str", "default": []}, "firmware": {"type": "str"}},
        supports_check_mode=True,
    )
    facts: dict[str, object] = {
        "addresses": machine.addresses(),
        "tools": machine.package_versions(module.params["packages"]),
    }
    if module.params["firmware"]:
        facts.update(
            cpus=machine.topology(),
            memory=machine.meminfo("MemTotal"),
            virtualisation=machine.has_virtualisation(),
            accel=machine.accel(),
            vm_types=machine.vm_types(),
            vhost_net=Path("/dev/vhost-net").exists(),
            stack=machine.stack(module.params["firmware"]),
        )
    module.exit_json(changed=False, **facts)


if __name__ == "__main__":
    main()
