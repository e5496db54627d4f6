"""What provisioning asks of a host before it installs the stack, and afterwards."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from ..system.shell import Failure, attempt, tail

_URI = "qemu:///system"
# What community.libvirt does. A process of its own finds packages that came after this one began.
_AS_ANSIBLE = f"import libvirt, lxml.etree; libvirt.open({_URI!r}).listAllDomains()"
_FAMILIES = {"debian": "Debian", "ubuntu": "Debian", "rhel": "RedHat", "fedora": "RedHat", "centos": "RedHat"}


@dataclass(frozen=True)
class System:
    distribution: str
    distribution_version: str
    os_family: str = "Debian"
    codename: str = ""

    def __str__(self) -> str:
        return f"{self.distribution} {self.distribution_version or self.codename}".strip()

    def precedes(self, release: str) -> bool:
        """Debian's testing and unstable have no number, and follow every release."""
        own, other = ([*map(int, re.findall(r"\d+", text))] for text in (self.distribution_version, release))
        return bool(own) and own < other


@dataclass(frozen=True)
class Libvirt:
    library: str  # its version
    versions: list[str]  # of the library and of QEMU, each behind its name


def system(release: Mapping[str, str]) -> System:
    """From the keys of os-release(5)."""
    name = release["ID"]
    family = next((_FAMILIES[one] for one in (name, *release.get("ID_LIKE", "").split()) if one in _FAMILIES), "")
    version, codename = release.get("VERSION_ID", ""), release.get("VERSION_CODENAME", "")
    return System("RHEL" if name == "rhel" else name.capitalize(), version, family, codename)


def libvirt() -> Libvirt:
    """Fails unless all that starts guests works."""
    said = ""
    for command in (
        ["qemu-img", "--version"],
        ["virsh", "--connect", _URI, "version"],
        [sys.executable, "-c", _AS_ANSIBLE],
    ):
        if (done := attempt(*command, limit=300)).status:
            raise Failure(tail(done.err, 2) or f"{command[0]} ended with status {done.status}")
        said += done.out
    library = re.search(r"library: libvirt ([0-9.]+)", said)
    versions = re.findall(r"(?:library|hypervisor): (.+)", said)
    return Libvirt(library[1] if library else "", [*dict.fromkeys(versions)])
