"""A small stack from Debian's source packages, with a patch in each part."""

from sandbox import ROOT

FILES = ROOT / "tests/stack/files"
# With one configuration, the host's kernel is the guest's objects linked again.
KERNEL = {
    "source": {"debian": "linux", "suite": "trixie-backports"},
    "base": "tinyconfig",
    "config": ["guest", str(FILES / "kernel.config"), "guest-coco", "host-tdx"],
    "patches": ["kernel-boot-marks", "kernel-direct-exits"],
}
FIRMWARE = {"source": {"debian": "edk2"}, "patches": ["firmware-boot-marks"]}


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
