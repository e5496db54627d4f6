"""Guest sizes by name."""

from __future__ import annotations

from ansible_collections.cvm.lab.plugins.plugin_utils import values
from ansible_collections.cvm.lab.plugins.plugin_utils.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.values import GIB, MIB, Record

DEFAULT = "medium"
# vCPUs and GiB. From small up they are those of Misono et al., which differ by vendor at the top.
_COMMON = {"tiny": (1, 1), "small": (1, 8), "medium": (8, 64)}
_BY_TECHNOLOGY = {
    "snp": {"large": (32, 256), "xlarge": (64, 512)},
    "tdx": {"large": (28, 128), "xlarge": (56, 256)},
}
_HOST_RESERVE = GIB


def known(settings: Record) -> dict[str, Record]:
    table = {**_COMMON, **_BY_TECHNOLOGY[settings["lab_technology"]]}
    sizes = {name: {"name": name, "vcpus": vcpus, "memory": gib * GIB} for name, (vcpus, gib) in table.items()}
    for name, given in values.mapping("lab_size_definitions", settings["lab_size_definitions"]).items():
        where = f"lab_size_definitions.{name}"
        size = values.mapping(where, given, ("vcpus", "memory"))
        memory = values.size_in_bytes(f"{where}.memory", size.get("memory", "")) // (2 * MIB) * (2 * MIB)
        if memory < 256 * MIB:
            raise Refusal(f"{where}.memory is too little to boot the guest. Give it 256M or more.")
        vcpus = values.whole(f"{where}.vcpus", size.get("vcpus", ""), 1, 255)
        sizes[name] = {"name": values.name(where, name), "vcpus": vcpus, "memory": memory}
    return sizes


def check_host(size: Record, guests: int, facts: Record) -> None:
    what = f"size {size['name']}" + (f" for {guests} guests" if guests > 1 else "")
    fix = "Choose a smaller one in lab_sizes, or define your own in lab_size_definitions."
    room = facts["memory"] - _HOST_RESERVE
    if size["memory"] * guests > room:
        raise Refusal(
            f"{what} needs {size['memory'] * guests / GIB:g} GiB of memory, "
            f"and the host can spare {room / GIB:.1f} GiB. {fix}"
        )
    if size["vcpus"] * guests > len(facts["cpus"]):
        raise Refusal(f"{what} needs {size['vcpus'] * guests} CPUs, and the host has {len(facts['cpus'])}. {fix}")
