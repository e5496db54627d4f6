"""Load a run's folder, or a CSV file on its own."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from ansible_collections.cvm.lab.plugins.module_utils.parsers import decode

from cvmlab.errors import InputError
from cvmlab.samples import no_samples, read_samples
from cvmlab.table import read_table

FORMAT = 1
FAILURE_COLUMNS = [
    "run", "host", "round", "boot", "variant", "size", "devices", "benchmark", "case", "client",
    "trial", "attempt", "stage", "cause", "logs",
]  # fmt: skip

# The parts of the JSON files that the analysis relies on. A key may be absent; "*" stands for every key.
_RUN_SHAPE = {
    "run": str,
    "compare": [(str, str)],
    "hosts": {"*": {"skipped": [{}], "notes": [str]}},
}
_BOOT_SHAPE: dict[str, Any] = {"guests": {"*": {"proof": [{}]}}}


@dataclass
class Run:
    name: str
    samples: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    record: dict[str, Any] = field(default_factory=dict)
    """run.json; empty for a CSV on its own."""
    failures: list[dict[str, str]] = field(default_factory=list)
    boots: list[dict[str, Any]] = field(default_factory=list)
    """Each boot.json, with its `host` added."""

    @property
    def hosts(self) -> dict[str, dict[str, Any]]:
        return self.record.get("hosts") or {}

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(variant, baseline) for variant, baseline in self.record.get("compare") or []]

    @property
    def variants(self) -> set[str]:
        """Those that were measured, or that failed."""
        return set(self.samples["variant"].unique()) | {failure["variant"] for failure in self.failures} - {""}

    @property
    def stand_in_hosts(self) -> list[str]:
        """Hosts whose figures do not come from real hardware."""
        recorded = {name for name, host in self.hosts.items() if host.get("sandbox") or host.get("accel") == "tcg"}
        return sorted(recorded | set(self.samples.loc[self.samples["accel"] == "tcg", "host"].unique()))


def load_run(path: Path) -> Run:
    if not path.exists():
        raise InputError(f"{path} does not exist; give a run's folder, such as results/latest, or a CSV file")
    # A run's samples.csv stands for the run, so that its figures never appear without their caveats.
    if path.name == "samples.csv" and path.with_name("run.json").exists():
        path = path.parent
    if not path.is_dir():
        return Run(path.name, *read_samples(path))

    record_file, samples_file, failures_file = (path / name for name in ("run.json", "samples.csv", "failures.csv"))
    if not record_file.exists() and not samples_file.exists():
        raise InputError(f"{path} has neither samples.csv nor run.json; give one run's folder, such as results/latest")
    record = _read_record(record_file) if record_file.exists() else {}
    samples, notes = read_samples(samples_file) if _has_content(samples_file) else (no_samples(), [])
    run = Run(record.get("run") or path.resolve().name, samples, notes, record)
    if _has_content(failures_file):
        rows = read_table(failures_file, ["host", "cause"], FAILURE_COLUMNS).frame.to_dict("records")
        run.failures = [dict.fromkeys(FAILURE_COLUMNS, "") | row for row in rows]
    for file in sorted(path.glob("raw/*/boots/*/boot.json")):
        try:
            run.boots.append(_checked(file, _read_json(file), _BOOT_SHAPE) | {"host": file.parents[2].name})
        except InputError as error:
            run.notes.append(f"A boot's proof cannot be shown: {error}")
    return run


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _read_record(path: Path) -> dict[str, Any]:
    record = _read_json(path)
    version = record.get("format")
    if not isinstance(version, int):
        raise InputError(f"{path} has no format number, so it is not the record of a cvmlab run")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, and this cvmlab reads up to format {FORMAT}; upgrade cvmlab")
    return _checked(path, record, _RUN_SHAPE)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(decode(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); restore it from a copy") from None
    return _checked(path, data, {})


def _checked(path: Path, data: Any, shape: Any, where: str = "the top level") -> Any:
    kind: Any = shape if isinstance(shape, type) else dict if isinstance(shape, dict) else list
    if type(data) is not kind or (isinstance(shape, tuple) and len(data) != len(shape)):
        raise InputError(f"{path} has something unexpected at {where}; restore it from a copy")
    if isinstance(shape, dict):
        for key, value in data.items():
            if "*" in shape or (key in shape and value is not None):
                _checked(path, value, shape.get(key, shape.get("*")), repr(key))
    elif isinstance(shape, list | tuple):
        for item in data:
            _checked(path, item, shape[0], where)
    return data
