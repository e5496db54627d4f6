"""Which host CPUs a boot's threads get."""

from __future__ import annotations

from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record


def pin(size: Record, guests: int, facts: Record, settings: Record) -> Record:
    """Give each vCPU and each emulator a core, and the local load generator the rest.

    Cores are handed out from the top, as the host's own work gathers on CPU 0.
    """
    cores: dict[tuple[int, int], list[int]] = {}
    for cpu in sorted(facts["cpus"], key=lambda cpu: (cpu["node"], cpu["cpu"])):
        cores.setdefault((cpu["socket"], cpu["core"]), []).append(cpu["cpu"])
    free = [threads[0] for threads in cores.values()]
    needed = size["vcpus"] * guests
    shared = len(free) < needed + guests + 1
    if len(free) < needed:
        free = [cpu for threads in cores.values() for cpu in threads]
    vcpus, rest = free[-needed:], free[:-needed] or free
    placed = [
        {"vcpus": vcpus[i * size["vcpus"] : (i + 1) * size["vcpus"]], "emulator": rest if shared else [rest[-1 - i]]}
        for i in range(guests)
    ]
    return {"guests": placed, "load": rest if shared else rest[:-guests], "shared": shared}
