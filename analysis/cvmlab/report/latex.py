"""Results and testbed as tabulars, to \\input into a table environment. They need no package."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cvmlab.analysis import Analysis
from cvmlab.report.cells import figures, shorten
from cvmlab.report.plots import Choices
from cvmlab.units import quantity

_SPECIAL = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "µ": r"$\mu$", "…": r"\dots{}",
    # After \\, these two would be read as its arguments.
    "[": "{[}", "*": "{*}",
}  # fmt: skip
_ROWS = 40  # about a page


def escape(text: str) -> str:
    escaped = "".join(_SPECIAL.get(letter, letter) for letter in shorten(text, 120))
    return re.sub(r"-(?=-)", "-{}", re.sub(r"(?<![^ (])-(?=\d)", "$-$", escaped))


def _tabular(align: str, head: Sequence[str], rows: Sequence[Sequence[str]], title: str = "") -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

    caption = [rf"\multicolumn{{{len(head)}}}{{l}}{{{escape(title)}}} \\"] if title else []
    body = [*caption, r"\hline", line(head), r"\hline", *map(line, rows), r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{align}}}", *body, r"\end{tabular}", ""])


def results(analysis: Analysis, choices: Choices) -> str:
    groups = defaultdict(list)
    for one in analysis.headline:
        if choices.shows(one.variant.variant):
            groups[one.variant.setup[:3]].append(one)
    tables = [escape(analysis.warning.partition(". ")[0]) + "\n"] if analysis.warning else []
    for members in groups.values():
        members.sort(key=lambda one: (choices.variant_rank(one.variant.variant), choices.rank(one.variant.setup)))
        title, labels = choices.split([(*one.variant.setup, one.variant.metric) for one in members])
        rows = [
            [label, choices.text(one.variant.variant, "/", one.baseline.variant), *figures(one)[:5]]
            for one, label in zip(members, labels, strict=True)
        ]
        head = ["Case", "Pair", "Baseline", "Variant", "Overhead", "95% interval", "n"]
        tables += [_tabular("llrrrrr", head, rows[at : at + _ROWS], title) for at in range(0, len(rows), _ROWS)]
    return "\n".join(tables) or "% Nothing was compared.\n"


def _in_use(host: dict[str, Any], kind: str, usual: str) -> str:
    """With the parts that variants bring, and without the host's own if no guest got it."""
    provenance, setups = host.get("provenance") or {}, (host.get("plan") or {}).get("setups", {})
    built = {name: part for name, part in provenance.get("built parts", {}).items() if part["part"] == kind}
    field = {"qemu": "emulator", "firmware": "firmware", "guest_kernel": "kernel_dir"}[kind]
    paths = {guest.get(field, "") for one in setups.values() for guest in one["guests"] if not guest.get("native")}
    own = {part["dir"]: f"{part['version']} (stack {name.partition(':')[0]})" for name, part in built.items()}
    own |= {path: checksum[:12] for path, checksum in provenance.get("files of the variants", {}).items()}
    found = [next((text for start, text in own.items() if path.startswith(start)), usual) for path in sorted(paths)]
    return "; ".join(dict.fromkeys(found)) or usual


def testbed(analysis: Analysis, choices: Choices) -> str:
    columns = {}
    for name, host in analysis.run.hosts.items():
        provenance = host.get("provenance") or {}
        machine, stack = provenance.get("machine") or {}, provenance.get("stack") or {}
        kernels = dict.fromkeys(image.get("kernel", "") for image in provenance.get("images", {}).values())
        columns[choices.text(name)] = {
            "CPU": machine.get("cpu"),
            "Microcode": machine.get("microcode"),
            "Memory": machine.get("memory") and quantity(machine["memory"], "B"),
            "BIOS": machine.get("bios"),
            "Host system": machine.get("system"),
            "Host kernel": stack.get("kernel"),
            "QEMU": _in_use(host, "qemu", stack.get("qemu", "").removeprefix("QEMU emulator version ")),
            "libvirt": stack.get("libvirt"),
            "Guest firmware (SHA-256)": _in_use(host, "firmware", stack.get("firmware", "")[:12]),
            "Guest kernel": _in_use(host, "guest_kernel", ", ".join(kernels)),
            "Guests": "emulated" if host.get("accel") == "tcg" else "KVM",
            "Host memory encryption": (provenance.get("memory encryption") or {}).get("detail"),
            **{key: value for key, value in (provenance.get("tuning") or {}).items() if key in ("SMT", "governors")},
            "Client CPU": (provenance.get("client") or {}).get("cpu"),
        }
    if not columns:
        return "% A CSV file on its own says nothing of its testbed.\n"
    keys = dict.fromkeys(key for column in columns.values() for key, value in column.items() if value)
    rows = [[key, *(str(column.get(key) or "") for column in columns.values())] for key in keys]
    return _tabular("l" + f"p{{{0.65 / len(columns):.2f}\\linewidth}}" * len(columns), ["", *columns], rows)
