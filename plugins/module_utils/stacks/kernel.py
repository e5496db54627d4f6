"""Build a kernel as a Debian package; for a guest, also the files that QEMU boots."""

from __future__ import annotations

import re
import secrets
import shutil
from pathlib import Path

from ..system.shell import Failure
from . import compilers, counting
from .installed import Manifest
from .parts import GuestKernel, HostKernel, Kernel
from .workspace import Workspace

PACKAGES = [
    "bc",
    "bison",
    "cpio",
    "debhelper",
    "flex",
    "kmod",
    "libdw-dev",
    "libelf-dev",
    "libssl-dev",
    "pahole",
    "python3",
    "rsync",
    "zstd",
]
# A distribution's configuration names key files that only its own build has.
_PORTABLE = """\
CONFIG_LOCALVERSION=""
CONFIG_LOCALVERSION_AUTO=n
CONFIG_SYSTEM_TRUSTED_KEYS=""
CONFIG_SYSTEM_REVOCATION_KEYS=""
CONFIG_MODULE_SIG_KEY="certs/signing_key.pem"
"""
# Debug data takes gigabytes. A host keeps what its base has, as bpftrace needs the BTF that is made from it.
# The last line turns on tracepoints. Kconfig hides it in a base that has them already, so it cannot be asked for.
_FOR_GUESTS = """\
CONFIG_DEBUG_INFO_NONE=y
CONFIG_DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT=n
CONFIG_DEBUG_INFO_DWARF4=n
CONFIG_DEBUG_INFO_DWARF5=n
CONFIG_ENABLE_DEFAULT_TRACERS=y
"""


def symbols(text: str) -> dict[str, str]:
    """The last word on each symbol of a configuration."""
    lines = re.finditer(r"(?m)^(?:CONFIG_(\w+)=(.*?)|# CONFIG_(\w+) is not set)\s*$", text)
    return {line[1] or line[3]: line[2] if line[1] else "n" for line in lines}


def unmet(asked: dict[str, str], final: dict[str, str]) -> list[str]:
    """Kconfig drops a symbol whose dependencies are not met, and says nothing."""
    return [
        f"CONFIG_{name} is {final.get(name, 'absent')}, not {value}"
        for name, value in asked.items()
        if final.get(name, "n") != value
    ]


def _has_headers(part: Kernel) -> bool:
    return isinstance(part, HostKernel) and part.headers


def _make(part: Kernel, space: Workspace, what: str, *words: str) -> str:
    fixed = {"KBUILD_BUILD_USER": "cvmlab", "KBUILD_BUILD_HOST": "cvmlab", "KBUILD_BUILD_VERSION": "1"}
    command = ["make", "--no-print-directory", f"-j{space.jobs}", f"O={space.objects}", *words]
    if part.compiler:
        # So the kernel records the name that its modules need.
        # With two different names, the headers would be packed as for another architecture.
        command += [f"CC={part.compiler}", f"HOSTCC={part.compiler}"]
    profiles = "pkg.linux-upstream.nokerneldbg" + ("" if _has_headers(part) else " pkg.linux-upstream.nokernelheaders")
    return space.run(what, *command, cwd=space.tree, DEB_BUILD_PROFILES=profiles, **fixed)


def _configure(part: Kernel, space: Workspace) -> None:
    config, base = space.objects / ".config", part.base
    if "\n" not in base:
        _make(part, space, f"make {base}", base)
        base = config.read_text()
    unchecked = _PORTABLE + (_FOR_GUESTS if isinstance(part, GuestKernel) else "")
    merged = symbols(base) | symbols(unchecked) | part.config
    lines = (
        f"# CONFIG_{name} is not set" if value == "n" else f"CONFIG_{name}={value}" for name, value in merged.items()
    )
    config.write_text("\n".join(lines) + "\n")
    _make(part, space, "make olddefconfig", "olddefconfig")
    if problems := unmet(part.config, symbols(config.read_text())):
        raise Failure(
            "The final configuration lacks what was asked for. Add what these depend on, or check that this version "
            "has them:\n" + "\n".join(problems)
        )


def build(part: Kernel, space: Workspace) -> Manifest:
    _configure(part, space)
    # Two builds of one input differ in their bytes, so each gets a release of its own and replaces no other.
    suffix = f"LOCALVERSION=-cvmlab-{secrets.token_hex(4)}"
    for old in space.folder.glob("linux-*_*"):
        old.unlink()
    packing = ["KDEB_PKGVERSION=1", "KDEB_COMPRESS=gzip", "DPKG_FLAGS=-d", "bindeb-pkg"]
    _make(part, space, "The kernel's build", suffix, *packing)
    release = (space.objects / "include/config/kernel.release").read_text().strip()
    takes_modules = symbols((space.objects / ".config").read_text()).get("MODULES") == "y"
    for name in ("linux-image", "linux-headers") if _has_headers(part) and takes_modules else ("linux-image",):
        (package,) = space.folder.glob(f"{name}-{release}_*.deb")
        package.rename(space.product / f"{name}.deb")
    if part.compiler and (headers := space.product / "linux-headers.deb").exists():
        compilers.name_in_headers(part.compiler, headers, space)
    shutil.copy(space.objects / ".config", space.product / "config")
    if not isinstance(part, GuestKernel):
        return Manifest(version=release)
    _for_guests(part, release, suffix, space)
    space.run("Stripping", "objcopy", "--strip-all", space.objects / "vmlinux", space.folder / "vmlinux")
    sizes = {"vmlinuz": space.product / "vmlinuz", "vmlinux, stripped": space.folder / "vmlinux"}
    return Manifest(
        version=release,
        ghcb_calls="\tcvmlab_ghcb_call\t" in (space.objects / "Module.symvers").read_text(),
        sizes={name: path.stat().st_size for name, path in sizes.items()},
        lines={
            name: counting.count(files, space)
            for name, files in zip(("built in", "modules"), counting.kernel_files(space), strict=True)
        },
    )


def _for_guests(part: GuestKernel, release: str, suffix: str, space: Workspace) -> None:
    """The initramfs brings the modules, so that every kernel boots the same image."""
    root, unpacked, extra = (space.folder / name for name in ("initramfs", "unpacked", "exit-module"))
    for folder in (root, unpacked, extra):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    space.run("Downloading BusyBox", "apt-get", "download", "busybox-static", cwd=unpacked)
    for package in (space.product / "linux-image.deb", *unpacked.glob("*.deb")):
        space.run("Unpacking", "dpkg-deb", "--extract", package, unpacked)
    for name in ("bin", "dev", "lib/modules", "modules", "proc", "root", "sys"):
        (root / name).mkdir(parents=True)
    next(unpacked.glob(f"**/vmlinuz-{release}")).rename(space.product / "vmlinuz")
    next(unpacked.glob("**/bin/busybox")).rename(root / "bin/busybox")
    modules = next(unpacked.glob(f"**/lib/modules/{release}")).rename(root / "lib/modules" / release)
    for name, text in {**part.initramfs, "modules/order": ""}.items():
        (root / name).write_text(text)
    (root / "init").chmod(0o755)
    if part.exit_module:
        (extra / "cvmlab_exit.c").write_text(part.exit_module)
        (extra / "Kbuild").write_text("obj-m := cvmlab_exit.o\n")
        what = "The exit module's build (exit_module: false leaves it out)"
        _make(part, space, what, suffix, f"M={extra}", "modules")
        (modules / "extra").mkdir()
        shutil.copy(extra / "cvmlab_exit.ko", modules / "extra")
    space.run("Indexing the modules", "depmod", "--basedir", root, release)
    _pack(root, space.product / "initrd.img", space)


def _pack(root: Path, archive: Path, space: Workspace) -> None:
    script = 'find . | sort | cpio --quiet --create --format=newc >"$0"'
    space.run("Packing the initramfs", "bash", "-o", "pipefail", "-c", script, archive, cwd=root)


def distribution_config(boot: Path) -> str:
    """Never that of a kernel built here, or each build would change the inputs of the next."""
    configs = [path for path in boot.glob("config-*") if "-cvmlab-" not in path.name]
    if not configs:
        raise Failure(
            f"the build machine has no {boot}/config-*. Copy a host's to the controller, and name it as base."
        )
    return max(configs, key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)]).read_text()
