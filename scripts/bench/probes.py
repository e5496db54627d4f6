"""What each probe costs: the CPU time of the cheap ones, and the throughput lost to the costly ones.

Arguments go to ansible-playbook. The default is the sandbox, which skips the costly probes; for those, name an
inventory and one host with KVM, as in `./lab bench probes -i inventories/lab -l tdx1`.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

# Over ten quiet seconds, the nanoseconds that each job of the trial has run, as a share of one core.
OWN_TIME = r"""
ran() {
  for file in "${LAB_JOBS:-/run/cvmlab/jobs-g1}"/*.pid; do
    echo "$(basename "$file" .pid) $(cat "/proc/$(<"$file")/schedstat")"
  done
}
sleep 1; { ran; sleep 10; ran; } | awk '$1 in first { print $1, ($2 - first[$1]) / 1e8 } { first[$1] = $2 }'
"""
PLACES = {"guest": ["guest_cpu", "swiotlb"], "client": ["host_cpu"]}


def play(folder, run, **settings):
    given = {"profile": "smoke", "variants": "vm+swiotlb", "clients": "local", "results": str(folder), "run": run}
    extra = json.dumps({f"lab_{key}": value for key, value in {**given, **settings}.items()})
    where = sys.argv[1:] or ["-i", "inventories/sandbox", "-l", "tdx1"]
    with (folder / "log").open("w") as log:
        argv = ["ansible-playbook", "playbooks/network.yml", "-e", extra, *where]
        if subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode:
            sys.exit((folder / "log").read_text())
    with (folder / run / "samples.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def cheap(folder):
    for place, names in PLACES.items():
        metrics = {f"cost.{name}": {"regex": rf"^{name} (\S+)", "unit": "%"} for name in names}
        # 20 seconds or more give one reading a second, as in the paper profile.
        benchmark = {"experiment": "network", "runs_on": place, "devices": "network", "seconds": 20}
        (folder / f"idle-{place}.yml").write_text(json.dumps({**benchmark, "run": OWN_TIME, "metrics": metrics}))
    for row in play(folder, "cheap", benchmark_dirs=[str(folder)], benchmarks="idle-guest,idle-client"):
        if row["metric"].startswith("cost."):
            print(f"{row['metric'][5:]:10} {float(row['value']):6.3f}% of one core ({row['accel']} guest)")


def costly(folder):
    rates = defaultdict(list)
    for row in play(
        folder, "costly", cases="tcp-128K", telemetry="all", params={"iperf3": {"seconds": 5, "limit": 240}}
    ):
        if row["metric"] == "throughput":
            rates[row["case"].partition("@probe=")[2]].append(float(row["value"]))
    plain = statistics.geometric_mean(rates.pop(""))
    for name, probed in rates.items():
        lost = 100 * (1 - statistics.geometric_mean(probed) / plain)
        print(f"{name:10} {lost:6.1f}% of TCP throughput lost, over {len(probed)} round(s)")


with tempfile.TemporaryDirectory() as scratch:
    if not sys.argv[1:]:
        subprocess.run(["./lab", "up"], stdout=subprocess.DEVNULL, check=True)
    cheap(Path(scratch))
    if sys.argv[1:]:
        costly(Path(scratch))
