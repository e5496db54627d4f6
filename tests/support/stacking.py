"""Small stacks: one from Debian's source packages, with a patch in each part, and one that builds in a second."""

import subprocess

from sandbox import ROOT

FILES = ROOT / "tests/stack/files"
# With one configuration, the host's kernel is the guest's objects linked again.
KERNEL = {
    "source": {"debian": "linux", "suite": "trixie-backports"},
    "compiler": "gcc-13",  # Debian 13's own is 14
    "base": "tinyconfig",
    "config": ["guest", str(FILES / "kernel.config"), "guest-coco", "host-tdx"],
    "patches": ["kernel-boot-marks", "kernel-direct-exits"],
}
FIRMWARE = {"source": {"debian": "edk2"}, "patches": ["firmware-boot-marks"]}
TREE = {
    "configure": """#!/bin/sh
cat >build.ninja <<END
rule cc
  command = while [ -e /run/hold-build ]; do sleep 0.1; done; cc -o \\$out \\$in
build qemu-system-x86_64: cc $(dirname "$0")/main.c
END
""",
    "main.c": '#include <stdio.h>\nint main(void) {\n  puts("version committed");\n}\n',
}


def small_tree(tree):
    """A git tree whose program of three lines takes QEMU's place."""
    tree.mkdir()
    for name, text in TREE.items():
        (tree / name).write_text(text)
        (tree / name).chmod(0o755)
    commit = "git init -q; git add .; git -c user.name=t -c user.email=t@t commit -qm 1"
    subprocess.run(["sh", "-ec", commit], cwd=tree, check=True)
    return tree


def vendor_patch(folder, new, old='"QEMU"'):
    line = "        smbios_set_defaults({}, mc->desc, mc->name);"
    path = folder / "vendor.patch"
    head = "--- a/hw/i386/fw_cfg.c\n+++ b/hw/i386/fw_cfg.c\n@@ -80 +80 @@\n"
    path.write_text(f"{head}-{line.format(old)}\n+{line.format(new)}\n")
    return str(path)


def patched(patch):
    """The settings that build it, with this patch in its QEMU."""
    qemu = {
        "source": {"debian": "qemu", "suite": "trixie-backports"},
        "patches": [patch],
        "configure": ["--without-default-features", "--enable-kvm", "--disable-debug-info", "-Doptimization=1"],
        "devices": [str(FILES / "devices.config")],
        "objects": ["sev-snp-guest", "tdx-guest"],
    }
    parts = {"guest_kernel": KERNEL, "firmware": FIRMWARE, "qemu": qemu}
    return {"build": "patched", "build_definitions": {"patched": parts}}
