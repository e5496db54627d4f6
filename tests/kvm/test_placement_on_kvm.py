"""What only a kernel of its own can show: real vhost threads under libvirt's cgroups, MSRs and KVM's answers."""

import json

from kvm import on_kvm


def test_vhost_is_pinned_apart_from_the_emulator(lab):
    lab.build_images(benchmarks="ping")
    pins = {"emulator": 0, "vhost": 1, "vcpus": 0}
    run = lab.play("network", cases="ping/64", variants="vm", devices="vhost", pins=pins, retries=0)
    assert run.status == 0
    (boot,) = run.folder.glob("raw/**/boot.json")
    placed = json.loads(boot.read_text())["guests"]["g1"]["outside"]["placement"]
    workers = [thread["cpus"] for thread in placed["threads"] if thread["name"].startswith("vhost-")]
    others = [thread["cpus"] for thread in placed["threads"] if not thread["name"].startswith("vhost-")]
    assert workers == [[1]]
    assert others == [[0]] * len(others)
    assert placed["memory"]["mapped"]["0"] > 2**26
    assert json.loads((boot.parent / "g1.memory.json").read_text())["charged"]["0"] > 2**26


def test_a_guest_lives_in_reserved_pages_and_gives_them_back(lab):
    lab.build_images(benchmarks="ping")
    pages = "/sys/kernel/mm/hugepages/hugepages-2048kB"
    chosen = {"cases": "ping/64", "variants": "vm", "sizes": "2x512M", "retries": 0}
    chosen["variant_settings"] = {"memory_backing": "hugetlb-2M"}
    refused = lab.play("network", **chosen)
    assert refused.status != 0
    assert "lab_hugepages" in refused.output

    assert on_kvm(f"echo 256 >{pages}/nr_hugepages; cat {pages}/free_hugepages") == "256"
    run = lab.play("network", **chosen)
    assert run.status == 0
    (boot,) = run.folder.glob("raw/**/boot.json")
    memory = json.loads((boot.parent / "g1.memory.json").read_text())
    assert memory["qemu_pages"]["hugetlb"] == 2**29
    assert memory["kvm_pages"]["2m"] > memory["kvm_pages"]["4k"]
    provenance = json.loads((run.folder / "run.json").read_text())["hosts"]["kvm1"]["provenance"]
    (setup,) = provenance["set-ups"].values()
    assert "<allocation mode='immediate' threads='2'/>" in setup["g1"]["domain"]
    assert on_kvm(f"cat {pages}/free_hugepages") == "256"


def test_the_preflight_reads_a_real_kernel(lab):
    run = lab.play("preflight", preflight_strict=True)
    assert run.status != 0
    assert "bare metal: a virtual machine" in run.output
    evidence = json.loads((lab.results / "preflight/kvm1.json").read_text())
    assert evidence["vm_types"] & 0b111101 == 1
    assert evidence["parameters"]["sev"] == "N"
    assert evidence["config"]["KVM_AMD"] == "m"
    assert evidence["log_complete"]
    assert any("kvm" in line for line in evidence["log"])
    assert any(value is not None for value in evidence["msr"].values())
    assert "<sev supported='no'/>" in evidence["capabilities"]
