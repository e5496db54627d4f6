"""SEV, SEV-ES, SNP, the SVSM and SNP's reports. Each list runs from the silicon up, so causes come before effects."""

from __future__ import annotations

from ...module_utils.hardware import encryption
from ...module_utils.hardware.registers import HWCR, RMP_BASE, RMP_CFG, RMP_END, SEV_LEAF, SYSCFG, VM_CR, bits
from . import amd_firmware, diagnosis, findings
from .findings import FAIL, NAMES, PASS, PROVISION, SELFTEST, UNKNOWN, UPSTREAM, WARNING, Finding, Sight, holds, msr_bit
from .host import Host

_MENU = "In the BIOS, under AMD CBS > CPU Common Options,"
# The bit in CPUID's EAX, the first EPYC that has it, and KVM's parameter.
_KINDS = {"sev": (1, "7001", "sev"), "sev_es": (3, "7002", "sev_es"), "snp": (4, "7003", "sev_snp")}
_CPU = ("bare metal", "CPU")


def launch(host: Host, kind: str) -> list[Finding]:
    causes = [
        findings.bare_metal(host, kind),
        _silicon(host, kind),
        *_bios(host),
        _asids(host, kind),
        *([_rmp(host), _iommu(host), _iommu_snp(host), _all_cpus(host)] if kind == "snp" else []),
        findings.kvm(host, "kvm_amd", "svm"),
        _kernel(host, kind),
        _options(host, kind),
        *([] if kind == "sev" else [_hiding(host, kind)]),
        *amd_firmware.chain(host, kind),
    ]
    return [*causes, _vm_type(host, kind, causes), *findings.stack(host, kind), _recycling(host)]


def svsm(host: Host) -> list[Finding]:
    vmpls, igvm = _eax(host, 5), "igvm-cfg" in (host.qemu_objects or [])
    base = [finding for finding in launch(host, "snp") if finding.check != "guest firmware"]
    named = f"{host.igvm} {'exists' if host.igvm_found else 'is missing'}" if host.igvm else "no IGVM file is named"
    base += [
        Finding("VMPLs", *vmpls, "VMPLs in the silicon", "Use an EPYC 7003 or later.", _CPU),
        Finding(
            "IGVM support",
            *holds(igvm, f"{host.emulator} {'has' if igvm else 'lacks'} igvm-cfg"),
            "igvm-cfg in `-object help`",
            "Use COCONUT's QEMU, configured with --enable-igvm.",
            ("QEMU",),
        ),
        Finding(
            "IGVM file",
            *holds(host.igvm_found, named),
            "a file that holds the SVSM and the firmware",
            "Put one on the host, and name it as in lab_variant_settings: {igvm: /srv/coconut-qemu.igvm}.",
        ),
    ]
    seen = f"only a launch shows whether Linux {host.kernel} can switch a guest between VMPLs"
    fix = f"Boot the kernel of coconut-svsm/linux that matches the QEMU. {SELFTEST} to try a launch."
    after = tuple(finding.check for finding in base)
    return [*base, Finding("SVSM kernel", UNKNOWN, seen, "COCONUT's host kernel", fix, after, decisive=True)]


def attestation(host: Host) -> list[Finding]:
    flags = (host.snp_status or {}).get("flags")
    masked = [name for bit, name in enumerate(("id", "key")) if bits(flags, bit)]
    sight = holds(not masked, f"the firmware masks the chip's {' and '.join(masked)}" if masked else "none is masked")
    if flags is None:
        sight = UNKNOWN, "the firmware could not be asked"
    elif bits(flags, 2):
        sight = PASS, "a VLEK is loaded"
    wanted = "reports that are signed and name the chip"
    fix = "Reboot without the masks, which a tool such as snphost has set."
    return [*launch(host, "snp"), Finding("chip key", *sight, wanted, fix, ("VM type",))]


def _eax(host: Host, bit: int) -> Sight:
    leaf = host.leaf(SEV_LEAF)
    if leaf is None:
        return UNKNOWN, "CPUID cannot be read"
    return holds(bits(leaf[0], bit), f"CPUID {SEV_LEAF:#x} EAX bit {bit} is {bits(leaf[0], bit)} on this {host.cpu}")


def _silicon(host: Host, kind: str) -> Finding:
    bit, first, _ = _KINDS[kind]
    fix = f"{NAMES[kind]} needs an EPYC {first} or later. If this is one: {_MENU} enable SMEE and SEV Control."
    return Finding("CPU", *_eax(host, bit), f"{NAMES[kind]} in the silicon", fix, ("bare metal",))


def _bios(host: Host) -> list[Finding]:
    svm = msr_bit(host, VM_CR, 4, 0, r"SVM disabled|kvm.*disabled by bios")
    if "svm" in host.flags and svm[0] == UNKNOWN:
        svm = PASS, "the CPU's flags have svm"
    return [
        Finding("virtualisation", *svm, "SVM allowed", "In the BIOS, enable SVM Mode.", ("bare metal",)),
        Finding(
            "SMEE",
            *msr_bit(host, SYSCFG, 23, 1, "memory encryption not enabled by BIOS"),
            "memory encryption enabled by the BIOS",
            f"{_MENU} set SMEE to Enable; Auto may leave it off. The kernel needs no mem_encrypt=on.",
            _CPU,
        ),
        Finding(
            "SMM lock",
            *msr_bit(host, HWCR, 0),
            "SMM locked, without which the kernel drops SEV",
            "Update the BIOS, or ask its vendor why it leaves SMM unlocked.",
            _CPU,
        ),
    ]


def _asids(host: Host, kind: str) -> Finding:
    leaf = host.leaf(SEV_LEAF)
    pool = "sev" if kind == "sev" else "sev_es"
    slots, usable = encryption.slots("", leaf, None)[pool], encryption.slots(host.capacity, None, None)[pool]
    sight = UNKNOWN, "CPUID does not give the ASIDs"
    if usable and (slots is None or usable < slots):
        sight = holds(usable >= host.guests, f"the kernel has {usable} ASIDs for it")
    elif leaf and slots is not None:
        sight = holds(slots >= host.guests, f"{slots} of {leaf[2]} ASIDs, as plain SEV's start at {leaf[3]}")
    limit = "below the number of ASIDs" if kind == "sev" else f"to {max(100, host.guests + 1)}"
    fix = (
        f"{_MENU} enable SEV Control and set SEV-ES ASID Space Limit {limit}, with its Limit Control on Manual "
        "where there is one. Dell calls it Minimum SEV non-ES ASID."
    )
    return Finding("ASIDs", *sight, f"at least {host.guests} for {NAMES[kind]}", fix, (*_CPU, "SMEE"))


def _rmp(host: Host) -> Finding:
    """An unreserved table can read as 0 to 0x1fff, so only bits 51:13 count."""
    base, end = host.register(RMP_BASE, 51, 13), host.register(RMP_END, 51, 13)
    fix = (
        f"{_MENU} set SNP Memory (RMP Table) Coverage to Enabled, not Custom. If there is no such option, "
        "or it has no effect, update the BIOS."
    )
    if said := diagnosis.first(host.log, "snp-rmp-*"):
        sight, fix = findings.stated(said)
    elif base is None or end is None:
        sight = findings.unreadable(host, RMP_BASE if base is None else RMP_END)
    elif not 0 < base <= end:
        sight = FAIL, f"no table is reserved: its MSRs read {host.register(RMP_BASE):#x} to {host.register(RMP_END):#x}"
    elif host.bit(RMP_CFG, 0) or not host.last_ram_address:
        sight = PASS, f"a table at {base << 13:#x}"
    else:
        # After a header of 16 KiB, 16 bytes stand for a page of 4 KiB.
        covered = max(((end - base + 1 << 13) - 2**14) * 256, 0)
        seen = f"it covers {covered / 2**30:.1f} GiB, and RAM ends at {host.last_ram_address / 2**30:.1f} GiB"
        sight = holds(covered > host.last_ram_address, seen)
    return Finding("RMP table", *sight, "a table that covers all RAM", fix, (*_CPU, "SMEE"))


def _iommu(host: Host) -> Finding:
    blamed = host.arguments(r"iommu=(pt|off)|amd_iommu=(off|pgtbl_v2)|iommu\.passthrough=(1|on|[yY])")
    by_default = (host.config or {}).get("IOMMU_DEFAULT_PASSTHROUGH") == "y"
    groups = host.iommu_groups
    described = ", ".join(f"{number} {kind or 'untyped'}" for kind, number in (groups or {}).items())
    # Some IOMMUs allow SNP with passthrough, so the outcome beats the configuration.
    if host.offers(4) or host.logged("IOMMU SNP support enabled"):
        sight = PASS, f"the kernel accepts it for SNP; groups: {described or 'not read'}"
    elif line := host.logged(r"IOMMU.*(passthrough mode|V2 page table)|SNP: IOMMU disabled"):
        sight = FAIL, line
    elif groups is None or "" in groups:
        sight = (FAIL, "its groups cannot be read") if blamed else (UNKNOWN, "its groups cannot be read")
    else:
        sight = holds(set(groups) - {"identity", "unmanaged", "blocked"}, f"groups: {described or 'none'}")
    fix = "In the BIOS, under AMD CBS > NBIO Common Options, enable IOMMU. Boot without iommu=pt or iommu=off."
    if blamed:
        sight = sight[0], f"{sight[1]}; the command line has {' '.join(blamed)}"
        fix = f"Remove {' '.join(blamed)} from the kernel's command line, and reboot."
    elif "V2 page" in sight[1]:
        fix = "Boot with amd_iommu=pgtbl_v1."
    elif by_default and groups != {}:
        fix = "Boot with iommu.passthrough=0: this kernel was built with CONFIG_IOMMU_DEFAULT_PASSTHROUGH."
    return Finding("IOMMU", *sight, "on and translating, with v1 page tables", fix, ("bare metal",))


def _iommu_snp(host: Host) -> Finding:
    if line := host.logged("IOMMU SNP (feature not enabled|support enabled)"):
        sight = holds("not enabled" not in line, line)
    else:
        sight = (PASS, "KVM offers SNP") if host.offers(4) else (UNKNOWN, host.silence())
    fix = "In the BIOS, under AMD CBS > NBIO Common Options, enable SEV-SNP Support. It is a switch of its own."
    return Finding("SEV-SNP Support", *sight, "SNP enabled in the IOMMU", fix, (*_CPU, "IOMMU"))


def _all_cpus(host: Host) -> Finding:
    limits = host.arguments(r"nosmt(=.*)?|maxcpus=.*|mitigations=.*nosmt.*")
    sight = PASS, "nothing shows that CPUs were offline when SNP started"
    if line := host.logged("not all CPUs online"):
        sight = FAIL, line
    elif limits and host.offline and not host.offers(4):
        sight = UNKNOWN, f"{len(host.offline)} CPUs are offline, and the command line has {' '.join(limits)}"
    fix = (
        f"Remove {' '.join(limits) or 'nosmt and maxcpus='} from the kernel's command line, and reboot. "
        "To be rid of SMT, turn it off in the BIOS."
    )
    return Finding("CPUs online", *sight, "every CPU online when SNP starts", fix, _CPU)


def _recycling(host: Host) -> Finding:
    """KVM's sev_flush_asids runs WBINVD on online CPUs alone, and the firmware's DF_FLUSH wants it of every one."""
    sight = PASS, "every CPU is online"
    if host.offline:
        sight = WARNING, f"{len(host.offline)} CPUs are offline, so launches may fail once every ASID has been used"
    fix = (
        "Bring them back, as with `echo on > /sys/devices/system/cpu/smt/control`, and boot without nosmt or maxcpus=. "
        "To be rid of SMT, turn it off in the BIOS."
    )
    return Finding("ASID reuse", *sight, "every CPU online while guests are launched", fix, (*_CPU, "CPUs online"))


def _kernel(host: Host, kind: str) -> Finding:
    name, config = _KINDS[kind][2], host.config
    if config is not None and config.get("KVM_AMD_SEV") != "y" and not host.parameter(name):
        sight = FAIL, f"Linux {host.kernel} was built without CONFIG_KVM_AMD_SEV"
    elif host.parameters is None:
        sight = UNKNOWN, "kvm_amd is not loaded"
    else:
        found = name in host.parameters
        sight = holds(found, f"kvm_amd of Linux {host.kernel} {'has' if found else 'lacks'} the parameter {name}")
    fix = (
        f"Boot Linux {UPSTREAM[kind][2]} or later with CONFIG_KVM_AMD_SEV, such as the standard kernel of Debian 13 "
        "or Ubuntu 26.04. Debian's cloud kernel lacks it."
    )
    after = ("KVM",) if sight[0] == UNKNOWN else ("bare metal",)
    return Finding("kernel", *sight, f"a kernel that can host {NAMES[kind]}", fix, after)


def _options(host: Host, kind: str) -> Finding:
    switches = ["sev", "sev_es", "sev_snp"][: list(_KINDS).index(kind) + 1]
    off = [f"kvm_amd.{name}=0" for name in switches if host.asked("kvm_amd", name) is False]
    off += host.arguments(r"sev=(.*,)?nosnp(,.*)?") if kind == "snp" else []
    needs = ["npt", "nrips"] + ([] if kind == "sev" else ["lbrv"])
    off += [f"kvm_amd.{name}=0" for name in needs if host.parameter(name) is False]
    works = host.parameter(switches[-1])
    fix = (
        f"Remove {' '.join(off) or 'them'} from the kernel's command line and /etc/modprobe.d, and reboot. "
        f"{PROVISION} sets kvm_amd's options."
    )
    sight = holds(works or not off, " ".join(off) or "none is off")
    return Finding("kernel options", *sight, f"no option that turns {NAMES[kind]} off", fix, ("bare metal",))


def _hiding(host: Host, kind: str) -> Finding:
    text = (host.parameters or {}).get("ciphertext_hiding_asids", "")
    taken = int(text) if text.isascii() and text.isdigit() and len(text) < 12 else 0
    shared = encryption.slots("", host.leaf(SEV_LEAF), None)["sev_es"]
    sight = PASS, "off"
    if taken and shared is not None:
        left = min(taken, shared) if kind == "snp" else max(shared - taken, 0)
        sight = holds(left >= host.guests, f"kvm_amd.ciphertext_hiding_asids={taken} leaves {NAMES[kind]} {left}")
    fix = "Change kvm_amd.ciphertext_hiding_asids, which is SNP's share of the ASIDs that it has with SEV-ES."
    return Finding("ciphertext hiding", *sight, f"at least {host.guests} of the ASIDs", fix, ("ASIDs",))


def _vm_type(host: Host, kind: str, causes: list[Finding]) -> Finding:
    sight = findings.vm_type(host, kind)
    fix = (
        "Settle what is unknown, reload kvm_amd with sev=1 sev_es=1 sev_snp=1, and read `dmesg`. "
        "If the parameter is Y, the firmware refuses this type: update the BIOS."
    )
    after = tuple(cause.check for cause in causes)
    return Finding("VM type", *sight, f"KVM offers {NAMES[kind]} guests", fix, after, decisive=True)
