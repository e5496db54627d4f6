import time
from pathlib import Path

import pytest
from sandbox import Lab, leftovers, on

HOST, CLIENT = "snp1", "client1"


def until(condition, what, limit=600):
    deadline = time.monotonic() + limit
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.3)


class Drill:
    """A run of three remote trials in one boot, which stops at a gate in the second."""

    until = staticmethod(until)

    def __init__(self, results):
        self.lab, self.started = Lab(results), []
        self.folder = results / "drill"

    def start(self, **settings):
        given = {"run": "drill", "variants": "vm", "clients": "remote", "retries": 0, "reconnect": "1s", **settings}
        own = {"benchmarks": "gated", "benchmark_dirs": str(Path(__file__).parent / "benchmarks")}
        self.started.append(self.lab.start("all", HOST, **own, **given))
        return self.started[-1]

    def start_and_hold(self, **settings):
        on(CLIENT, "mkdir /run/cvmlab-gate")
        playbook = self.start(**settings)

        def reached():
            assert playbook.process.poll() is None, playbook.log.read_text()
            return "reached" in on(CLIENT, "ls /run/cvmlab-gate")

        until(reached, "the second trial runs")
        return playbook

    def open_gate(self):
        on(CLIENT, "rm -rf /run/cvmlab-gate")

    def finished(self):
        return {path: path.read_bytes() for path in self.folder.glob("raw/*/trials/*/*")}

    def resume(self):
        """One resume must end with every sample once, nothing finished changed, and nothing left over."""
        before = self.finished()
        assert before
        run = self.start().finish()

        assert run.status == 0
        assert sorted(row["case"] for row in run.samples if row["metric"] == "rtt") == ["a", "b", "c"]
        assert before.items() < self.finished().items()
        self.assert_at_rest()

    def assert_at_rest(self):
        assert leftovers(HOST) == ""
        assert on(CLIENT, "cat /run/cvmlab/holder 2>/dev/null; pgrep -af cvmlab-gat[e]; true") == ""


@pytest.fixture
def drill(tmp_path):
    one = Drill(tmp_path / "results")
    yield one
    for playbook in one.started:
        playbook.process.kill()
    one.open_gate()
