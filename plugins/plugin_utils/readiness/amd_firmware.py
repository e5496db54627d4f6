"""What AMD's secure processor and its firmware say of themselves."""

from __future__ import annotations

import re

from ...module_utils.hardware.registers import bits
from . import diagnosis, findings, known
from .findings import FAIL, PASS, SELFTEST, UNKNOWN, Finding, Sight, holds
from .host import Host, version

_CPU = ("bare metal", "CPU")
_SEV_STOPPED = ("sev-start", "sev-psp-*", "sev-nv-file", "sev-no-memory", "sev-driver")
_SNP_STOPPED = ("snp-start*",)
_ZEN_3_AND_4, _ZEN_5 = 0x19, 0x1A


def chain(host: Host, kind: str) -> list[Finding]:
    """SNP starts first, and where it fails, SEV's failure follows from that."""
    if kind != "snp":
        return [_secure_processor(host, kind), *([_allows_es(host)] if kind == "sev_es" else [])]
    snp, stopped = _snp_firmware(host), diagnosis.first(host.log, *_SEV_STOPPED, *_SNP_STOPPED)
    if snp.status == FAIL and stopped and stopped.root.failure.is_one_of(*_SNP_STOPPED):
        return [snp, _secure_processor(host, kind)]
    return [_secure_processor(host, kind), snp]


def _secure_processor(host: Host, kind: str) -> Finding:
    """KVM may announce support although the firmware never started, so that failure counts whatever KVM says."""
    status, config = host.sev_status or {}, host.config or {}
    stopped = None if status.get("state") else diagnosis.first(host.log, *_SEV_STOPPED, *_SNP_STOPPED)
    fix, decisive = "", False
    if kind != "sev" and (no_memory := diagnosis.first(host.log, "es-no-tmr")):
        sight, fix = findings.stated(no_memory)
    elif stopped and diagnosis.first(host.log, *_SEV_STOPPED):
        sight, fix = findings.stated(stopped)
    elif config.get("KVM_AMD") == "y" and config.get("CRYPTO_DEV_CCP_DD") == "m":
        sight, fix = (FAIL, "KVM is built in, and ccp is a module"), "Use a kernel with CONFIG_KVM_AMD=m."
    elif "/dev/sev" not in host.devices:
        sight, fix = (FAIL, "/dev/sev is missing"), "Run `modprobe ccp`, then reload kvm_amd. Check for a blacklist."
    elif stopped and status:
        # Some kernels go on to SEV after SNP has failed, and some only at the first launch.
        (_, said), fix = findings.stated(stopped)
        sight, decisive = (UNKNOWN, f"SEV has not started, and only a launch shows whether it can after: {said}"), True
    elif status:
        sight = PASS, f"SEV firmware {status.get('major')}.{status.get('minor')} build {status.get('build')}"
    else:
        sight = PASS, host.logged("SEV API:") or "/dev/sev exists"
    after = (*_CPU, "SMEE", "SMM lock", "SNP firmware")
    return Finding("secure processor", *sight, "the SEV firmware running, behind /dev/sev", fix, after, decisive)


def _api(host: Host) -> tuple[int, int, int] | None:
    if status := host.snp_status or host.sev_status:
        return status.get("major", 0), status.get("minor", 0), status.get("build", 0)
    found = re.search(r"API:(\d{1,3})\.(\d{1,3})(?: build:(\d{1,3}))?", host.logged(r"SEV(-SNP)? API:\d"))
    return (int(found[1]), int(found[2]), int(found[3] or 0)) if found else None


def _snp_firmware(host: Host) -> Finding:
    status, api, fix = host.snp_status or {}, _api(host), ""
    stopped = diagnosis.first(host.log, *_SNP_STOPPED)
    after: tuple[str, ...] = ("secure processor", "SMEE", "RMP table", "IOMMU", "SEV-SNP Support", "CPUs online")
    after += ("kernel", "kernel options")
    if api and (0, 0, 0) < api < (1, 51, 0):
        old = known.named("snp-start-old-firmware")
        said = f"; {stopped.root.line}" if stopped else ""
        # No other repair makes it newer.
        sight, fix, after = (FAIL, f"SEV firmware {api[0]}.{api[1]}{said}"), old.fix, _CPU
    elif status.get("state") == 1:
        sight = PASS, f"SNP firmware {status.get('major')}.{status.get('minor')} build {status.get('build')}"
    elif stopped := stopped or diagnosis.first(host.log, "snp-cpus-offline"):
        (_, said), fix = findings.stated(stopped)
        booted = {True: " The host was booted through UEFI.", False: " The host was booted in legacy mode.", None: ""}
        sight = FAIL, said + (booted[host.uefi] if "UEFI" in fix else "")
    elif line := host.logged(r"SEV-SNP API:"):
        sight = PASS, line
    elif host.offers(4) and version(host.kernel) >= (7, 3):
        sight = PASS, "KVM offers SNP, which this kernel does only once the firmware has started it"
    else:
        sight = UNKNOWN, f"the firmware does not confirm SNP, and {host.silence()}"
        fix, after = f"Check again as root after a reboot. {SELFTEST} to try a launch.", (*after, "ASIDs", "KVM")
    return Finding("SNP firmware", *sight, "version 1.51 or later, with SNP started", fix, after, decisive=True)


def _allows_es(host: Host) -> Finding:
    """Kernels before 7.3 offer SEV-ES although the firmware will refuse it."""
    status, sight = host.snp_status or {}, (PASS, "SNP is off")
    if status.get("state") == 1 or host.logged("SEV-SNP API:") or (host.offers(4) and not status):
        sight = _beside_snp(host)
    if sight[0] != PASS and not status and diagnosis.first(host.log, *_SNP_STOPPED):
        sight = PASS, "SNP did not start"
    wanted = "SNP off, or firmware from before AMD-SB-3023, which refuses SEV-ES while SNP is on"
    after = (*_CPU, "ASIDs", "ciphertext hiding", "secure processor")
    return Finding("SEV-ES beside SNP", *sight, wanted, known.named("es-refused").fix, after, decisive=True)


def _beside_snp(host: Host) -> Sight:
    family, model = host.model if len(host.model) == 2 else (0, 0)
    if host.offers(4) and host.parameter("sev_es") and not host.offers(3):
        return FAIL, "SNP is on, and KVM withholds SEV-ES on the firmware's word"
    if family and family not in (_ZEN_3_AND_4, _ZEN_5):
        return PASS, "AMD-SB-3023 does not name this CPU"
    if family and host.snp_tcb:
        # As Linux's sev_firmware_allows_es has it.
        low, first = (24, 4) if family == _ZEN_5 else (48, 0x1B)
        svn = bits(int(host.snp_tcb, 16), low + 7, low) or 0
        return holds(svn < first, f"SNP is on with security version {svn}, and SEV-ES is refused from {first}")
    api = _api(host)
    if family and api and api[:2] <= (1, 55):
        first = 65 if family == _ZEN_5 else 35 if model < 0x10 else 49
        seen = (
            f"SNP is on with firmware {api[0]}.{api[1]} build {api[2]}, and SEV-ES is refused from 1.55 build {first}"
        )
        return holds(api < (1, 55, first), seen)
    if host.offers(3) and version(host.kernel) >= (7, 3):
        return PASS, "KVM offers SEV-ES, which this kernel does only if the firmware allows it"
    # Builds are counted anew in each API version, and those of later ones are not published.
    return UNKNOWN, "SNP is on, and without the firmware's TCB nothing tells whether it refuses SEV-ES"
