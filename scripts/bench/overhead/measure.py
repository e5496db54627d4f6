"""The lab's own cost, from trials that only wait. docs/campaigns.md has the method and the figures."""

import itertools
import json
import os
import re
import shlex
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from checkouts import RELEASE, TODAY, Checkout, export, released, show
from sandbox import Lab, Outcome, copies, copies_inventory, on

HERE = Path(__file__).parent
WAIT = 30


def play(
    scratch: Path, limit: str, trials: int, wait: float, *words: str, code: Checkout = TODAY, **settings: Any
) -> tuple[Outcome, float]:
    given = {"benchmark_dirs": str(HERE / "benchmarks"), "benchmarks": "wait", "variants": "vm", **settings}
    params = {given["benchmarks"]: {"copy": list(range(trials)), "seconds": wait}}
    began = time.monotonic()
    results = Path(tempfile.mkdtemp(dir=scratch), "results")
    lab = Lab(results, code.folder, code.environment)
    run = lab.start("all", limit, *words, params=params, **given).finish(3600, show=False)
    if run.status:
        raise SystemExit(run.output)
    return run, time.monotonic() - began


def timeline(run: Outcome, host: str) -> list[dict[str, Any]]:
    trials = (json.loads(path.read_text()) for path in run.folder.glob(f"raw/{host}/trials/*/trial.json"))
    return sorted(({**t["labels"], **t["guests"]["g1"]} for t in trials), key=lambda trial: trial["window"][0])


def gaps(trials: list[dict[str, Any]]) -> list[float]:
    """From one tool's end to the next one's start, within a boot."""
    return [b["window"][0] - a["window"][1] for a, b in itertools.pairwise(trials) if a["boot"] == b["boot"]]


def costs(scratch: Path, client: str, code: Checkout) -> tuple[float, float]:
    """Of a trial and of a boot."""
    run, _ = play(scratch, "tdx1", 4, 1, code=code, benchmarks="wait-outside", clients=client, rounds=3)
    trials = timeline(run, "tdx1")
    per_trial, per_boot = statistics.median(gaps(trials)), []
    for last, first in itertools.pairwise(trials):
        if last["boot"] != first["boot"]:
            boot = run.folder / "raw/tdx1/boots" / first["boot"]
            launched = json.loads((boot / "boot.json").read_text())["guests"]["g1"]["outside"]["launched"]
            ready = float(re.findall(r"(\S+) cvmlab: ready", (boot / "g1.console.stamped").read_text())[0])
            per_boot.append(first["window"][0] - last["window"][1] - (ready - launched) - per_trial)
    return per_trial, statistics.median(per_boot)


def medians(turns: list[tuple[float, float]]) -> tuple[float, float]:
    """The two sides take turns, as a shared machine's speed can change by a third within a minute."""
    now, before = zip(*turns, strict=True)
    return statistics.median(now), statistics.median(before)


def steps(scratch: Path) -> None:
    old = released(scratch)
    for client in ("local", "remote"):
        turns = [(costs(scratch, client, TODAY), costs(scratch, client, old)) for _ in range(3)]
        for place, what in enumerate(("trial", "boot")):
            show(f"Per {what}, {client}", *medians([(now[place], before[place]) for now, before in turns]))


def provision(scratch: Path) -> None:
    def unchanged(code: Checkout) -> float:
        """The first run undoes what the other checkout does differently."""
        command = ["ansible-playbook", "-i", "inventories/sandbox", "playbooks/provision.yml"]
        code.timed(*command)
        return code.timed(*command)

    old = released(scratch)
    show("Provisioning with nothing to change", *medians([(unchanged(TODAY), unchanged(old)) for _ in range(5)]))
    unchanged(TODAY)


def demo(scratch: Path) -> None:
    """The release's demo has longer trials. Today's runs those too, which shows what the lab itself has gained."""
    longer = json.dumps({"lab_params": {"iperf3": {"seconds": 2}, "ping": {"count": 20, "seconds": 2}}})
    now, before = (
        Checkout(export(commit, scratch), {**os.environ, "CVMLAB_SANDBOX": name})
        for commit, name in (("HEAD", "cvmlab-bench"), (RELEASE, "cvmlab-bench-old"))
    )
    try:
        show("./lab demo, cold", now.timed("./lab", "demo"), before.timed("./lab", "demo"))
        show("./lab demo, warm", now.timed("./lab", "demo"), warm := before.timed("./lab", "demo"))
        show("./lab demo, warm, with the release's trials", now.timed("./lab", "demo", "-e", longer), warm)
    finally:
        for code in (now, before):
            code.timed("./lab", "down")


def staggered(first: Callable[[], float], second: Callable[[], float]) -> tuple[float, float]:
    """Both mostly wait. The second starts when the first has booted, so neither takes CPU time from the other."""
    with ThreadPoolExecutor(1) as pool:
        earlier = pool.submit(first)
        time.sleep(WAIT)
        later = second()
        return earlier.result(), later


def script(scratch: Path) -> None:
    run, _ = play(scratch, "snp1,tdx1", 1, 0.1)  # Neither side is to pay for the image or a cold cache.
    (domain,) = run.folder.glob("raw/snp1/boots/*/g1.domain.xml")
    (image,) = json.loads((run.folder / "run.json").read_text())["hosts"]["snp1"]["plan"]["images"].values()
    given = {"DOMAIN": domain.read_text(), "IMAGE": f"{image['dir']}/root.img", "BOOTS": 1, "TRIALS": 10, "WAIT": WAIT}
    variables = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in given.items())

    def by_hand() -> float:
        began = time.monotonic()
        on("snp1", f"{variables} bash -c {shlex.quote((HERE / 'bare.sh').read_text())} </dev/null", limit=1200)
        return time.monotonic() - began

    bare, lab = staggered(by_hand, lambda: play(scratch, "tdx1", 10, WAIT)[1])
    print(f"One boot with ten trials of {WAIT} s: lab {lab:.1f} s, bare script {bare:.1f} s, ratio {lab / bare:.3f}")


def hosts(scratch: Path) -> None:
    play(scratch, "tdx1", 1, 0.1, variants="native")
    made = copies(*["tdx1"] * 9)
    names, inventory = list(made), copies_inventory(made, "tdx1", scratch)

    def timed(chosen: list[str]) -> float:
        return play(scratch, ",".join(chosen), 10, WAIT, "-i", str(inventory), variants="native")[1]

    try:
        one, eight = staggered(lambda: timed(names[:1]), lambda: timed(names[1:]))
    finally:
        copies()
    print(f"Ten native trials of {WAIT} s: one host {one:.1f} s, eight {eight:.1f} s, ratio {eight / one:.3f}")


def pool(scratch: Path) -> None:
    play(scratch, "tdx1", 1, 0.1, variants="native")
    made = copies(*["tdx1"] * 5)
    names, inventory = list(made), copies_inventory(made, "tdx1", scratch)
    wait, rounds, measuring = WAIT - 4, 16, {}

    def timed(chosen: list[str], name: str) -> float:
        settings = {"variants": "native", "rounds": rounds, "pool": name}
        run, took = play(scratch, ",".join(chosen), 1, wait, "-i", str(inventory), code=TODAY, **settings)
        starts, ends = zip(*(trial["window"] for host in chosen for trial in timeline(run, host)), strict=True)
        if len(starts) != rounds:
            raise SystemExit(f"{', '.join(chosen)} ran {len(starts)} trials, not {rounds}")
        measuring[name] = max(ends) - min(starts)
        return took

    try:
        one, four = staggered(lambda: timed(names[:1], ""), lambda: timed(names[1:], "four"))
    finally:
        copies()
    print(f"{rounds} rounds of a native trial of {wait} s: one host {one:.1f} s, a pool of four {four:.1f} s")
    print(f"Ratio {four / one:.3f}; from the first trial to the last {measuring['four'] / measuring['']:.3f}")


def length(scratch: Path) -> None:
    run, _ = play(scratch, "tdx1", 10, 0.01, variants="native", rounds=20)
    cost = gaps(timeline(run, "tdx1"))
    first, last = statistics.median(cost[:45]), statistics.median(cost[-45:])
    print(f"200 native trials: {first:.2f} s each in the first five rounds, {last:.2f} s in the last five")


PARTS = {part.__name__: part for part in (steps, provision, demo, script, hosts, pool, length)}
for name in sys.argv[1:] or PARTS:
    if name not in PARTS:
        raise SystemExit(f"there is no part {name!r}; the parts are {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as folder:
        PARTS[name](Path(folder))
        print(f"  (load average {os.getloadavg()[0]:.1f})", flush=True)
