"""A guest's whole description, so that neither the domain template nor the host has anything left to decide."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ..system.facts import Accel
from ..system.records import Omitted, OrEmpty


@dataclass(frozen=True, kw_only=True)
class Machine:
    """What a confidential guest and its twin have in common, but for the default backing."""

    cpu: str
    cpu_features: list[str]
    loader: str
    memory_backing: str
    locked: bool
    prealloc: bool
    split_irqchip: bool
    pmu_and_hpet: bool


@dataclass(frozen=True, kw_only=True)
class TdxSecurity:
    type: Literal["tdx"]
    policy: int
    quote_path: str
    quote_vsock: list[str]  # CID and port, or nothing
    td_arguments: Omitted[list[str]] = field(default_factory=list)  # for QEMU, where libvirt cannot launch it


@dataclass(frozen=True, kw_only=True)
class SevSecurity:
    type: str  # sev or sev-snp
    policy: int
    cbitpos: int | None  # None leaves it to libvirt
    measured: bool
    igvm_arguments: Omitted[list[str]] = field(default_factory=list)


LaunchSecurity = TdxSecurity | SevSecurity


@dataclass(frozen=True, kw_only=True)
class Nic:
    bridge: str
    address: str  # with its prefix length
    mac: str
    host: str  # the host's address on that bridge

    @property
    def ip(self) -> str:
        return self.address.partition("/")[0]


@dataclass(frozen=True, kw_only=True)
class MeasuredNic(Nic):
    mtu: int
    vhost: bool
    queues: int


@dataclass(frozen=True, kw_only=True)
class Cell:
    """A NUMA node of the guest: its vCPUs by index, and the host's nodes behind its memory."""

    vcpus: list[int]
    nodes: list[int]
    memory: int


@dataclass(frozen=True, kw_only=True)
class Pinning:
    """The host's CPUs for each kind of thread, and its nodes for the memory. Empty means anywhere."""

    vcpus: list[int] = field(default_factory=list)
    nodes: list[int] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    emulator: list[int] = field(default_factory=list)
    io: list[int] = field(default_factory=list)
    vhost: list[int] = field(default_factory=list)
    fill: Omitted[list[int]] = field(default_factory=list)  # for the threads that preallocate memory


@dataclass(frozen=True, kw_only=True)
class DiskOptions:
    """How the test disk is attached."""

    bus: str  # empty for native
    format: str
    iothread: bool
    aio: str
    cache: str
    poll_queues: int
    crypt: bool


@dataclass(frozen=True, kw_only=True)
class DiskTarget:
    """A real disk, or the folder for the lab's files and their size."""

    real: bool
    erasable: Omitted[bool] = False
    path: str
    size: Omitted[int] = 0
    passes: int  # of preconditioning


@dataclass(frozen=True, kw_only=True)
class Disk(DiskTarget, DiskOptions):
    """One guest's test disk. Here `path` is the disk or the file itself, and `size` is always known."""

    model: str
    serial: str
    mapping: str  # dm-crypt's, if any


@dataclass(frozen=True, kw_only=True)
class GuestSpec:
    name: str
    domain: str
    dir: str
    accel: Accel
    firmware: str
    # These three come from a built stack, in the place of the distribution's.
    emulator: Omitted[str] = ""
    kernel_dir: Omitted[str] = ""
    kernel_release: Omitted[str] = ""
    system_disk: Omitted[str] = ""  # of the user's own image, which then gives the kernel too
    machine: Machine
    security: OrEmpty[LaunchSecurity]
    vcpus: int
    memory: int
    cpus: Pinning
    array_mib: int  # an array that defeats the caches
    iommu: bool  # whether virtio goes through the DMA layer, and so bounces
    control: Nic
    link: MeasuredNic
    arguments: list[str]  # the kernel's
    timed: Omitted[bool] = False  # whether its boot is what is measured
    native: Omitted[bool] = False
    disk: Omitted[Disk | None] = None
    iothreads: Omitted[int | None] = None  # set with `disk`


@dataclass(frozen=True, kw_only=True)
class BootSpec:
    """The argument `boot` of the module boot_step."""

    guests: list[GuestSpec]
    image: str  # its folder
    home: str
    limit: float
    launch_failed: bool = False
    domains: Omitted[dict[str, str]] = field(default_factory=dict)  # by guest, for the step `start`
    # The scripts of the step `prove`.
    evidence: Omitted[str] = ""
    attach: Omitted[str] = ""


@dataclass(frozen=True, kw_only=True)
class FixtureSpec:
    """The argument `rig` of the module fixture_step."""

    guest: GuestSpec
    home: str
    limit: float
    run: str = ""  # the run's name, for the step `disk`
    init: str = ""  # the script, for the step `native`


@dataclass(frozen=True, kw_only=True)
class Examination:
    """The argument `job` of the module examine_step."""

    guest: GuestSpec
    home: str
    limit: float = 0
    script: str = ""
    variables: dict[str, str | float] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # paths on the host, by name
    marker: str = ""  # in hex, for the step `search`


@dataclass(frozen=True, kw_only=True)
class InteractiveSpec:
    """What a host reads of the argument `record` of the module interactive_guest. It stores the whole."""

    guest: GuestSpec
    place: int  # of its addresses
    limit: float
