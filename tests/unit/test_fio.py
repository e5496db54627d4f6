"""The fio parser. The fixtures are outputs of fio 3.39 on a file; three-formats.txt is one run of two jobs."""

import contextlib
import json
from pathlib import Path

import pytest
from ansible_collections.cvm.lab.plugins.module_utils.parsers import ParseError, parse
from hypothesis import given
from hypothesis import strategies as st

FIXTURES = Path(__file__).parent / "fixtures/fio"
ALL = (FIXTURES / "three-formats.txt").read_text()
TERSE, JSON, NORMAL = ALL[: ALL.index("\n{")], ALL[ALL.index("\n{") : ALL.index("\n}") + 2], ALL[ALL.index("\n}") + 2 :]


def figures(text):
    return {metric.name: metric.value for metric in parse("fio", text)}


def changed(**keys):
    document = json.loads(JSON)
    document["jobs"][1].update(keys)
    return json.dumps(document)


def test_jobs_of_a_group_add_up_and_latencies_are_weighted():
    reads = [job["read"] for job in json.loads(JSON)["jobs"]]
    found = figures(f"note: a notice {{in braces}}\n{JSON}")

    assert found["read_bw"] == sum(read["bw_bytes"] for read in reads)
    assert found["iops"] == pytest.approx(found["read_iops"] + found["write_iops"])
    waited = sum(read["lat_ns"]["mean"] * read["total_ios"] for read in reads)
    assert found["read_lat_mean"] == pytest.approx(waited / sum(read["total_ios"] for read in reads) / 1e9)
    assert found["depth_reached"] > 99
    assert "read_clat_p99" not in found


@pytest.mark.parametrize("text", [TERSE, NORMAL], ids=["terse", "normal"])
def test_every_format_gives_the_same_figures(text):
    exact = figures(JSON)
    del exact["depth_reached"]
    assert figures(text) == pytest.approx(exact, rel=0.01)


def test_groups_that_ran_in_turn_are_kept_apart():
    found = figures((FIXTURES / "groups.txt").read_text())

    assert {"a.read_bw", "b.read_bw", "a.read_clat_p99"} <= set(found)
    assert found["write_bw"] == found["c.write_bw"]
    assert not {"read_bw", "iops"} & set(found)


def test_a_depth_that_was_not_reached_shows():
    assert figures(changed(iodepth_level={"1": 100.0, "2": 0.0, "4": 0.0, ">=64": 0.0}))["depth_reached"] == 0


def test_the_last_of_a_runs_status_reports_counts():
    early = json.loads(JSON)
    early["jobs"][0]["read"]["bw_bytes"] = 1
    assert figures(json.dumps(early) + JSON) == figures(JSON)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ((FIXTURES / "failed.txt").read_text(), "Invalid argument"),
        (changed(error=28), "failed with error 28"),
        (changed(**{"job options": {"time_based": "", "runtime": "30s"}}), "interrupted after"),
        (f"fio: terminating on signal 2\n{JSON}", "did not finish"),
        (JSON[:-40], "cut off"),
        (NORMAL[:700], "cut off"),
        (TERSE[:600], "cut off"),
        (JSON + JSON, "several runs"),
        (NORMAL + NORMAL, "several runs"),
        ('{"jobs": [{"jobname": "idle", "read": {"io_bytes": 0, "iops": 0}}]}', "no I/O"),
        ("fio: engine libaio not loadable", "not loadable"),
    ],
    ids=lambda value: value[:20],
)
def test_a_failed_run_gives_its_reason(text, reason):
    with pytest.raises(ParseError, match=reason):
        parse("fio", text)


@given(st.sampled_from([TERSE, JSON, NORMAL]), st.integers(0, 9000), st.integers(0, 60), st.text(max_size=4))
def test_damage_is_never_a_crash(text, at, length, junk):
    at %= len(text)
    with contextlib.suppress(ParseError):
        parse("fio", text[:at] + junk + text[at + length :])
