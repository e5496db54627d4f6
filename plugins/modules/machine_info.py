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

from dataclasses import dataclass
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.hardware import encryption, evidence
from ..module_utils.stacks import firmware, installed, qemu
from ..module_utils.system import conditions, machine, tracing
from ..module_utils.system.facts import Caches, HostFacts, MachineFacts
from ..module_utils.system.records import dump, load


@dataclass(frozen=True, kw_only=True)
class Question:
    firmware: str
    emulator: str
    files: list[str]
    confidential: bool
    launched: list[str]
    home: str
    nic: str
    peer_nic: str


def host_facts(common: MachineFacts, asked: Question) -> HostFacts:
    emulator, built = asked.emulator or machine.QEMU, installed.stacks(asked.home)
    # With these, the planner can put a variant's own QEMU and firmware in the place of the host's.
    stacks = built.values() if asked.confidential else []
    images = [f"{one['firmware'].dir}/{firmware.IMAGE}" for one in stacks if "firmware" in one]
    programs = {f"{one['qemu'].dir}/{qemu.PROGRAM}" for one in stacks if "qemu" in one}
    if asked.confidential:
        found = evidence.gather(asked.firmware, emulator, also=[*asked.launched, *images])
    else:
        found = {**evidence.glance(), **evidence.firmware_files(asked.launched)}
    cbitpos, slots, memory_encryption = encryption.facts()
    return HostFacts(
        **vars(common),
        cpus=machine.topology(),
        memory=machine.meminfo("MemTotal"),
        nodes=machine.nodes(),
        nic_node=machine.nic_node(asked.nic),
        peer_nic_node=machine.nic_node(asked.peer_nic),
        caches=Caches(l3_bytes=machine.l3_bytes()),
        virtualisation=machine.has_virtualisation(),
        accel=machine.accel(),
        vm_types=machine.vm_types(),
        native_tools=list(machine.package_versions(["e2fsprogs", "dmsetup"])),
        vhost_net=Path("/dev/vhost-net").exists(),
        stack=machine.stack(asked.firmware, emulator),
        qemu_objects=machine.qemu_objects(emulator),
        files={path: machine.checksum(path) for path in asked.files},
        built={name: {part: dump(one) for part, one in parts.items()} for name, parts in built.items()},
        tracing=tracing.facts(),
        cbitpos=cbitpos,
        slots=slots,
        memory_encryption=memory_encryption,
        evidence=found,
        emulators={program: evidence.stack(program) for program in programs},
    )


def main() -> None:
    module = AnsibleModule(
        {
            "packages": {"type": "list", "elements": "str", "default": []},
            "firmware": {"type": "str"},
            "emulator": {"type": "str", "default": ""},
            "files": {"type": "list", "elements": "str", "default": []},
            "confidential": {"type": "bool", "default": False},
            "launched": {"type": "list", "elements": "str", "default": []},
            "home": {"type": "str", "default": "/var/lib/cvmlab"},
            "nic": {"type": "str", "default": ""},
            "peer_nic": {"type": "str", "default": ""},
        },
        supports_check_mode=True,
    )
    facts = MachineFacts(
        addresses=machine.addresses(),
        description=conditions.description(),
        tuning=conditions.tuning(),
        tools=machine.package_versions(module.params["packages"]),
    )
    if module.params["firmware"]:
        facts = host_facts(facts, load(Question, module.params))
    module.exit_json(changed=False, **dump(facts))


if __name__ == "__main__":
    main()
