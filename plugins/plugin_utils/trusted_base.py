"""The table of playbooks/tcb.yml: the known vulnerabilities."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from pathlib import Path

from ansible_collections.cvm.lab.plugins.plugin_utils import values
from ansible_collections.cvm.lab.plugins.plugin_utils.refusal import Problems, Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record

_CVES = Path(__file__).parents[2] / "files/cves.csv"
_COMPONENTS = ("kernel", "firmware", "hardware", "design")
_DIRECTIONS = ("host-to-guest", "guest-to-guest", "guest-to-host", "host-to-host")
_CHOICES = {"technology": ("sev", "snp", "tdx"), "component": _COMPONENTS, "direction": _DIRECTIONS}


def _read_cves(path: Path) -> list[Record]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Refusal(f"lab_cves: {error}. Name CSV files on the controller.") from None
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors="replace")
    text = re.sub(r"\A\s*(sep=.\s+)?", "", text)
    delimiter = max(",;\t", key=(text.splitlines() or [""])[0].count)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        table = [(reader.line_num, [cell.strip().lower() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise Refusal(f"{path}, line {reader.line_num}: {error}. Save it as CSV.") from None
    header = table[0][1] if table else []
    if missing := [name for name in ("cve", *_CHOICES) if header.count(name) != 1]:
        raise Refusal(f"{path}: its first line must name each of these columns once: {', '.join(missing)}.")
    rows, problems = [], Problems()
    for number, cells in table[1:]:
        row, where = dict(zip(header, cells, strict=False)), f"{path}, line {number}"
        with problems.caught():
            if not re.fullmatch(r"cve-[0-9]{4}-[0-9]{4,}", row.get("cve", "")):
                raise Refusal(f"{where}: '{row.get('cve', '')}' is not a name such as CVE-2024-25742.")
            for column, known in _CHOICES.items():
                values.choice(where, column, row.get(column, ""), known)
            rows.append(row)
    problems.refuse()
    return rows


def cves(settings: Record) -> list[Record]:
    """A later row replaces an earlier one of the same CVE and technology."""
    own = [Path(name).expanduser() for name in values.words("lab_cves", settings["lab_cves"])]
    rows = (row for path in [_CVES, *own] for row in _read_cves(path))
    return list({(row["cve"], row["technology"]): row for row in rows}.values())


def cve_table(rows: list[Record], added: bool) -> Record:
    counts = Counter((row["technology"], row["direction"], row["component"]) for row in rows)
    lines = []
    for technology in _CHOICES["technology"]:
        cells = {way: [counts[technology, way, component] for component in _COMPONENTS] for way in _DIRECTIONS}
        cells["all"] = [sum(column) for column in zip(*cells.values(), strict=True)]
        lines += [[technology, way, *numbers, sum(numbers)] for way, numbers in cells.items()]
    return {
        "title": "Known vulnerabilities",
        "note": "CVEs up to June 2024, as classified by Misono et al., Confidential VMs Explained"
        + (", with this lab's additions" if added else "")
        + ". sev is SEV and SEV-ES. A CVE counts once per technology. Older ones have had longer to gather them.",
        "columns": ["Technology", "Direction", *(name.capitalize() for name in _COMPONENTS), "Total"],
        "rows": lines,
    }


def _as_text(table: Record) -> str:
    rows = [table["columns"], *table["rows"]]
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(f"{cell:{width}}" for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows)
    return "\n".join(["", table["title"], *lines, ""])


def write(settings: Record) -> tuple[Path, str]:
    """Into the run that lab_run names, or else a run of its own. Returns the file, and the tables as text."""
    tables = [cve_table(cves(settings), bool(settings["lab_cves"]))]
    name = values.name("lab_run", settings["lab_run"] or "tcb")
    folder = Path(settings["lab_results"]).expanduser().absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "run.json").exists():
        (folder / "run.json").write_text(json.dumps({"format": 1, "run": name}))
    (folder / "tables.json").write_text(json.dumps(tables, indent=1))
    return folder / "tables.json", "".join(map(_as_text, tables))
