"""Evidence of healthy hosts, written from the kernel's sources and public reports. No such host produced it."""

from ansible_collections.cvm.lab.plugins.plugin_utils.readiness import host, verdicts

GIB = 2**30
RMP = 0x1000_0000


def _common():
    return {
        "cvmlab_evidence": 1,
        "root": True,
        "log_complete": True,
        "emulator": "/usr/bin/qemu-system-x86_64",
        "qemu": "QEMU emulator version 11.1.4",
        "qemu_objects": ["iothread", "sev-guest", "sev-snp-guest", "tdx-guest"],
        "libvirt": "12.9.0",
        "firmware": "/usr/share/ovmf/OVMF.fd",
        "firmware_files": {"/usr/share/ovmf/OVMF.fd": ["sev_es", "snp", "tdx"]},
    }


def changed(evidence, **changes):
    """A mapping is merged into the one that is there, and `...` removes its key."""
    merged = dict(evidence)
    for key, value in changes.items():
        if isinstance(value, dict) and value and isinstance(merged.get(key), dict):
            value = {name: item for name, item in {**merged[key], **value}.items() if item is not ...}
        merged[key] = value
    return merged


def sev_leaf(eax=0b111011, cbit=51, highest=1006, first_plain=100):
    return {"0x8000001f": [eax, 4 << 12 | 6 << 6 | cbit, highest, first_plain]}


def amd(**changes):
    """An EPYC 9654P with 256 GiB."""
    healthy = {
        **_common(),
        "host": "amd1",
        "vendor": "AuthenticAMD",
        "cpu": "AMD EPYC 9654P",
        "model": [25, 17],
        "flags": ["svm", "sev", "sev_es", "sev_snp"],
        "cpuid": sev_leaf(),
        "msr": {
            "0xc0010114": "0x8",
            "0xc0010010": hex(0b111 << 23),
            "0xc0010015": "0x1",
            "0xc0010132": hex(RMP),
            "0xc0010133": hex(RMP + 2**14 + 258 * GIB // 256 - 1),
            "0xc0010136": None,
        },
        "last_ram_address": 258 * GIB - 1,
        "kernel": "6.12.48+deb13-amd64",
        "cmdline": "root=/dev/sda1 ro",
        "config": {"KVM_AMD": "m", "KVM_AMD_SEV": "y", "CRYPTO_DEV_CCP_DD": "m"},
        "log": [
            "SEV-SNP: RMP table physical range [0x0000000010000000 - 0x0000000050803fff]",
            "AMD-Vi: IOMMU SNP support enabled.",
            "ccp 0000:01:00.5: no command queues available",
            "ccp 0000:01:00.5: sev enabled",
            "ccp 0000:01:00.5: SEV API:1.55 build:24",
            "ccp 0000:01:00.5: SEV-SNP API:1.55 build:24",
            "kvm_amd: SEV enabled (ASIDs 100 - 1006)",
            "kvm_amd: SEV-ES enabled (ASIDs 1 - 99)",
            "kvm_amd: SEV-SNP enabled (ASIDs 1 - 99)",
        ],
        "iommu_groups": {"DMA-FQ": 80},
        "devices": ["/dev/kvm", "/dev/sev"],
        "vm_types": 0b11101,
        "parameters": {"sev": "Y", "sev_es": "Y", "sev_snp": "Y", "npt": "Y", "nrips": "1", "lbrv": "1"},
        "capabilities": "<features><sev supported='yes'><maxESGuests>99</maxESGuests></sev><launchSecurity "
        "supported='yes'><enum name='sectype'><value>sev</value><value>sev-snp</value></enum></launchSecurity>",
        "sev_status": {"major": 1, "minor": 55, "state": 1, "flags": 0x100, "build": 24},
        "snp_status": {"major": 1, "minor": 55, "state": 1, "rmp": 1, "build": 24, "flags": 0},
        "tsme": "0",
    }
    return changed(healthy, **changes)


def without_snp(**changes):
    """As KVM leaves a host where SNP did not start. libvirt goes on listing it."""
    log = ["ccp 0000:01:00.5: SEV API:1.55 build:24"]
    return changed(amd(vm_types=0b1101, parameters={"sev_snp": "N"}, snp_status=None, log=log), **changes)


def without_sev(**changes):
    off = without_snp(vm_types=1, parameters={"sev": "N", "sev_es": "N"}, capabilities="<sev supported='no'/>")
    return changed(off, **changes)


def intel(**changes):
    """A Xeon Platinum 8570."""
    healthy = {
        **_common(),
        "host": "intel1",
        "vendor": "GenuineIntel",
        "cpu": "Intel Xeon Platinum 8570",
        "model": [6, 207],
        "flags": ["vmx", "tme", "sgx", "tdx_host_platform"],
        "cpuid": {"0x7": [2, 0, 1 << 13, 0]},
        "msr": {
            "0x3a": hex(1 << 18 | 0b101),
            "0x87": hex(32 << 32 | 31),
            "0xa0": "0x0",
            "0xce": "0x0",
            "0x503": "0x0",
            "0x982": hex(1 << 31 | 0b11),
            "0x1401": hex(1 << 11),
        },
        "kernel": "6.17.0-5-generic",
        "cmdline": "ro nohibernate kvm_intel.tdx=1",
        "config": {"KVM_INTEL": "m", "INTEL_TDX_HOST": "y", "KVM_INTEL_TDX": "y", "HIBERNATION": "y"},
        "log": [
            "virt/tdx: BIOS enabled: private KeyID range [32, 64)",
            "virt/tdx: Disable ACPI S3. Turn off TDX in the BIOS to use ACPI S3.",
            "virt/tdx: 4202516 KB allocated for PAMT",
            "virt/tdx: module initialized",
        ],
        "hibernation": "[disabled]",
        "devices": ["/dev/kvm", "/dev/sgx_enclave", "/dev/sgx_provision"],
        "vm_types": 0b100001,
        "parameters": {"tdx": "Y", "ept": "Y"},
        "capabilities": "<features><tdx supported='yes'/></features>",
        "services": {"qgsd": "active", "pccs": "active"},
        "quote_socket": "/var/run/tdx-qgs/qgs.socket",
        "quote_socket_found": True,
    }
    return changed(healthy, **changes)


def without_tdx(*lines, **changes):
    log = ["virt/tdx: BIOS enabled: private KeyID range [32, 64)", *lines]
    return changed(intel(vm_types=1, parameters={"tdx": "N"}, log=log), **changes)


def judge(evidence):
    return verdicts.judge(host.load(evidence))
