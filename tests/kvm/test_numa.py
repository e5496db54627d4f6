"""Memory and CPUs on a host with two NUMA nodes of one CPU each."""

import json

import pytest
from kvm import on_kvm, running

NODES = """
run: |
  echo "nodes $(ls -d /sys/devices/system/node/node? | wc -l)"
  echo "bound $(grep -c ' bind:1' /proc/self/numa_maps)"
  echo "interleaved $(grep -c ' interleave:0-1' /proc/self/numa_maps)"
metrics:
  nodes: {regex: '^nodes (\\d+)$', unit: count}
  bound: {regex: '^bound (\\d+)$', unit: count}
  interleaved: {regex: '^interleaved (\\d+)$', unit: count}
"""
MIB = 2**20


@pytest.fixture(scope="module")
def kvm_host():
    with running("--two-sockets"):
        assert on_kvm("cat /sys/devices/system/node/node?/cpulist").split() == ["0", "1"]
        yield


@pytest.fixture
def measure(lab, tmp_path):
    (tmp_path / "nodes.yml").write_text(NODES)
    chosen = {"benchmark_dirs": str(tmp_path), "benchmarks": "nodes"}
    lab.build_images(**chosen)

    def play(**settings):
        run = lab.play("all", retries=0, telemetry="none", **chosen, **settings)
        assert run.status == 0
        return run, {row["metric"]: float(row["value"]) for row in run.samples}

    return play


def mapped(run):
    (memory,) = run.folder.glob("raw/**/g1.memory.json")
    return json.loads(memory.read_text())["mapped"]


def test_a_guests_memory_lies_on_the_node_that_was_named(measure):
    run, inside = measure(variants="vm+prealloc", sizes="1x512M", pins={"vcpus": 1, "nodes": 1})

    assert inside["nodes"] == 1
    assert mapped(run)["1"] >= 512 * MIB > 4 * mapped(run).get("0", 0)


def test_a_guest_that_spans_the_nodes_can_see_them(measure):
    run, inside = measure(variants="vm+prealloc", sizes="2x512M", guest_numa=True)

    assert inside["nodes"] == 2
    assert min(mapped(run)[node] for node in "01") >= 256 * MIB
    assert all("spans-sockets" in row["marks"] for row in run.samples)


def test_native_takes_its_guests_memory_policy(measure):
    _, on_one = measure(variants="native", sizes="1x512M", pins={"vcpus": 1, "nodes": 1})
    _, on_both = measure(variants="native", sizes="2x512M")

    assert on_one["bound"] > 0 == on_one["interleaved"]
    assert on_both["interleaved"] > 0 == on_both["bound"]
