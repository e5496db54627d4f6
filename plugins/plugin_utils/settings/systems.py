"""Which operating systems the lab provisions, and each one's route to SNP and TDX."""

from __future__ import annotations

from ...module_utils.provisioning.survey import System
from ..common.refusal import Refusal
from .declared import Settings

_OLDEST = {"Debian": "13", "Ubuntu": "24.04"}
# The first release whose own packages can host a technology.
_SINCE = {("Debian", "snp"): "13", ("Ubuntu", "snp"): "25.04", ("Ubuntu", "tdx"): "25.10"}
_ROUTES = {
    ("Debian", "tdx"): (
        "Debian's kernels, those of backports too, are built without INTEL_TDX_HOST. Set lab_stack=backports and "
        "build one with playbooks/stack.yml -e lab_build=debian-tdx, or install Ubuntu 26.04."
    ),
    ("Ubuntu", "tdx"): (
        "Upgrade to Ubuntu 26.04. To stay on this release, build kernel, QEMU and firmware with lab_build, or take "
        "Canonical's ended TDX preview with lab_stack=extra; see docs/intel.md."
    ),
    ("Ubuntu", "snp"): (
        "It takes libvirt 10.5, which neither AMD's stack nor lab_build brings. Upgrade to Ubuntu 26.04, or "
        "install a newer libvirt beside kernel, QEMU and firmware, and set lab_stack=existing; see docs/amd.md."
    ),
}
_OWN_STACK = "install QEMU, libvirt and OVMF yourself and set lab_stack=existing"


def _refuse(system: System, settings: Settings) -> None:
    name = system.distribution
    known = "Debian 13, Ubuntu 24.04 and later"
    if system.os_family not in ("Debian", "RedHat"):
        raise Refusal(f"The lab cannot use {system}. It runs on {known}, and with your own stack on the RHEL family.")
    if settings.stack != "existing":
        if name not in _OLDEST or system.precedes(_OLDEST[name]):
            raise Refusal(
                f"The lab installs its stack on {known}, not on {system}. Take one of those, or {_OWN_STACK}."
            )
        if settings.stack == "backports" and name != "Debian":
            raise Refusal(f"lab_stack=backports is Debian's alone. On {system}, use distribution, extra or existing.")
    asked = {"lab_build": settings.build, "lab_kernel_packages": settings.kernel_packages}
    if system.os_family == "RedHat" and (debians := [key for key, value in asked.items() if value]):
        raise Refusal(
            f"{debians[0]} needs Debian's packages, which {system} cannot take. "
            "Leave it out for this host, and install the kernel, QEMU and firmware yourself."
        )


def judge(system: System, settings: Settings) -> list[str]:
    """Refuses what cannot be provisioned. What can host plain guests alone gets a remark, as those can be measured."""
    _refuse(system, settings)
    key = (system.distribution, settings.technology)
    if key not in _ROUTES or (key in _SINCE and not system.precedes(_SINCE[key])):
        return []
    # For TDX any libvirt will do, so a build makes up for all that the release lacks.
    if settings.stack in ("extra", "existing") or (settings.build and settings.technology == "tdx"):
        return []
    return [
        f"The packages of {system} cannot host {settings.technology.upper()} guests, only plain ones. {_ROUTES[key]}"
    ]
