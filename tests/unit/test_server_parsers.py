"""The parsers of wrk, redis-benchmark, memtier and mpstat. The fixtures are outputs of the real tools on loopback."""

import contextlib
import json
import re
from pathlib import Path

import pytest
from ansible_collections.cvm.lab.plugins.module_utils.parsers import ParseError, parse
from cvmlab.cli import main
from hypothesis import given
from hypothesis import strategies as st

FIXTURES = Path(__file__).parent / "fixtures"


def text(name):
    return (FIXTURES / name).read_text()


def figures(tool, output):
    return {metric.name: metric.value for metric in parse(tool, output)}


def memtier_table(*headings, hits="900.00", misses="0.00"):
    """Laid out as memtier_benchmark does, with latencies of 1, 2, 3... ms."""
    times = [f"{n + 1}.00000" for n in range(len(headings))]
    rows = [
        ["Type", "Ops/sec", "Hits/sec", "Misses/sec", *headings, "KB/sec"],
        ["Sets", "100.00", "---", "---", *times, "1.00"],
        ["Gets", "900.00", hits, misses, *times, "9.00"],
        ["Waits", "0.00", *["---"] * (len(headings) + 3)],
        ["Totals", "1000.00", hits, misses, *times, "10.25"],
    ]
    return "ALL STATS\n=====\n" + "".join(f"{row[0]:6}{''.join(f'{c:>16}' for c in row[1:])} \n" for row in rows)


WRK = text("wrk/clean.txt")
TABLE = memtier_table("Avg. Latency", "p50 Latency", "p99 Latency", "p99.9 Latency")
TOTALS = {"Ops/sec": 50.5, "Latency": 2, "KB/sec": 1, "Percentile Latencies": {"p99.90": 4, "Histogram": {}}}
WHOLE = {
    "wrk": [WRK],
    "redis-benchmark": [text("redis-benchmark/two.csv"), text("redis-benchmark/report.txt")],
    "memtier": [TABLE, json.dumps({"ALL STATS": {"Totals": TOTALS}})],
    "mpstat": [text("mpstat/one.txt"), text("mpstat/all.json")],
}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("wrk/clean.txt", {"requests_rate": 10612.22, "transfer_rate": 2.41 * 2**20, "latency_p50": 121e-6}),
        ("redis-benchmark/two.csv", {"set_rate": 13123.36, "get_latency_p99": 7.855e-3}),
        ("redis-benchmark/quiet.txt", {"set_rate": 16339.87, "get_rate": 15479.88, "get_latency_p50": 1.759e-3}),
        ("redis-benchmark/report.txt", {"requests_rate": 8438.82, "get_rate": 8438.82, "latency_max": 10.015e-3}),
        ("mpstat/all.txt", {"usr": 66.83, "cpu1_sys": 23.76}),
        ("mpstat/all.json", {"usr": 76.92, "steal": 0.745}),
        ("mpstat/one.txt", {"usr": 95.96}),
    ],
)
def test_real_outputs(name, expected):
    found = figures(name.split("/")[0], text(name))
    assert {key: found[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("tool", "output", "reason"),
    [
        ("wrk", text("wrk/not-found.txt"), "8961 of 8961 responses were errors"),
        ("wrk", text("wrk/not-found.txt").replace("responses: 8961", "responses: 1"), "1 of 8961"),
        ("wrk", text("wrk/dropped.txt"), "completed no request"),
        ("wrk", WRK + text("wrk/refused.txt"), "Connection refused"),
        ("wrk", WRK + WRK[:200], "cut off"),
        ("redis-benchmark", text("redis-benchmark/error.txt"), "unknown command"),
        ("redis-benchmark", '"SET","inf"\n', "no measurement"),
        ("redis-benchmark", '"SET","10.00","1.000"\n', "cut off"),
        ("redis-benchmark", text("redis-benchmark/quiet.txt").rpartition("GET: 1")[0], "cut off"),
        ("memtier", f"server x handle error response: -OOM\n{TABLE}", "-OOM"),
        ("memtier", TABLE.replace("1000.00", "   0.00"), "no request"),
        ("memtier", json.dumps({"ALL STATS": {"Totals": TOTALS, "Runtime": {"Interrupted": "true"}}}), "interrupted"),
        ("memtier", '{"configuration": {}}', "no results"),
        ("mpstat", text("mpstat/all.json")[:-20], "give it a count"),
        ("mpstat", text("mpstat/all.txt")[:-20], "cut off"),
    ],
    ids=lambda value: value[:20],
)
def test_a_failed_run_gives_its_reason(tool, output, reason):
    with pytest.raises(ParseError, match=reason):
        parse(tool, output)


def test_memtier_columns_are_found_by_heading():
    assert figures("memtier", TABLE)["latency_p99"] == 0.003
    assert figures("memtier", memtier_table("Avg. Latency", "p99 Latency"))["latency_p99"] == 0.002
    old = figures("memtier", memtier_table("Latency"))
    assert (old["latency_avg"], old["transfer_rate"], old["get_rate"], old["hit_ratio"]) == (0.001, 10496, 900, 100)


def test_memtier_json_may_hold_nan():
    output = WHOLE["memtier"][1].replace('"Histogram": {}', '"p50.00": -nan')
    assert figures("memtier", output) == {
        "ops_rate": 50.5,
        "latency_avg": 0.002,
        "latency_p99.9": 0.004,
        "transfer_rate": 1024,
    }


def test_mpstat_in_another_locale_and_without_averages():
    english = text("mpstat/all.txt")
    german = re.sub(r"(\d)\.(\d)", r"\1,\2", english).replace("Average:", "Durchschn.:")
    assert figures("mpstat", german) == figures("mpstat", english)
    assert figures("mpstat", re.sub(r"(:\d\d) ", r"\1 PM ", english)) == figures("mpstat", english)
    assert figures("mpstat", english.partition("Average")[0])["usr"] == pytest.approx((66.18 + 67.50) / 2)


@pytest.mark.parametrize(
    ("tool", "output", "warning"),
    [
        ("memtier", memtier_table("Latency", hits="0.00", misses="900.00"), "only 0% of GETs"),
        ("wrk", WRK + "Socket errors: connect 0, read 0, write 0, timeout 7\n", "7 requests timed out"),
        ("wrk", WRK + "Socket errors: connect 1, read 2, write 0, timeout 0\n", "3 requests or connections failed"),
    ],
    ids=["misses", "timeouts", "errors"],
)
def test_the_command_warns_of_doubts(tool, output, warning, tmp_path, capsys):
    (tmp_path / "out").write_text(output)
    assert main(["parse", tool, str(tmp_path / "out")]) == 0
    assert warning in capsys.readouterr().err


@pytest.mark.parametrize("tool", WHOLE)
def test_a_cut_output_never_gives_another_figure(tool):
    for output in WHOLE[tool]:
        whole = set(figures(tool, output).values())
        for length in range(max(len(output) - 400, 1), len(output)):
            with contextlib.suppress(ParseError):
                assert set(figures(tool, output[:length]).values()) <= whole, output[:length][-80:]


@given(st.sampled_from(sorted(WHOLE)), st.data())
def test_damage_is_a_parse_error_at_worst(tool, data):
    output = data.draw(st.sampled_from(WHOLE[tool]))
    start = data.draw(st.integers(0, len(output)))
    junk = data.draw(st.text('0123456789.,-:%"{}[] \nnaif', max_size=8))
    with contextlib.suppress(ParseError):
        assert parse(tool, output[:start] + junk + output[start + data.draw(st.integers(0, 30)) :])
