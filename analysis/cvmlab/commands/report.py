"""Write summary.csv and report.html for a run or a CSV file, and print the overheads."""

import argparse
import os
from pathlib import Path

from cvmlab.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="RUN_OR_CSV", type=Path, help="a run's folder, or a CSV file of samples")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where to write; made if missing")
    parser.add_argument(
        "--compare",
        metavar="PAIRS",
        action="append",
        default=[],
        help="further pairs of variant and baseline, as in tdx+poll:vm+poll,vm:native",
    )


def run(options: argparse.Namespace) -> int:
    from cvmlab.analysis import Analysis
    from cvmlab.comparison import parse_pairs
    from cvmlab.report import page, summary, terminal
    from cvmlab.run import load_run

    summary_file, report_file = options.out / "summary.csv", options.out / "report.html"
    if options.out.exists() and not options.out.is_dir():
        raise InputError(f"{options.out} is a file; give --out a folder")
    if options.source.resolve() in (summary_file.resolve(), report_file.resolve()):
        raise InputError(f"the output would replace {options.source}; give --out another folder")
    loaded = load_run(options.source)
    analysis = Analysis(loaded, parse_pairs(",".join(options.compare), loaded.variants))

    contents = {summary_file: summary.render(analysis.comparisons), report_file: page.render(analysis)}
    options.out.mkdir(parents=True, exist_ok=True)
    for path, text in contents.items():
        _replace(path, text)
    print(f"{terminal.render(analysis)}\n\nReport: {report_file.absolute()}")
    return 0


def _replace(path: Path, text: str) -> None:
    """An interrupt or a full disk leaves the earlier file whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(text.encode(errors="replace"))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
