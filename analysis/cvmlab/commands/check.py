"""Say whether a host is ready for confidential guests, and if not, why."""

import argparse
import dataclasses
import json
from pathlib import Path

from ansible_collections.cvm.lab.plugins.module_utils.hardware import evidence
from ansible_collections.cvm.lab.plugins.module_utils.system.records import JsonObject, as_json
from ansible_collections.cvm.lab.plugins.plugin_utils.common import values
from ansible_collections.cvm.lab.plugins.plugin_utils.common.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.readiness import findings, host, text, verdicts

from ..errors import InputError
from ..reading.text import read_text

MAX_BYTES = 4 * 2**20
_PATHS = {
    "firmware": f"the guests' firmware (default: {evidence.FIRMWARE})",
    "emulator": "the QEMU that runs them (default: the one on the path)",
    "igvm": "the SVSM's IGVM file",
    "quote_socket": f"where TDs ask for quotes, or vsock:CID:PORT (default: {evidence.QUOTE_SOCKET})",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The status is 0 if every host is ready, 1 if one is not or is not known to be, 2 for bad input."
    parser.add_argument("files", metavar="FILE", nargs="*", help="saved evidence, or -; without one, this machine")
    parser.add_argument("--require", metavar="LIST", help=f"of {', '.join(findings.NAMES)} (default: snp or tdx)")
    parser.add_argument("--guests", metavar="N", help="how many confidential guests will run at once (default: 1)")
    parser.add_argument("--all", action="store_true", help="show every finding for every technology")
    local = parser.add_argument_group("for this machine, under sudo")
    local.add_argument("--save", metavar="FILE", type=Path, help="write the evidence to a new file, to send to others")
    for name, meaning in _PATHS.items():
        local.add_argument(f"--{name.replace('_', '-')}", metavar="PATH", help=meaning)


def run(options: argparse.Namespace) -> int:
    require = guests = None
    try:
        if options.require is not None:
            require = verdicts.technologies("--require", options.require)
        if options.guests is not None:
            guests = values.whole("--guests", options.guests, 1, verdicts.MAX_GUESTS)
    except Refusal as refusal:
        raise InputError(str(refusal)) from None
    paths = {name: getattr(options, name) for name in _PATHS if getattr(options, name)}
    if options.files and (paths or options.save):
        raise InputError("--save and the paths are for examining this machine; leave them out, or leave out FILE")
    if options.files:
        judged = [_judge(name, _read(name), require, guests) for name in options.files]
    else:
        asked = {key: as_json(value) for key, value in (("require", require), ("guests", guests)) if value is not None}
        gathered = {**evidence.gather(**paths), **asked}
        if options.save:
            _save(options.save, gathered)
        judged = [_judge("this machine", gathered, require, guests)]
    parts = [text.details(readiness, options.all) for readiness in judged]
    print(*parts, text.table([text.row(readiness) for readiness in judged]), sep="\n\n")
    return 0 if all(readiness.ready for readiness in judged) else 1


def _judge(name: str, raw: object, require: list[str] | None, guests: int | None) -> verdicts.Readiness:
    try:
        saved = host.load(raw)
        wanted = saved.require if require is None else require
        return verdicts.judge(dataclasses.replace(saved, require=wanted, guests=guests or saved.guests))
    except Refusal as refusal:
        raise InputError(f"{name}: {text.printable(str(refusal))}") from None


def _save(path: Path, gathered: JsonObject) -> None:
    """This runs as root, so a slip of the hand must not replace some other file."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if b'"cvmlab_evidence"' not in file.read(MAX_BYTES):
                raise InputError(f"{path} exists and is not a host's evidence; name another file")
    path.write_text(json.dumps(gathered, indent=1) + "\n")


def _read(name: str) -> object:
    content = read_text(name, MAX_BYTES, "one host's evidence")
    # Evidence is often copied out of a bug report, with the fence round it.
    content = content.lstrip("\ufeff").strip().removeprefix("```json").strip("`")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not JSON, or is cut short ({error}); give the file that playbooks/preflight.yml "
            "or `sudo cvmlab check --save FILE` wrote, unchanged"
        ) from None
