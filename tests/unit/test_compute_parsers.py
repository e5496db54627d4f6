"""The parsers of the compute tools. The fixtures are real outputs; NPB's and UnixBench's are written out here."""

import contextlib
from pathlib import Path

import pytest
from ansible_collections.cvm.lab.plugins.module_utils.parsers import ParseError, decode, parse
from hypothesis import given
from hypothesis import strategies as st

FIXTURES = Path(__file__).parent / "fixtures"


def read(name):
    return decode((FIXTURES / name).read_bytes())


def figures(tool, text):
    return {metric.name: metric.value for metric in parse(tool, text)}


def unixbench(copies, score="", partial=False):
    heading = f"8 CPUs in system; running {copies} parallel {'copy' if copies == 1 else 'copies'} of tests\n\n"
    if not score:
        return heading
    return (
        f"{heading}File Copy 256 bufsize 500 maxblocks   2000.0 KBps  (30.0 s, 2 samples)\n"
        "Shell Scripts (1 concurrent)     120.0 lpm   (60.0 s, 2 samples)\n\n"
        "Shell Scripts (1 concurrent)      42.4      120.0     28.3\n"
        f"System Benchmarks Index Score{' (Partial Only)' * partial}        {score}\n"
    )


NPB = (
    " UA Benchmark Completed.\n Time in seconds =    1.50\n Total threads   =    8\n"
    " Mop/s total     =    2.25\n Verification    =     SUCCESSFUL\n"
)
OUTPUTS = {
    "sysbench": read("sysbench/cpu.txt"),
    "7zip": read("7zip/25.01.txt"),
    "lz4": read("lz4/1.10-drawn.txt"),
    "npb": NPB,
    "unixbench": unixbench(1, "18.5"),
}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sysbench/cpu.txt", {"events_rate": 2552.62, "latency_p95": 1.14e-3, "threads": 1}),
        ("sysbench/memory.txt", {"transfer_rate": 17104.49 * 2**20, "events_rate": 17104.49}),
        ("sysbench/threads.txt", {"events_rate": 1383 / 1.0003}),
        ("7zip/25.01.txt", {"compress_rating": 3344e6, "total_rating": 3264e6, "decompress_rate": 39368 * 1024}),
        ("lz4/1.10-drawn.txt", {"compress_rate": 185.1e6, "decompress_rate": 1540.3e6, "ratio": 2.132}),
        ("lz4/1.9.4-drawn.txt", {"compress_rate": 495.9e6, "decompress_rate": 2369e6}),
        ("lz4/1.10-levels.txt", {"compress_rate": 170.4e6, "run2_compress_rate": 72.1e6, "run2_level": 2}),
        ("lz4/1.10-quiet-levels.txt", {"decompress_rate": 2249.3e6, "run2_decompress_rate": 2484.9e6}),
    ],
)
def test_figures(name, expected):
    found = figures(name.split("/")[0], read(name))
    assert {key: found[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("tool", "text", "reason"),
    [
        ("sysbench", read("sysbench/refused.txt"), "Invalid value of cpu-max-prime"),
        ("sysbench", OUTPUTS["sysbench"] + OUTPUTS["sysbench"][:200], "run 2 of 2"),
        ("7zip", OUTPUTS["7zip"].replace("Avr:", "Decoding ERROR\nAvr:"), "Decoding ERROR"),
        ("lz4", "!!! WARNING !!! input : Invalid Checksum : 1 != 2\n" + OUTPUTS["lz4"], "Invalid Checksum"),
        ("npb", NPB.replace("  SUCCESSFUL", "UNSUCCESSFUL"), "not verified"),
        ("npb", NPB.replace("SUCCESSFUL", "NOT PERFORMED"), "not verified"),
        ("unixbench", unixbench(1, "18.5").partition("\n")[2] + unixbench(8, "70.0"), "number of copies is missing"),
        ("unixbench", unixbench(32), "skips more than 16 copies"),
        ("unixbench", unixbench(1, "18.5") + unixbench(8), "cut off"),
        ("unixbench", unixbench(1, "18.5").replace("2000.0", "0.0"), "scored 0"),
        ("unixbench", 'Run: "Grep a large file": command returned status 512; aborting\n', "status 512"),
    ],
)
def test_invalid_runs(tool, text, reason):
    with pytest.raises(ParseError, match=reason):
        parse(tool, text)


def test_unixbench_ties_each_score_to_its_heading():
    found = figures("unixbench", unixbench(32) + unixbench(1, "18.5") + unixbench(4, "70.0", partial=True))
    assert {name: value for name, value in found.items() if name.startswith(("index", "partial", "skipped"))} == {
        "index_1copy": 18.5,
        "partial_index_4copies": 70,
        "skipped_copies": 32,
    }
    assert (found["file_copy_256_rate_1copy"], found["shell_1_rate_4copies"]) == (2000 * 1024, 2)


def test_a_time_below_the_tools_resolution_has_no_row():
    assert figures("npb", NPB.replace("1.50", "0.00")) == {"ops_rate": 2.25e6, "threads": 8}
    assert "latency_p95" not in figures("sysbench", OUTPUTS["sysbench"].replace(" 1.14\n", " 0.00\n"))


@pytest.mark.parametrize("tool", OUTPUTS)
def test_later_runs_get_names_of_their_own(tool):
    once = figures(tool, OUTPUTS[tool])
    assert figures(tool, OUTPUTS[tool] * 2) == once | {f"run2_{name}": value for name, value in once.items()}


@pytest.mark.parametrize("tool", OUTPUTS)
def test_no_truncation_changes_a_figure(tool):
    text, whole = OUTPUTS[tool], figures(tool, OUTPUTS[tool])
    for end in range(len(text)):
        with contextlib.suppress(ParseError):
            assert figures(tool, text[:end]) == whole


@given(st.sampled_from(list(OUTPUTS)), st.floats(0, 1), st.integers(0, 40), st.text(max_size=5))
def test_damage_raises_nothing_but_parse_error(tool, where, length, noise):
    text = OUTPUTS[tool]
    start = int(where * len(text))
    with contextlib.suppress(ParseError):
        assert parse(tool, text[:start] + noise + text[start + length :])
