"""A guest's pages, its preallocation, its CPU features and its bounce pool."""

from xml.etree import ElementTree

import pytest
from ansible_collections.cvm.lab.plugins.module_utils.system import conditions
from ansible_collections.cvm.lab.plugins.plugin_utils.common.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.model import kinds
from planning import CONFIDENTIAL, GIB, domain, facts, plan

MIB = 2**20


def guests(variants, host=CONFIDENTIAL, technology="snp", sizes="8x16G", **chosen):
    made = plan(host, devices="plain", variants=variants, technology=technology, sizes=sizes, variant_settings=chosen)
    return {setup.variant.name: setup.guests[0] for setup in made.setups.values()}


def xml(guest):
    return ElementTree.fromstring(domain(guest))


def reserving(**pages):
    return {**CONFIDENTIAL, "description": {"reserved huge pages": {size[1:]: {"0": n} for size, n in pages.items()}}}


def test_the_twin_of_snp_is_not_on_a_memfd_unless_asked():
    def backings(**chosen):
        return {name: guest.machine.memory_backing for name, guest in guests("vm,snp", **chosen).items()}

    assert backings() == {"vm": "anonymous", "snp": "memfd"}
    assert backings(memory_backing="memfd") == {"vm": "memfd", "snp": "memfd"}


@pytest.mark.parametrize("kind", kinds.PRIVATE_MEMORY)
def test_private_memory_is_neither_preallocated_nor_reserved(kind):
    with pytest.raises(Refusal, match=r"cannot preallocate the private memory.*\+eager"):
        guests(f"{kind}+prealloc", igvm="/a")
    with pytest.raises(Refusal, match="cannot preallocate"):
        guests(kind, igvm="/a", prealloc=True)
    with pytest.raises(Refusal, match="cannot come from reserved huge pages"):
        guests(kind, igvm="/a", memory_backing="hugetlb-2M")


@pytest.mark.parametrize("benchmark", ["boot", "first-touch"])
def test_cases_that_preallocate_are_skipped_for_private_memory(benchmark):
    given = {"benchmarks": benchmark, "cases": f"{benchmark}/*", "sizes": "2x8G", "experiments": ["boot", "memory"]}
    made = plan(CONFIDENTIAL, variants="vm,tdx", **given)
    skipped = {entry.what for entry in made.skipped if "cannot preallocate" in entry.why}
    both = {f"{name} for {benchmark}/prealloc-eager" for name in ("vm", "tdx")}
    assert skipped == {f"tdx for {benchmark}/prealloc", *both}
    assert [s.variant.name for s in made.setups.values() if s.guests[0].machine.prealloc] == ["vm"]


def test_memory_is_filled_on_the_cores_of_the_vcpus():
    made = guests("vm,sev+prealloc")
    cpus, filled = made["sev+prealloc"].cpus, xml(made["sev+prealloc"])
    assert filled.find("memoryBacking/allocation").attrib == {"mode": "immediate", "threads": "8"}
    pinned = set(map(int, filled.find("cputune/emulatorpin").get("cpuset").split(",")))
    assert pinned == {*cpus.emulator, *cpus.vhost, *cpus.vcpus}
    assert not guests("vm")["vm"].cpus.fill
    assert not guests("vm+prealloc", facts(accel="tcg", virtualisation=False))["vm+prealloc"].cpus.fill


def test_huge_pages_are_never_asked_for_on_demand_which_libvirt_refuses():
    guest = guests("vm", reserving(_2M=GIB), sizes="1x512M", memory_backing="hugetlb-2M")["vm"]
    assert xml(guest).find("memoryBacking/allocation").attrib == {"mode": "immediate"}


def test_reserved_huge_pages_back_the_guests_that_ask_for_them():
    for guest in guests("vm,sev", reserving(_1G=16 * GIB), memory_backing="hugetlb-1G").values():
        assert xml(guest).find("memoryBacking/hugepages/page").attrib == {"size": "1", "unit": "GiB"}
    with pytest.raises(Refusal, match="needs 8192 pages of 2M on the host, and 512 are reserved"):
        guests("vm", reserving(_2M=GIB, _1G=16 * GIB), memory_backing="hugetlb-2M")
    with pytest.raises(Refusal, match="whole pages"):
        guests("vm", reserving(_1G=16 * GIB), sizes="1x1536M", memory_backing="hugetlb-1G")


def test_reserved_huge_pages_are_lost_to_other_guests():
    assert guests("snp", reserving(_1G=200 * GIB))
    with pytest.raises(Refusal, match="beside 250 GiB of reserved huge pages"):
        guests("snp", reserving(_1G=250 * GIB))


def test_reserved_huge_pages_are_read_by_node(tmp_path):
    for node, kib, count in ((0, 2048, 3), (1, 2048, 0), (1, 2**20, 2)):
        folder = tmp_path / f"node{node}/hugepages/hugepages-{kib}kB"
        folder.mkdir(parents=True)
        (folder / "nr_hugepages").write_text(f"{count}\n")
    assert conditions.reserved_huge_pages(tmp_path) == {"2M": {"0": 6 * MIB}, "1G": {"1": 2 * GIB}}


def test_both_sides_are_offered_what_epyc_v4_hides():
    for guest in guests("vm,snp").values():
        offered = {one.get("name") for one in xml(guest).findall("cpu/feature[@policy='optional']")}
        assert {"fsrm", "erms", "vaes", "vpclmulqdq", "avx512f"} <= offered


@pytest.mark.parametrize(("name", "argument"), [("snp", "swiotlb=32640"), ("vm+swiotlb", "swiotlb=32768,force")])
def test_a_confidential_guest_is_not_given_the_number_that_means_its_own_choice(name, argument):
    assert argument in guests(name, swiotlb_size="64M")[name].arguments


@pytest.mark.parametrize(
    ("pool", "size", "why"), [("1025M", "8x16G", "1M to 1G"), ("1M", "8x16G", "of 2M"), ("600M", "1x1200M", "half")]
)
def test_a_pool_that_the_kernel_would_not_make_is_refused(pool, size, why):
    with pytest.raises(Refusal, match=why):
        guests("snp", sizes=size, swiotlb_size=pool)
