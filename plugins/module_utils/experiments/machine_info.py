"""Facts for the planner."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..hardware import encryption, evidence
from ..stacks import firmware, installed, qemu
from ..system import conditions, machine, tracing
from ..system.facts import Caches, HostFacts, MachineFacts
from ..system.records import JsonObject, dump, load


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


def answer(params: JsonObject) -> JsonObject:
    facts = MachineFacts(
        addresses=machine.addresses(),
        description=conditions.description(),
        tuning=conditions.tuning(),
        tools=machine.package_versions(load(list[str], params["packages"])),
    )
    return dump(host_facts(facts, load(Question, params)) if params["firmware"] else facts)
