"""From a variant's name to its record: kind, settings and baseline. Nothing else reads these names."""

from __future__ import annotations

from ansible_collections.cvm.lab.plugins.plugin_utils import values
from ansible_collections.cvm.lab.plugins.plugin_utils.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.values import GIB, MIB, Record

KINDS = ("vm", "sev", "sev_es", "snp", "svsm", "tdx")
DEFAULTS: Record = {"swiotlb": False, "idle": "halt"}
MODIFIERS: dict[str, Record] = {
    "swiotlb": {"swiotlb": True},
    "poll": {"idle": "poll"},
    "hpoll": {"idle": "haltpoll"},
}
# Bits of KVM_CAP_VM_TYPES.
_VM_TYPE = {"sev": 2, "sev_es": 3, "snp": 4, "svsm": 4, "tdx": 5}
_SWIOTLB_SLOT = 2048


def resolve(text: str, settings: Record) -> Record:
    head, *tail = (part.strip() for part in text.split("+"))
    kind = values.choice("lab_variants", "variant", head, [*KINDS, "cvm"])
    kind = settings["lab_technology"] if kind == "cvm" else kind
    given = {values.choice(f"lab_variants, in '{text}'", "modifier", word, MODIFIERS) for word in tail}
    if {"poll", "hpoll"} <= given:
        raise Refusal(f"lab_variants: '{text}' cannot work, as idle=poll keeps haltpoll from starting. Pick one.")
    modifiers = [word for word in MODIFIERS if word in given]
    name = "+".join([kind, *modifiers])
    chosen = dict(DEFAULTS)
    for word in modifiers:
        chosen.update(MODIFIERS[word])
    return {"name": name, "kind": kind, "settings": chosen, "baseline": "" if name == "vm" else "vm"}


def check_host(variant: Record, facts: Record) -> None:
    kind = variant["kind"]
    if kind == "vm":
        return
    if not (facts["vm_types"] or 0) >> _VM_TYPE[kind] & 1:
        cause = "its KVM does not offer that type of guest" if facts["accel"] == "kvm" else "it has no KVM"
        raise Refusal(
            f"this host cannot run {kind} guests: {cause}. Enable it in the BIOS and the kernel, "
            "or measure the I/O path alone with -e lab_variants=vm,vm+swiotlb."
        )
    raise Refusal(f"the lab has no domain for {kind} guests. Use lab_variants=vm,vm+swiotlb.")


def kernel_arguments(variant: Record, memory: int) -> list[str]:
    chosen, arguments = variant["settings"], []
    if chosen["swiotlb"]:
        # The pool that a confidential guest of this size would give itself.
        pool = min(max(memory * 6 // 100, 64 * MIB), GIB)
        arguments.append(f"swiotlb={pool // _SWIOTLB_SLOT},force")
    if chosen["idle"] == "poll":
        arguments.append("idle=poll")
    if chosen["idle"] == "haltpoll":
        arguments.append("cpuidle_haltpoll.force=Y")
    return arguments
