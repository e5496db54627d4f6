"""Faults that owners of AMD hosts have reported, and checks that mislead."""

import pytest
from ansible_collections.cvm.lab.plugins.module_utils.hardware import encryption
from hosts import GIB, RMP, amd, judge, sev_leaf, without_sev, without_snp

NO_MSRS = dict.fromkeys(amd()["msr"])
UNASKED = {"sev_status": None, "snp_status": None}
SNP_API = "ccp 0000:01:00.5: SEV-SNP API:1.55 build:24"
PASSTHROUGH = {"iommu_groups": {"DMA-FQ": ..., "identity": 80}, "msr": {"0xc0010010": hex(1 << 23)}}
FORK = {"kernel": "6.8.0-rc5-snp-host", "qemu": "QEMU emulator version 8.2.0", "vm_types": 0b11, **UNASKED}

HEALTHY = {
    "today's wording": amd(),
    "segmented RMP": amd(
        msr={"0xc0010136": "0x1", "0xc0010133": hex(RMP + 2**20 - 1)},
        log=["SEV-SNP: Segmented RMP base table physical range [0x10000000 - 0x100fffff]"],
    ),
    "AMD's fork": amd(
        **FORK,
        log=["SEV-SNP: RMP table physical address 0x1 - 0x2", SNP_API, "SEV-ES and SEV-SNP supported: 99 ASIDs"],
    ),
    "parameters as numbers": amd(
        **{**FORK, "kernel": "5.19.0-snp", "vm_types": 0},
        parameters={"sev": "1", "sev_es": "1", "sev_snp": "1"},
        log=[SNP_API, "SEV supported: 410 ASIDs", "SEV-ES supported: 99 ASIDs"],
    ),
    "wrapped log": amd(log=[], log_complete=False),
    "wrapped log, on a kernel that confirms SNP": amd(kernel="7.3.8", log=[], log_complete=False, **UNASKED),
    "no msr driver": amd(msr=NO_MSRS),
    "passthrough that the IOMMU allows": amd(
        kernel="7.3.8", cmdline="iommu=pt", iommu_groups={"DMA-FQ": ..., "identity": 9}
    ),
    "SMT turned off after the start": amd(offline=list(range(96, 192))),
    "a backport with old version numbers": amd(kernel="5.14.0-503.el9", qemu="QEMU emulator version 9.0.0"),
    "an option that the command line takes back": amd(modprobe=["sev_snp=0"], cmdline="kvm-amd.sev_snp=1"),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_hosts_are_ready(name):
    readiness = judge(HEALTHY[name])
    assert readiness.ready
    assert [readiness.verdicts[kind].state for kind in ("sev", "sev_es", "snp", "attestation")] == ["ready"] * 4


# The evidence, the one root cause for SNP, words of its finding, and what still works.
FAULTS = {
    "iommu=pt": (without_snp(cmdline="ro iommu=pt", **PASSTHROUGH), "IOMMU", "Remove iommu=pt", "sev sev_es"),
    "passthrough built in": (
        without_snp(config={"IOMMU_DEFAULT_PASSTHROUGH": "y"}, **PASSTHROUGH),
        *("IOMMU", "iommu.passthrough=0", "sev sev_es"),
    ),
    "IOMMU off in the BIOS": (without_snp(iommu_groups={}), "IOMMU", "NBIO Common Options", "sev sev_es"),
    "v2 page tables": (
        without_snp(log=["AMD-Vi: SNP: IOMMU is configured with V2 page table mode, SNP cannot be supported."]),
        *("IOMMU", "pgtbl_v1", "sev sev_es"),
    ),
    "the second switch": (
        without_snp(log=["AMD-Vi: SNP: IOMMU SNP feature not enabled, SNP cannot be supported."]),
        *("SEV-SNP Support", "NBIO Common Options", "sev sev_es"),
    ),
    "ASID limit at 1": (
        without_snp(cpuid=sev_leaf(first_plain=1), vm_types=0b101, parameters={"sev_es": "N"}, log=amd()["log"][:6]),
        *("ASIDs", "Minimum SEV non-ES ASID", "sev"),
    ),
    "more guests than ASIDs": (amd(guests=100), "ASIDs", "SEV-ES ASID Space Limit to 101", "sev"),
    "no RMP, which reads 0 to 0x1fff": (
        without_snp(msr={"0xc0010132": "0x0", "0xc0010133": "0x1fff"}),
        *("RMP table", "SNP Memory (RMP Table) Coverage", "sev sev_es"),
    ),
    "no RMP, by the log alone": (
        without_snp(msr=NO_MSRS, log=["SEV-SNP: Memory for the RMP table has not been reserved by BIOS"]),
        *("RMP table", "not been reserved", "sev sev_es"),
    ),
    "an RMP for 200 of 256 GiB, which the kernel overlooks": (
        amd(msr={"0xc0010133": hex(RMP + 2**14 + 200 * GIB // 256 - 1)}),
        *("RMP table", "covers 200.0 GiB", "sev sev_es"),
    ),
    "a partial RMP, by the log": (
        without_snp(log=["SEV-SNP: Memory reserved for the RMP table does not cover full system RAM (expected 0x4)"]),
        *("RMP table", "not Custom", "sev sev_es"),
    ),
    "SMEE off, so the firmware fails": (
        amd(msr={"0xc0010010": "0x0"}, log=["ccp 0000:22:00.1: SEV: failed to INIT error 0x13"], **UNASKED),
        *("SMEE", "set SMEE to Enable", ""),
    ),
    "SMEE off, by the log alone": (
        without_sev(msr=NO_MSRS, log=["SEV: memory encryption not enabled by BIOS"], devices=["/dev/kvm"]),
        *("SMEE", "not enabled by BIOS", ""),
    ),
    "SEV fails to start while KVM announces it": (
        amd(log=["ccp 0000:22:00.1: SEV: INIT_EX failed 0x13, rc -5"], **UNASKED),
        *("secure processor", "0x13", ""),
    ),
    "SNP fails to start while KVM announces it": (
        amd(log=["ccp 0000:47:00.1: SEV-SNP: failed to INIT rc -5, error 0x3"], snp_status=None),
        *("SNP firmware", "invalid configuration", "sev sev_es"),
    ),
    "the same in today's wording": (
        without_snp(log=["ccp 0000:47:00.1: SEV-SNP: SNP_INIT_EX failed rc -5, error 0x3"]),
        *("SNP firmware", "error 0x3", "sev sev_es"),
    ),
    "old firmware": (without_snp(sev_status={"minor": 49}), "SNP firmware", "1.49", "sev sev_es"),
    "the firmware vetoes SNP, which stays Y": (amd(kernel="7.3.8", vm_types=0b1101), "VM type", "is Y", "sev sev_es"),
    "nosmt": (
        without_snp(cmdline="nosmt", offline=[1], log=["ccp: SNP init failed: not all CPUs online. (0 online)"]),
        *("CPUs online", "Remove nosmt", "sev sev_es"),
    ),
    "sev=nosnp": (without_snp(cmdline="ro sev=nosnp"), "kernel options", "Remove sev=nosnp", "sev sev_es"),
    "off in modprobe.d": (without_sev(modprobe=["sev=0"]), "kernel options", "kvm_amd.sev=0", ""),
    "SVM off": (
        without_sev(flags=[], msr={"0xc0010114": "0x18"}, parameters=None, vm_types=None, devices=["/dev/sev"]),
        *("virtualisation", "SVM Mode", ""),
    ),
    "SMM unlocked": (without_sev(msr={"0xc0010015": "0x0"}), "SMM lock", "Update the BIOS", ""),
    "no ccp": (without_sev(devices=["/dev/kvm"], **UNASKED), "secure processor", "modprobe ccp", ""),
    "no memory for the TMR": (
        without_snp(log=["ccp: SEV: TMR allocation failed, SEV-ES support unavailable"]),
        *("secure processor", "Reboot", "sev"),
    ),
    "Debian's cloud kernel": (without_sev(config={"KVM_AMD_SEV": ...}), "kernel", "cloud kernel", ""),
    "Ubuntu 24.04's kernel": (
        without_snp(kernel="6.8.0", vm_types=1, parameters={"sev_snp": ...}),
        *("kernel", "lacks the parameter sev_snp", "sev sev_es"),
    ),
    "Rome": (
        without_snp(cpuid=sev_leaf(eax=0b1011), msr={"0xc0010132": None, "0xc0010133": None}),
        *("CPU", "EPYC 7003", "sev sev_es"),
    ),
    "a new QEMU that was built without it": (amd(qemu_objects=["sev-guest"]), "QEMU", "lacks", "sev sev_es"),
    "upstream QEMU on AMD's old fork": (
        amd(**{**FORK, "qemu": "QEMU emulator version 10.0.2"}),
        *("same stack", "from one fork", "sev sev_es"),
    ),
    "stale capabilities": (amd(capabilities="<sev supported='no'/>"), "libvirt", "/var/cache/libvirt", ""),
    "old OVMF": (
        amd(firmware_files={"/usr/share/ovmf/OVMF.fd": ["sev_es"], "/opt/OVMF.fd": ["sev_es", "snp"]}),
        *("guest firmware", "Set lab_firmware to /opt/OVMF.fd", "sev sev_es"),
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_has_one_root_cause(name):
    evidence, check, words, working = FAULTS[name]
    verdicts = judge(evidence).verdicts
    roots = [cause.finding for cause in verdicts["snp"].causes if cause.finding.status == "fail"]
    assert [root.check for root in roots] == [check]
    assert verdicts["snp"].causes[0].finding == roots[0]
    assert words in f"{roots[0].seen} {roots[0].fix}"
    assert [
        kind for kind in ("sev", "sev_es", "snp", "attestation") if verdicts[kind].state == "ready"
    ] == working.split()


@pytest.mark.parametrize(
    "line",
    [
        "AMD-Vi: IOMMU is either disabled or configured in passthrough mode.",
        "AMD-Vi: SNP: IOMMU is disabled or configured in passthrough mode, SNP cannot be supported",
        "AMD-Vi: SNP: IOMMU disabled or configured in passthrough mode, SNP cannot be supported.",
        "AMD-Vi: SNP: IOMMU disabled, SNP cannot be supported.",
        "AMD-Vi: SNP: IOMMU configured in passthrough mode, SNP cannot be supported.",
    ],
)
def test_every_wording_of_the_iommus_refusal_is_known(line):
    first = judge(without_snp(log=[line], iommu_groups=None)).verdicts["snp"].causes[0]
    assert (first.finding.check, first.finding.seen) == ("IOMMU", line)
    assert [effect.check for effect in first.consequences] == ["SEV-SNP Support", "SNP firmware", "VM type"]


def test_two_faults_are_both_named_so_that_one_reboot_mends_them():
    causes = judge(without_snp(cmdline="iommu=pt", cpuid=sev_leaf(first_plain=1), **PASSTHROUGH)).verdicts["snp"].causes
    assert [cause.finding.check for cause in causes] == ["ASIDs", "IOMMU"]


def test_unreadable_msrs_are_unknown_and_do_not_bury_the_cause():
    causes = judge(without_snp(cmdline="iommu=pt", **{**PASSTHROUGH, "msr": NO_MSRS})).verdicts["snp"].causes
    assert [(cause.finding.check, cause.finding.status) for cause in causes] == [
        ("IOMMU", "fail"),
        ("SMEE", "unknown"),
        ("SMM lock", "unknown"),
        ("RMP table", "unknown"),
    ]
    assert "modprobe msr" in causes[1].finding.seen


def test_y_alone_is_not_enough_on_an_older_kernel():
    readiness = judge(amd(log=[], log_complete=False, **UNASKED))
    verdict = readiness.verdicts["snp"]
    assert (readiness.ready, verdict.state, verdict.causes[0].finding.check) == (False, "unknown", "SNP firmware")
    assert "wrapped" in verdict.causes[0].finding.seen


@pytest.mark.parametrize(
    ("evidence", "kind", "check"),
    [
        (amd(cpuid=sev_leaf(first_plain=1007)), "sev", "ASIDs"),
        (amd(parameters={"ciphertext_hiding_asids": "99"}, vm_types=0b10101), "sev_es", "ciphertext hiding"),
        (amd(snp_status={"flags": 0b10}), "attestation", "chip key"),
        (amd(), "svsm", "IGVM support"),
        (amd(qemu_objects=["sev-snp-guest", "igvm-cfg"], igvm="/srv/a.igvm"), "svsm", "IGVM file"),
        (amd(), "tdx", "vendor"),
    ],
)
def test_what_stops_only_another_technology(evidence, kind, check):
    readiness = judge(evidence)
    assert readiness.ready
    assert (readiness.verdicts[kind].state, readiness.verdicts[kind].causes[0].finding.check) == ("not ready", check)


def test_only_a_launch_settles_the_svsm():
    host = amd(qemu_objects=["sev-snp-guest", "igvm-cfg"], igvm="/srv/a.igvm", igvm_found=True)
    assert judge(host).verdicts["svsm"].state == "unknown"


@pytest.mark.parametrize(
    ("changes", "encrypted"),
    [({}, False), ({"tsme": "1"}, True), ({"flags": ["svm", "sme"]}, True), ({"tsme": None}, None)],
)
def test_sme_is_not_needed_but_is_told(changes, encrypted):
    readiness = judge(amd(**changes))
    assert readiness.ready
    assert readiness.memory_encryption.baseline_encrypted is encrypted


def test_the_c_bit_and_the_slots_are_read_and_never_guessed():
    milan = sev_leaf(cbit=51, highest=509)["0x8000001f"]
    assert [encryption.cbitpos(leaf) for leaf in (milan, sev_leaf(cbit=47)["0x8000001f"])] == [51, 47]
    assert encryption.cbitpos([0, 0, 0, 0]) is encryption.cbitpos(None) is None
    assert encryption.slots("", milan, None) == {"sev": 410, "sev_es": 99, "tdx": None}
    assert encryption.slots("sev 410\nsev_es 7", milan, None)["sev_es"] == 7
    assert encryption.slots("", None, 32 << 32 | 31) == {"sev": None, "sev_es": None, "tdx": 31}


def firmware(minor, build, **changes):
    status = {"minor": minor, "build": build}
    return amd(sev_status=status, snp_status=status, **changes)


@pytest.mark.parametrize(
    ("evidence", "state"),
    [
        (firmware(55, 48), "ready"),
        (firmware(55, 49), "not ready"),
        (firmware(55, 34, model=[25, 1]), "ready"),
        (firmware(55, 35, model=[25, 1]), "not ready"),
        (firmware(55, 64, model=[26, 2]), "ready"),
        (firmware(55, 65, model=[26, 2]), "not ready"),
        (firmware(58, 2), "unknown"),
        (firmware(58, 2, snp_tcb="0x541a00000000000a"), "ready"),
        (firmware(58, 2, snp_tcb="0x541b00000000000a"), "not ready"),
        (firmware(58, 2, model=[26, 2], snp_tcb="0x5100000003010101"), "ready"),
        (firmware(58, 2, model=[26, 2], snp_tcb="0x5100000004010101"), "not ready"),
        (firmware(58, 2, kernel="7.3.8"), "ready"),
        (firmware(58, 2, kernel="7.3.8", vm_types=0b10101), "not ready"),
        (without_snp(sev_status={"build": 49}), "ready"),
        (without_snp(sev_status={"build": 49}, modprobe=["sev_snp=0"], log=[SNP_API]), "not ready"),
    ],
)
def test_newer_firmware_refuses_sev_es_while_snp_is_on(evidence, state):
    verdict = judge(evidence).verdicts["sev_es"]
    assert verdict.state == state
    assert ["sev=nosnp" in cause.finding.fix for cause in verdict.causes] == [True] * (state != "ready")


@pytest.mark.parametrize(
    ("line", "said", "unsaid"),
    [
        ("SEV-SNP: SNP_INIT_EX failed rc -5, error 0x3", "booted in legacy mode", "0x13"),
        ("SEV-SNP: SNP_INIT_EX failed rc -5, error 0x13", "SEV-SNP Support", "UEFI"),
        ("SEV-SNP: SNP_INIT_EX failed rc -5, error 0x26", "could not initialise the RMP", "0x3"),
        ("SEV-SNP: SNP_INIT_EX failed rc -5, error 0x8003", "Update the BIOS", "0x13"),
        ("SEV-SNP support requires firmware version >= 1:51", "older than 1.51", "Power-cycle"),
    ],
)
@pytest.mark.parametrize("kind", ["sev", "snp"])
def test_the_first_failure_leads_and_smee_is_not_blamed_while_it_is_on(kind, line, said, unsaid):
    log = [f"ccp: {line}", "ccp: SEV: INIT_EX failed 0x1, rc -5"]
    verdict = judge(amd(log=log, uefi=False, sev_status={"state": 0}, snp_status=None)).verdicts[kind]
    (cause,) = verdict.causes
    told = f"{cause.finding.seen} {cause.finding.fix}"
    assert (verdict.state, told.startswith(log[0]), "SMEE" in told, unsaid in told) == ("not ready", True, False, False)
    assert said in told or (kind, said) == ("sev", "booted in legacy mode")
