"""TDX and its quotes. Each list runs from the silicon up, so causes come before effects."""

from __future__ import annotations

import re

from ...module_utils.hardware import encryption
from ...module_utils.hardware.registers import (
    FEATURE_CONTROL,
    FEATURES,
    KEY_SPLIT,
    MCHECK,
    PLATFORM_INFO,
    SEAM_RANGE,
    SGX_DEBUG,
    TME_ACTIVATE,
    bits,
)
from . import diagnosis, findings, known
from .diagnosis import Diagnosis
from .findings import FAIL, PASS, PROVISION, SELFTEST, UNKNOWN, Finding, holds, msr_bit
from .host import Host, version

_TDX, _SAPPHIRE_RAPIDS = 5, 143
_GRANITE_RAPIDS = ([173], [174])
_CPU = ("bare metal", "CPU")
_STARTED = r"tdx: (TDX-)?module initialized"


def launch(host: Host) -> list[Finding]:
    causes = [
        findings.bare_metal(host, "tdx"),
        _silicon(host),
        *_bios(host),
        # Where TDX works, these matter to quotes alone.
        *([] if host.parameter("tdx") else _sgx(host)),
        findings.kvm(host, "kvm_intel", "vmx"),
        _kernel(host),
        _hibernation(host),
        _options(host),
    ]
    causes.append(_module(host, causes))
    return [*causes, _vm_type(host, causes), *findings.stack(host, "tdx")]


def attestation(host: Host) -> list[Finding]:
    missing = [device for device in ("/dev/sgx_enclave", "/dev/sgx_provision") if device not in host.devices]
    chain = launch(host)
    chain += [finding for finding in _sgx(host) if finding not in chain]
    chain += [
        Finding(
            "production CPU",
            *msr_bit(host, PLATFORM_INFO, 27, 0),
            "a production part",
            "Intel's service has no certificates for engineering samples. TDs run on them, but cannot be attested.",
            _CPU,
        ),
        _zero(host, "SGX debug", SGX_DEBUG, "SGX's debug mode off", "In the BIOS, disable SGX's debug mode."),
        Finding(
            "SGX devices",
            *holds(not missing, f"missing: {', '.join(missing) or 'none'}"),
            "/dev/sgx_enclave and /dev/sgx_provision",
            "Enable SW Guard Extensions (SGX) in the BIOS, and boot a kernel with CONFIG_X86_SGX, without nosgx.",
            ("SGX", "memory check"),
        ),
        *_quote_service(host),
    ]
    seen = "running services do not show that Intel knows this platform; only a quote does"
    after = tuple(finding.check for finding in chain)
    fix = f"{SELFTEST}, which fetches and verifies one."
    return [*chain, Finding("quote", UNKNOWN, seen, "one real quote", fix, after, decisive=True)]


def _silicon(host: Host) -> Finding:
    leaf = host.leaf(FEATURES)
    if host.bit(SEAM_RANGE, 11) or host.parameter("tdx"):
        sight = PASS, host.cpu
    elif len(host.model) == 2 and host.model[0] == 6 and host.model[1] < _SAPPHIRE_RAPIDS:
        sight = FAIL, f"{host.cpu} is older than Sapphire Rapids"
    elif leaf is None:
        sight = UNKNOWN, "CPUID cannot be read"
    else:
        sight = holds(bits(leaf[2], 13), f"CPUID 7 ECX bit 13 (TME) is {bits(leaf[2], 13)} on this {host.cpu}")
    fix = "TDX needs a Xeon of the 5th generation (Emerald Rapids) or later, or one of the few Sapphire Rapids with it."
    return Finding("CPU", *sight, "TME and TDX in the silicon", fix, ("bare metal",))


def _bios(host: Host) -> list[Finding]:
    vmx = msr_bit(host, FEATURE_CONTROL, 2, 1, r"(VMX|kvm).*disabled by bios")
    if "vmx" in host.flags:
        vmx = PASS, "the CPU's flags have vmx"
    return [
        Finding(
            "virtualisation",
            *vmx,
            "VT-x allowed",
            "In the BIOS, enable VT-x, which may be called VMX or Virtualization Technology.",
            ("bare metal",),
        ),
        Finding(
            "TME",
            *msr_bit(host, TME_ACTIVATE, 1, 1, "tme: not enabled by BIOS"),
            "memory encryption on",
            "In the BIOS, enable Memory Encryption (TME) and Total Memory Encryption Multi-Tenant (TME-MT); "
            "on a Dell, set Memory Encryption to Multiple Keys.",
            _CPU,
        ),
        Finding("TDX switch", *msr_bit(host, SEAM_RANGE, 11), "TDX enabled", _all_settings(), (*_CPU, "TME")),
        _keys(host),
    ]


def _keys(host: Host) -> Finding:
    slots = encryption.slots("", None, host.register(KEY_SPLIT))["tdx"]
    usable = encryption.slots(host.capacity, None, None)["tdx"]
    if usable and (slots is None or usable < slots):
        sight = holds(usable >= host.guests, f"the kernel has keys for {usable} TDs")
    elif slots is not None:
        sight = holds(slots >= host.guests, f"MSR 0x87 gives TDX {host.register(KEY_SPLIT, 63, 32)} keys")
    elif line := host.logged("too few private KeyIDs"):
        sight = FAIL, line
    else:
        sight = findings.unreadable(host, KEY_SPLIT)
    wanted = f"at least {host.guests + 1}: one per TD, and the module's own"
    return Finding("key split", *sight, wanted, "In the BIOS, raise TME-MT/TDX key split.", ("TME", "TDX switch"))


def _zero(host: Host, check: str, number: int, wanted: str, fix: str) -> Finding:
    value = host.register(number)
    sight = findings.unreadable(host, number) if value is None else holds(not value, f"MSR {number:#x} is {value:#x}")
    return Finding(check, *sight, wanted, fix, (*_CPU, "TME"))


def _sgx(host: Host) -> list[Finding]:
    fix = "In the BIOS, enable SW Guard Extensions (SGX)."
    reset = "For 0x1861, use SGX Factory Reset in the BIOS. Otherwise check the DIMM population that TDX asks for."
    return [
        Finding("SGX", *msr_bit(host, FEATURE_CONTROL, 18), "SGX enabled", fix, (*_CPU, "TME")),
        _zero(host, "memory check", MCHECK, "0, for no error in the start-up check", reset),
    ]


def _kernel(host: Host) -> Finding:
    if host.config is not None and host.config.get("INTEL_TDX_HOST") != "y" and not host.parameter("tdx"):
        sight = FAIL, f"Linux {host.kernel} was built without CONFIG_INTEL_TDX_HOST"
    elif host.parameters is None:
        sight = UNKNOWN, "kvm_intel is not loaded"
    else:
        found = "tdx" in host.parameters
        sight = holds(found, f"kvm_intel of Linux {host.kernel} {'has' if found else 'lacks'} the parameter tdx")
    fix = (
        "Boot Linux 6.16 or later with CONFIG_INTEL_TDX_HOST and CONFIG_KVM_INTEL_TDX, as Ubuntu 26.04 and later "
        "have. Debian's kernels, backports included, lack them."
    )
    after = ("KVM",) if sight[0] == UNKNOWN else ("bare metal",)
    return Finding("kernel", *sight, "a kernel that can host TDX", fix, after)


def _hibernation(host: Host) -> Finding:
    """The flag is dropped for hibernation even under a correct BIOS, and stays although the module fails."""
    available = host.hibernation not in ("", "[disabled]") and not host.arguments("nohibernate|hibernate=no")
    if line := host.logged("tdx: .*Hibernation support is enabled"):
        sight = FAIL, line
    elif available and "tdx_host_platform" not in host.flags and not host.parameter("tdx"):
        sight = FAIL, "hibernation is available, and the CPU's flags lack tdx_host_platform"
    else:
        sight = PASS, "it is not in the way"
    fix = f"Boot with nohibernate. {PROVISION} adds it."
    return Finding("hibernation", *sight, "hibernation off", fix, ("bare metal", "kernel"))


def _options(host: Host) -> Finding:
    """KVM resets the parameter when TDX fails, so what counts is whether it was asked for."""
    fix = f"Boot with kvm_intel.tdx=1. {PROVISION} adds it."
    if host.parameter("tdx"):
        sight = PASS, "kvm_intel's tdx is Y"
    elif said := diagnosis.first(host.log, "tdx-options"):
        sight, fix = findings.stated(said)
    else:
        asked = host.asked("kvm_intel", "tdx")
        sight = holds(asked, f"kvm_intel.tdx=1 is {'' if asked else 'not '}on the command line or in modprobe.d")
    return Finding("kernel options", *sight, "kvm_intel.tdx=1, with EPT and APICv", fix, ("bare metal", "kernel"))


def _module(host: Host, causes: list[Finding]) -> Finding:
    """`BIOS enabled` in the log only says that the keys are split."""
    fix, after = _all_settings(), tuple(cause.check for cause in causes)
    number = _module_version(host)
    if host.offers(_TDX) or host.logged(_STARTED):
        sight = PASS, f"started; version: {number or 'not shown by this kernel'}"
    elif said := _module_failure(host):
        sight, fix = findings.stated(said)
        # It was tried, so the kernel and its options are not to blame; if it answered, nor is the BIOS.
        silent = said.root.failure.vague or said.root.failure.is_one_of("tdx-module-missing")
        after = (*_CPU, "TME", "TDX switch", "key split", "SGX", "memory check") if silent else _CPU
        needed = (2, 0) if host.model[1:] in _GRANITE_RAPIDS else (1, 5)
        if number:
            sight = FAIL, f"{sight[1]} The module's version is {number}."
        if number and version(number) < needed and (silent or said.root.failure.is_one_of("tdx-module-seamcall")):
            sight, fix = (FAIL, f"{sight[1]} That is outdated."), known.named("tdx-module-outdated").fix
        elif number and said.root.failure.vague:
            fix = "The version is not to blame. Power-cycle; if it stays, try a newer kernel, then a newer BIOS."
    else:
        sight = (PASS, "kvm_intel's tdx is Y") if host.parameter("tdx") else (UNKNOWN, host.silence())
    return Finding("TDX module", *sight, "a module that the BIOS has loaded and the kernel has started", fix, after)


def _module_failure(host: Host) -> Diagnosis | None:
    # These two have checks of their own.
    lines = [line for line in host.log if not re.search("Hibernation support|too few private KeyIDs", line)]
    return diagnosis.first(lines, "tdx-module-*", "tdx-cpu*")


def _module_version(host: Host) -> str:
    line = host.logged("TDX module: .*major_version|tdx: Module version: ")
    found = re.search(r"major_version (\d+), minor_version (\d+)|version: (\d+)\.(\d+)", line)
    return host.tdx_module or (".".join(filter(None, found.groups())) if found else "")


def _all_settings() -> str:
    return known.named("tdx-module-missing").fix


def _vm_type(host: Host, causes: list[Finding]) -> Finding:
    sight = findings.vm_type(host, "tdx")
    fix = f"Reboot if kvm_intel.tdx=1 was set since the last boot. Otherwise: {_all_settings()}"
    after = tuple(cause.check for cause in causes)
    return Finding("VM type", *sight, "KVM offers TDX guests", fix, after, decisive=True)


def _quote_service(host: Host) -> list[Finding]:
    state, port = host.services.get("qgsd"), host.quote_port
    running = holds(state == "active", f"qgsd is {state}") if state else (UNKNOWN, "systemd could not be asked")
    listens = f"; /etc/qgs.conf names vsock port {port}" if port else ""
    if host.quote_socket == "none":
        socket = FAIL, "quote_socket is none"
    elif host.quote_socket.startswith("vsock:"):
        same = host.quote_socket.endswith(f":{port}")
        socket = PASS if same else UNKNOWN if port is None else FAIL, f"TDs ask at {host.quote_socket}{listens}"
    elif host.quote_socket_found is None:
        socket = UNKNOWN, "only root can look for the socket"
    else:
        found = host.quote_socket_found
        socket = holds(found, f"{host.quote_socket} {'exists' if found else 'is missing'}{listens}")
    return [
        Finding(
            "quote service",
            *running,
            "qgsd running",
            f"Install tdx-qgs and start qgsd. {PROVISION} does so where the packages can be had.",
            ("SGX devices",),
        ),
        Finding(
            "quote socket",
            *socket,
            "the service listens where TDs ask",
            f"Upstream libvirt needs the Unix socket: take the port out of /etc/qgs.conf, as {PROVISION} does. "
            "For Canonical's, set lab_variant_settings: {quote_socket: 'vsock:2:4050'}.",
            ("quote service",),
        ),
        _pccs(host),
        _quote_log(host),
    ]


def _pccs(host: Host) -> Finding:
    state = host.services.get("pccs") or "not known to systemd"
    if state == "active" or host.pccs_local is False:
        sight = PASS, f"pccs is {state}" + ("" if state == "active" else ", and quotes use another host's")
    elif host.pccs_local:
        sight = FAIL, f"pccs is {state}, and /etc/sgx_default_qcnl.conf names this host's"
    else:
        sight = UNKNOWN, f"pccs is {state}, and the evidence does not say whether quotes use another host's"
    fix = "Install sgx-dcap-pccs and start pccs; `journalctl -u pccs` says why it stopped. Or correct pccs_url."
    return Finding("PCCS", *sight, "a certificate cache that answers", fix, _CPU)


def _quote_log(host: Host) -> Finding:
    check, wanted = "quote errors", "no failed quote since qgsd started"
    sight, fix, after = (PASS, "qgsd has logged none"), "", ["SGX devices"]
    if said := diagnosis.first(host.quote_log, "quote-*"):
        sight, fix = findings.stated(said)
        if said.root.failure.is_one_of("quote-registration*", "quote-platform-unknown"):
            check, wanted = "registration", "Intel has a certificate for this platform"
            after += ["production CPU", "SGX debug"]
        elif said.root.failure.is_one_of("quote-connect", "quote-network", "quote-service"):
            after += ["PCCS"]
    elif host.quote_log:
        sight = UNKNOWN, f"cannot tell whether this cost a quote: {host.quote_log[0]}"
        fix, after = "Read `journalctl -u qgsd`.", [*after, "production CPU", "SGX debug"]
    return Finding(check, *sight, wanted, fix, tuple(after))
