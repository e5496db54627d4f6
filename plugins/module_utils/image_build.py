"""Builds a guest image on a host. This file is part of every recipe: a change to it rebuilds all images."""

import shlex
import shutil
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ansible_collections.cvm.lab.plugins.module_utils import image_host
from ansible_collections.cvm.lab.plugins.module_utils.image_host import ImageError, run

TOOLS = {
    "mmdebstrap": "mmdebstrap",
    "mkfs.ext4": "e2fsprogs",
    "zstd": "zstd",
    image_host.KEYRING: "debian-archive-keyring",
}
PACKAGES = (
    "busybox-static",
    "ethtool",
    "iproute2",
    "iputils-ping",
    "kmod",
    "linux-image-cloud-amd64",
    "mawk",
    "openssh-server",
    "procps",
    "tiny-initramfs",  # or the kernel would bring initramfs-tools and udev
)
_INSTEAD_OF_SYSTEMD = "systemd-standalone-sysusers"  # for sshd
FREE_BYTES = 8 << 30

_APT_OPTIONS = (
    'Acquire::Retries "3";',
    'APT::Cmd::Pattern-Only "true";',  # or a misspelt name with a dot in it is taken for a regular expression
)
_DPKG_OPTIONS = (
    "force-unsafe-io",
    "path-exclude=/etc/kernel/postinst.d/*",  # we make the initramfs ourselves
    "path-exclude=/usr/share/doc/*",
    "path-include=/usr/share/doc/*/copyright",
    "path-exclude=/usr/share/info/*",
    "path-exclude=/usr/share/locale/*",
    "path-exclude=/usr/share/man/*",
    "path-include=/usr/share/man/man[1-9]",  # alternatives link into these
)
# Keys, and what the build took from its host: a proxy or mirror may carry a password.
_LEFTOVERS = (
    "etc/ssh/ssh_host_*",
    "etc/ssl/private/ssl-cert-snakeoil.key",
    "etc/apt/apt.conf.d/99mmdebstrap",
    "etc/apt/sources.list",
    "etc/apt/sources.list.d/*",
    "etc/hostname",
    "etc/resolv.conf",
)
# Mounts and processes live in namespaces that end with this module, however it ends.
_CONTAINED = ("setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")


class Build:
    """Turns a recipe, and the archive of its files (root/) and sources (programs/), into an image's files."""

    def __init__(self, recipe: dict[str, Any], inputs: Path, work: Path, logs: Path) -> None:
        self.recipe, self.inputs, self.work, self.logs = recipe, inputs, work, logs
        self.tree, self.layer, self.output = work / "tree", work / "compiler", work / "image"
        self.sources: list[str] = []

    def make(self, mirror: str) -> dict[str, Any]:
        """Fill self.output, and return the facts for the manifest."""
        image_host.install_tools(TOOLS)
        self.sources = image_host.apt_sources(mirror)
        (self.work / "apt.conf").write_text("\n".join([*_APT_OPTIONS, *image_host.apt_access()]) + "\n")
        with ThreadPoolExecutor() as pool:
            compiling = pool.submit(self._compile)
            self._install()
            compiler = compiling.result()
        self._clean()
        self._add_files()
        self._add_programs()
        self.output.mkdir()
        packages = _installed(self.tree)
        kernel = self._take_kernel()
        self._make_disk()
        built = datetime.now(timezone.utc).isoformat(timespec="seconds")
        return {
            "recipe": self.recipe["hash"],
            "packages": packages,
            "kernel": kernel,
            "compiler": compiler,
            "built": built,
        }

    def _install(self) -> None:
        packages = [*PACKAGES, *self.recipe["packages"]]
        try:
            self._bootstrap(self.tree, [*packages, _INSTEAD_OF_SYSTEMD], [])
        except ImageError as error:
            if _INSTEAD_OF_SYSTEMD not in str(error) and "broken packages" not in str(error):
                raise
            # A package may insist on systemd itself, which is then installed and never started.
            shutil.rmtree(self.tree)
            self._bootstrap(self.tree, packages, [])

    def _bootstrap(self, tree: Path, packages: list[str], hooks: list[str]) -> None:
        command = [
            *_CONTAINED,
            "mmdebstrap",
            "--verbose",
            "--mode=root",
            "--variant=essential",
            "--architectures=amd64",
            f"--aptopt={self.work / 'apt.conf'}",
            *(f"--dpkgopt={option}" for option in _DPKG_OPTIONS),
            *(f"--include={package}" for package in packages),
            # Refuses an unknown package in seconds, before anything is installed.
            '--extract-hook=APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" apt-get install --simulate ' + shlex.join(packages),
            *(f"--customize-hook={hook}" for hook in hooks),
            image_host.SUITE,
            str(tree),
            *self.sources,
        ]
        log = self.logs / f"build-{tree.name}.log"
        with log.open("w") as file:
            log.chmod(0o600)
            done = subprocess.run(
                command, env=image_host.environment(), stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        if done.returncode:
            lines = image_host.relevant_lines(log.read_text(errors="replace"))
            raise ImageError(f"{lines}\nThe whole log is {log} on this host.")

    def _compile(self) -> str:
        """Compile the programs in a tree of their own, and return the compiler's version."""
        programs = self.recipe["programs"]
        if not programs:
            return ""
        hooks = [f'tar --extract --file {shlex.quote(str(self.inputs))} -C "$1" programs']
        for program in programs:
            path = f"/programs/{program['name']}"
            hooks.append(
                'chroot "$1" ' + shlex.join(["gcc", "-O2", "-Wall", "-o", path, f"{path}.c", *program["flags"]])
            )
        needed = [package for program in programs for package in program["build"]]
        self._bootstrap(self.layer, ["gcc", "libc6-dev", *needed], hooks)
        return run("chroot", self.layer, "gcc", "--version").splitlines()[0]

    def _clean(self) -> None:
        for pattern in _LEFTOVERS:
            for path in self.tree.glob(pattern):
                path.unlink()
        (self.tree / "etc/hosts").write_text("127.0.0.1 localhost\n")

    def _add_files(self) -> None:
        with tarfile.open(self.inputs) as archive:
            for member in archive:
                name = member.name.removeprefix("root/")
                if member.isfile() and name != member.name and (self.tree / name).is_dir():
                    raise ImageError(f"/{name} is a folder in the image. To put a file into it, end dest with a slash.")
        # Unpacked from inside, where the tree's absolute links cannot lead to the host's own files.
        shutil.copyfile(self.inputs, self.tree / "inputs.tar")
        keep = ("--keep-directory-symlink", "--no-overwrite-dir")
        run("chroot", self.tree, "tar", "--extract", *keep, "--strip-components=1", "--file=/inputs.tar", "root")
        (self.tree / "inputs.tar").unlink()

    def _add_programs(self) -> None:
        for program in self.recipe["programs"]:
            name = program["name"]
            shutil.copy(self.layer / "programs" / name, self.tree / "usr/local/bin")
            libraries = run("chroot", self.tree, "ldd", f"/usr/local/bin/{name}", check=False)
            if missing := [line.split()[0] for line in libraries.splitlines() if "not found" in line]:
                raise ImageError(f"{name}.c needs {', '.join(missing)}. Name the package after run= in its first line.")

    def _take_kernel(self) -> str:
        kernels = sorted(self.tree.glob("boot/vmlinuz-*"))
        if len(kernels) != 1:
            found = ", ".join(kernel.name for kernel in kernels)
            raise ImageError(f"An image holds one kernel, and this has {found}. Take linux-image-* off its packages.")
        release = kernels[0].name.removeprefix("vmlinuz-")
        run("chroot", self.tree, "/usr/lib/cvmlab/make-initrd", release)
        kernels[0].rename(self.output / "vmlinuz")
        (self.tree / f"boot/initrd.img-{release}").rename(self.output / "initrd.img")
        return release

    def _make_disk(self) -> None:
        used = int(run("du", "--summarize", "--apparent-size", "--block-size=1", self.tree).split()[0])
        disk = self.output / "root.img"
        with disk.open("wb") as file:
            file.truncate((used * 3 // 2 + FREE_BYTES) >> 20 << 20)
        # No journal and no lazy set-up: either would write in the background of a measurement.
        quiet = ("-O", "^has_journal", "-E", "lazy_itable_init=0")
        run("mkfs.ext4", "-q", "-m", "0", "-L", "root", *quiet, "-d", self.tree, disk)


def _installed(tree: Path) -> dict[str, str]:
    listing = run("chroot", tree, "dpkg-query", "--show", "--showformat=${Package} ${Version}\n")
    return {name: version for name, _, version in (line.partition(" ") for line in listing.splitlines())}
