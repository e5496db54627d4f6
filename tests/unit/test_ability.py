"""The preflight, the planner, guest.yml and the self-test come to one judgement."""

import contextlib
from dataclasses import replace

import hosts
import planning
import pytest
from ansible_collections.cvm.lab.plugins.module_utils.hardware import evidence
from ansible_collections.cvm.lab.plugins.plugin_utils.common.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.guests import variants
from ansible_collections.cvm.lab.plugins.plugin_utils.model import kinds
from ansible_collections.cvm.lab.plugins.plugin_utils.planning import interactive, planner
from ansible_collections.cvm.lab.plugins.plugin_utils.readiness import ability, text
from ansible_collections.cvm.lab.plugins.plugin_utils.running import selftest
from hypothesis import given, settings
from hypothesis import strategies as st

IGVM = {"qemu_objects": ["sev-guest", "sev-snp-guest", "igvm-cfg"], "igvm": "/i", "igvm_found": True}
DEBIAN_LIBVIRT = "<features><tdx supported='no'/><enum name='sectype'><value>sev</value></enum></features>"


def asked(kind, **more):
    own = {"igvm": "/i"} if kind == "svsm" else {}
    return {"technology": "tdx" if kind == "tdx" else "snp", "variants": kind, "variant_settings": own, **more}


def facts(seen):
    return planning.host(evidence=seen, cbitpos=51)


def planned(host, **given):
    return planner.plan(planning.request(**given), host, None)


def passes(action):
    with contextlib.suppress(Refusal):
        return bool(action())
    return False


def qemu(version):
    return f"QEMU emulator version {version}"


PREVIEW = {"kernel": "6.8.0-1022-intel", "qemu": qemu("8.2.2"), "vm_types": 0b101}
# AMD's kernels of February 2024 have SNP as type 3 at most; those of May have today's numbers.
STACKS = {
    "upstream-snp": ("snp", hosts.amd(kernel="7.3.8")),
    "misono-snp": ("snp", hosts.amd(kernel="6.8.0-rc5-snp-host", vm_types=0b1011, qemu=qemu("8.2.0"))),
    "misono-snp-6.9": ("snp", hosts.amd(kernel="6.9.0-rc7-snp-host", qemu=qemu("9.0.50"))),
    "svsm": ("svsm", hosts.amd(kernel="6.17.0-svsm", **IGVM)),
    "upstream-tdx": ("tdx", hosts.intel(kernel="7.3.8")),
    "debian-tdx": ("tdx", hosts.intel(kernel="7.3.8-tdx", capabilities=DEBIAN_LIBVIRT)),
    "misono-tdx": ("tdx", hosts.intel(kernel="6.16.5", qemu=qemu("10.1.0"), libvirt="11.3.0", capabilities="<a/>")),
    "misono-tdvf": ("tdx", hosts.intel()),
}
FORKS = {
    "AMD's, which lists no type for it": (
        "snp",
        hosts.amd(kernel="6.8.0-rc5-snp-host", qemu=qemu("8.2.0"), vm_types=0b11),
    ),
    "Canonical's preview, with TDX as 2": ("tdx", hosts.intel(**PREVIEW)),
    "Intel's, with TDX as 1": ("tdx", hosts.intel(**{**PREVIEW, "kernel": "6.2.0", "vm_types": 0b11})),
}


def test_no_shipped_stack_is_left_out():
    assert set(STACKS) == {path.stem for path in (planning.ROOT / "files/stacks").glob("*.yml")}


@pytest.mark.parametrize("name", [*STACKS, *FORKS])
def test_a_stacks_kernel_runs_its_kind_beside_a_twin_of_the_same_shape(name):
    kind, seen = (STACKS | FORKS)[name]
    assert hosts.judge(seen).verdicts[kind].state == ("unknown" if kind == "svsm" else "ready")
    plan = planned(facts(seen), **asked(kind, variants=f"vm,{kind}", benchmarks="ping"))
    setups = {setup.variant.name: setup for setup in plan.setups.values()}
    for one in (kind, setups[kind].variant.baseline):
        machine, shape = setups[one].guests[0].machine, kinds.SHAPES[kind]
        assert (machine.cpu, machine.split_irqchip) == (shape.cpu, shape.split_irqchip)


def test_a_forks_bit_is_not_taken_for_the_upstream_type():
    assert not ability.offered("sev", facts(hosts.intel(**PREVIEW)))
    assert not ability.offered("sev_es", facts(hosts.changed(STACKS["misono-snp"][1], parameters={"sev_es": "N"})))


HOSTS = [seen for _, seen in (STACKS | FORKS).values()]
HOSTS += [
    hosts.without_snp(cmdline="iommu=pt"),
    hosts.without_sev(devices=["/dev/kvm"]),
    hosts.amd(log=["ccp: SEV-SNP: failed to INIT rc -5, error 0x3"], snp_status=None),
    hosts.amd(log=[], log_complete=False, sev_status=None, snp_status=None, capabilities=""),
    hosts.amd(cpuid=hosts.sev_leaf(first_plain=3), parameters={"ciphertext_hiding_asids": "1"}),
    hosts.amd(firmware_files={"/usr/share/ovmf/OVMF.fd": ["sev_es"]}, qemu_objects=["sev-guest"]),
    hosts.without_tdx("virt/tdx: module not loaded"),
    hosts.intel(msr={"0x87": hex(3 << 32)}, libvirt=""),
    hosts.intel(msr=dict.fromkeys(hosts.intel()["msr"]), vm_types=None),
]


@st.composite
def evidences(draw):
    """One host, with some parts of others."""
    seen = dict(draw(st.sampled_from(HOSTS)))
    for other in draw(st.lists(st.sampled_from(HOSTS), max_size=2)):
        seen |= {key: other[key] for key in draw(st.lists(st.sampled_from(sorted(other)), max_size=3))}
    extras = {"vm_types": st.none() | st.integers(0, 63), "capacity": st.sampled_from(["sev_es 2\nsev 1", "tdx 2"])}
    seen |= draw(st.fixed_dictionaries({}, optional=extras))
    return hosts.changed(seen, guests=1, igvm="/i", igvm_found=True)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(evidences(), st.data())
def test_exactly_what_the_preflight_calls_not_ready_is_refused(seen, data):
    own = ["tdx"] if seen["vendor"] == "GenuineIntel" else ["sev", "sev_es", "snp", "svsm"]
    kind = data.draw(st.sampled_from(own) | st.sampled_from(list(kinds.CONFIDENTIAL)))
    host, chosen = facts(seen), planning.settings(**asked(kind))
    able = hosts.judge(seen).verdicts[kind].state != "not ready"

    assert passes(lambda: planned(host, **asked(kind, benchmarks="ping")).setups) == able
    assert (
        passes(lambda: interactive.record("a", interactive.request("h1", chosen, planning.catalogue()), host, {}))
        == able
    )
    assert (kind in selftest.choose(chosen, host).variants) == able
    assert ability.offered(kind, host) or not able

    room = hosts.judge(seen | {"guests": 3}).verdicts[kind].state != "not ready"
    three = asked(kind, tenants="3", profile="smoke")
    assert passes(lambda: planned(host, experiments=["tenants"], **three).setups) == room


@pytest.mark.parametrize("seen", [seen for _, seen in (STACKS | FORKS).values()] + [hosts.without_snp()])
def test_a_twin_has_the_same_shape_in_a_run_of_plain_guests(seen, monkeypatch):
    monkeypatch.setattr("ansible_collections.cvm.lab.plugins.module_utils.system.machine.vm_types", lambda: None)
    glanced = {key: seen[key] for key in evidence.glance() if key in seen}
    for kind in kinds.CONFIDENTIAL:
        assert ability.offered(kind, facts(glanced)) == ability.offered(kind, facts(seen))


def test_a_libvirt_without_tdx_is_told_and_gone_round():
    seen = STACKS["debian-tdx"][1]
    assert "goes to QEMU directly" in " ".join(text.details(hosts.judge(seen)).split())
    assert not ability.libvirt_launches("tdx", facts(seen))
    assert ability.libvirt_launches("tdx", facts(hosts.intel(libvirt="10.0.0")))
    assert ability.libvirt_launches("svsm", facts(hosts.amd()))


def test_offline_cpus_draw_a_warning_on_amd_alone():
    readiness = hosts.judge(hosts.amd(offline=[2, 3]))
    assert readiness.ready
    assert "warning ASID reuse: 2 CPUs are offline" in text.details(readiness)
    assert "warning" not in text.details(hosts.judge(hosts.amd())) + text.details(hosts.judge(hosts.intel(offline=[2])))


OWN_FILES = hosts.amd(
    firmware_files={"/old.fd": ["sev_es"], "/gone.fd": None},
    firmware_faults={"/usr/share/ovmf/OVMF.fd": {"measured": "has no room for the kernel's hashes"}},
)
UNFIT = [
    ("snp", {"policy": 0xB0000}, "lets the host read"),
    ("tdx", {"cpu": "EPYC-v4"}, "no other cpu"),
    ("snp", {"firmware": "/old.fd"}, "/old.fd has tables for sev_es"),
    ("vm", {"firmware": "/gone.fd"}, "no file /gone.fd"),
    ("snp", {"measured": True}, "hashes"),
]


@pytest.mark.parametrize(("kind", "own", "words"), UNFIT)
def test_a_benchmarks_variant_settings_are_checked_like_the_users(kind, own, words):
    host = facts(hosts.intel() if kind == "tdx" else OWN_FILES)
    with pytest.raises(Refusal, match=words):
        planned(host, **asked(kind, variant_settings=own))
    request = planning.request(**asked(kind, benchmarks="ping"))
    assert planner.plan(request, host, None).setups
    request = replace(request, cases={key: replace(case, variant=own) for key, case in request.cases.items()})
    assert request.launched_files == [own[key] for key in own if key == "firmware"]
    with pytest.raises(Refusal, match=words):
        planner.plan(request, host, None)


def test_the_selftest_judges_the_firmware_that_its_guests_will_get():
    chosen = planning.settings(
        technology="snp",
        variant_settings={"firmware": "/old.fd"},
        variant_definitions={"own": {"kind": "svsm", "igvm": "/i"}},
    )
    assert variants.named_files(chosen) == ["/old.fd", "/i"]
    assert selftest.choose(chosen, facts(OWN_FILES)).variants == ["vm", "sev", "sev_es"]
