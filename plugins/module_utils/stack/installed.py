"""The stacks on a host. A part's folder is named for its bytes and never changes; a stack's record points at parts."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from ansible_collections.cvm.lab.plugins.module_utils.image_host import run
from ansible_collections.cvm.lab.plugins.module_utils.image_store import digest
from ansible_collections.cvm.lab.plugins.module_utils.shell import Failure
from ansible_collections.cvm.lab.plugins.module_utils.stack.workshop import Record


def folder(home: str, manifest: Record) -> Path:
    return Path(home, "stacks", f"{manifest['part']}-{manifest['sha256'][:12]}")


def stacks(home: str) -> Record:
    return {path.stem: json.loads(path.read_text()) for path in sorted(Path(home, "stacks").glob("*.json"))}


def unpack(home: str, manifest: Record, archive: Path) -> None:
    if digest(archive) != manifest["sha256"]:
        raise Failure(f"the {manifest['part']} was damaged on its way to this host. Run again.")
    target = folder(home, manifest)
    scratch = target.with_name(f".{target.name}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    target.parent.chmod(0o755)
    run("tar", "--extract", "--file", archive, "-C", scratch)
    run("sync", "--file-system", scratch)
    scratch.rename(target)


def record(home: str, name: str, parts: Record) -> bool:
    """The last step, so that until then variants get the stack as it was."""
    path = Path(home, "stacks", f"{name}.json")
    placed = {part: {**manifest, "dir": str(folder(home, manifest))} for part, manifest in parts.items()}
    if stacks(home).get(name) == placed:
        return False
    path.with_suffix(".new").write_text(json.dumps(placed, indent=1))
    path.with_suffix(".new").rename(path)
    return True
