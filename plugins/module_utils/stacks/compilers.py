"""Make a build use the GCC that its part names."""

from __future__ import annotations

import re
import shutil
from dataclasses import replace
from pathlib import Path

from ..provisioning import apt
from ..system.shell import Failure
from .workspace import Workspace

_TARGET = "x86_64-linux-gnu-"
_ALIASES = {"cc": "gcc", "c++": "g++"}
_TOOLS = ("gcc", "g++", "cpp", "gcc-ar", "gcc-nm", "gcc-ranlib")


def using(compiler: str, space: Workspace) -> Workspace:
    """The workspace in which gcc, cc and their kin are that release.

    Linux, edk2 and QEMU each take a compiler in several ways of their own, but all fall back on these names.
    """
    version = compiler.removeprefix("gcc-")
    packages = [compiler, f"g++-{version}"]
    try:
        space.install(packages)
    except Failure:
        if apt.available([compiler]):
            raise
        raise Failure(
            f"The build machine's apt has no {compiler}. Name another compiler in a stack that extends this one, "
            "or another lab_builder. On Ubuntu, older ones are in universe."
        ) from None
    folder = space.folder / "compiler"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, tool in (_ALIASES | {prefix + tool: tool for tool in _TOOLS for prefix in ("", _TARGET)}).items():
        # A link that leads nowhere would be passed over, for the default compiler.
        if not (program := shutil.which(f"{tool}-{version}")):
            raise Failure(f"The build machine has no {tool}-{version}. Install {' and '.join(packages)} again.")
        (folder / name).symlink_to(program)
    return replace(space, tools=folder)


def name_in_headers(compiler: str, package: Path, space: Workspace) -> None:
    """DKMS names the compiler only in the environment, which Linux's Makefile overrules with plain gcc."""
    folder = space.folder / "headers"
    shutil.rmtree(folder, ignore_errors=True)
    space.run("Unpacking the headers", "dpkg-deb", "--raw-extract", package, folder)
    (makefile,) = folder.glob("usr/src/*/Makefile")
    default = re.compile(rb"^((?:HOST)?CC\s*= (?:\$\(CROSS_COMPILE\))?)gcc$", re.MULTILINE)
    makefile.write_bytes(default.sub(rb"\1" + compiler.encode(), makefile.read_bytes()))
    # dpkg makes the list itself for a package that has none.
    (folder / "DEBIAN/md5sums").unlink(missing_ok=True)
    space.run("Packing the headers", "dpkg-deb", "--root-owner-group", "-Zgzip", "--build", folder, package)
