"""Programs that Debian lacks: what benchmarks need, what lab_supplied offers, and what is skipped without them."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from ansible_collections.cvm.lab.plugins.module_utils.image_host import ImageError
from ansible_collections.cvm.lab.plugins.module_utils.image_supplied import IN_GUEST
from ansible_collections.cvm.lab.plugins.plugin_utils import supplied_files, values
from ansible_collections.cvm.lab.plugins.plugin_utils.image_recipe import package_names
from ansible_collections.cvm.lab.plugins.plugin_utils.refusal import Problems, Refusal, unknown
from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record

KEYS = ("supplied", "driver_supplied")


@dataclass
class Supply:
    """What one host's run gets: by image, the programs for its guests; those for host and client; what is left out."""

    images: dict[str, list[Record]] = field(default_factory=dict)
    driver: list[Record] = field(default_factory=list)
    skipped: list[Record] = field(default_factory=list)


def needs(given: Record) -> Record:
    """A benchmark file's keys. Each maps a name in lab_supplied to a file that the supplied thing must hold."""
    found = {key: values.mapping(key, given.get(key)) for key in KEYS}
    for key, wanted in found.items():
        for name, holds in wanted.items():
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
                raise Refusal(f"{key}: '{name}' cannot be a name. Use lower-case letters, digits and _.")
            if not isinstance(holds, str) or not holds or "/" in holds:
                raise Refusal(f"{key}.{name} must be the name of a file in what is supplied, without its folder.")
    return found


def settle(settings: Record, benchmarks: dict[str, Record], cases: dict[str, Record]) -> Supply:
    """Take out the cases that lack a program, and tell the others where theirs is."""
    offers = _offers(settings["lab_supplied"], benchmarks)
    cache = Path(str(settings["lab_cache"])).expanduser().absolute() / "supplied"
    supply, problems = Supply(), Problems()
    for name in dict.fromkeys(case["benchmark"] for case in cases.values()):
        benchmark = benchmarks[name]
        own = [key for key, case in cases.items() if case["benchmark"] == name]
        if lacking := sorted({need for key in KEYS for need in benchmark[key]} - set(offers)):
            why = f"set {' and '.join(f'lab_supplied.{need}' for need in lacking)}, as docs/supplied.md describes"
            supply.skipped += [{"what": key, "why": why} for key in own if cases.pop(key)]
            continue
        folders = {need: f"{IN_GUEST}/{need}" for need in benchmark["supplied"]}
        with problems.caught():
            # As with packages, an image covers all its benchmarks, so that a run can gain some.
            sharing = [one for one in benchmarks.values() if one["image"] == benchmark["image"]]
            wanted = {need: holds for one in sharing for need, holds in one["supplied"].items() if need in offers}
            supply.images[benchmark["image"]] = [_item(n, wanted[n], offers[n], cache) for n in sorted(wanted)]
            for need, holds in benchmark["driver_supplied"].items():
                item = _item(need, holds, offers[need], cache)
                folders[need] = item["folder"] = f"{settings['lab_home']}/supplied/{need}-{item['sha256'][:16]}"
                supply.driver += [] if item in supply.driver else [item]
        for key in own:
            cases[key]["params"].update({f"SUPPLIED_{need.upper()}": folder for need, folder in folders.items()})
    problems.refuse()
    return supply


def _offers(given: Any, benchmarks: dict[str, Record]) -> dict[str, Record]:
    known = sorted({need for one in benchmarks.values() for key in KEYS for need in one[key]})
    offers, problems = {}, Problems()
    for name, offer in values.mapping("lab_supplied", given).items():
        with problems.caught():
            if name not in known:
                raise unknown("lab_supplied", "program", name, known)
            if not values.is_unset(offer):
                offers[name] = _offer(f"lab_supplied.{name}", offer if isinstance(offer, Mapping) else {"src": offer})
    problems.refuse()
    return offers


def _offer(where: str, given: Any) -> Record:
    offer = values.mapping(where, given, ("src", "checksum", "packages"))
    if not isinstance(offer.get("src"), str) or values.is_unset(offer["src"]):
        raise Refusal(f"{where} needs src: the path or URL of a package, an archive, a folder or a program.")
    src = offer["src"].strip()
    expected = str(offer.get("checksum") or "").strip().lower().removeprefix("sha256:")
    if expected and not re.fullmatch(r"[0-9a-f]{64}", expected):
        raise Refusal(f"{where}.checksum must be the 64 digits that sha256sum prints; it is '{offer['checksum']}'.")
    if "://" in src and not re.match(r"https?://[^/\[\]]|https?://\[[0-9a-f:]+\]", src):
        raise Refusal(f"{where}.src must be a path, or a URL that starts with https:// or http://.")
    if "://" in src and not expected:
        raise Refusal(f"{where} is a URL, so it needs a checksum: the 64 digits that sha256sum prints.")
    try:
        return {"src": src, "checksum": expected, "packages": package_names(offer.get("packages"))}
    except ImageError as error:
        raise Refusal(f"{where}.packages: {error}") from None


def _item(name: str, holds: str, offer: Record, cache: Path) -> Record:
    origin, expected = offer["src"], offer["checksum"]
    try:
        if "://" in origin:
            origin = supplied_files.public(origin)
            file = re.sub(r"[^\w.+-]|^\.", "_", PurePosixPath(urllib.parse.urlsplit(origin).path).name) or name
            path = cache / expected / file
            if not path.exists() or supplied_files.checksum(path, cache) != expected:
                supplied_files.download(offer["src"], path, expected)
        else:
            path = Path(origin).expanduser().resolve()
            if not path.exists():
                raise Refusal(f"{path} does not exist on the controller. Correct its src.")
        found = supplied_files.checksum(path, cache)
        if expected and found != expected:
            raise supplied_files.mismatch(origin, found, expected)
    except (Refusal, OSError) as error:
        raise Refusal(f"lab_supplied.{name}: {error}") from None
    where = {"origin": origin, "path": str(path), "cache": str(cache)}
    return {"name": name, "holds": holds, "sha256": found, "packages": offer["packages"], **where}
