"""Real builds, whose patches are then seen in running guests. The tests build on each other."""

import json
import re

import pytest
import stacking
from kvm import KvmLab, on_kvm, running
from sandbox import ROOT, Lab, on

HOURS = 3 * 3600
GUESTS = {
    "variants": "vm,patched",
    "variant_definitions": {"patched": {"kind": "vm", "stack": "patched"}},
    "benchmark_dirs": str(ROOT / "tests/stack/benchmarks"),
    "retries": 0,
}
CHECKSUMS = """cd /var/lib/cvmlab/stacks; for dir in $(grep -o '/var/lib[^"]*stacks/[^"]*' patched.json); do
  find "$dir" -type f -exec sha256sum {} +; done | sort"""

OWN_MODULE = """set -e; mkdir /tmp/own; cd /tmp/own; echo 'obj-m := own.o' >Makefile
cat >own.c <<'END'
#include <linux/module.h>
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Does nothing");
END
make -s -C /lib/modules/$(uname -r)/build M=$PWD modules >&2; insmod own.ko; cat /sys/module/own/initstate"""
THROUGH_DKMS = """set -e; rmmod own; mkdir /usr/src/own-1; cd /usr/src/own-1; cp /tmp/own/{Makefile,own.c} .
printf '%s\n' PACKAGE_NAME=own PACKAGE_VERSION=1 BUILT_MODULE_NAME=own DEST_MODULE_LOCATION=/extra >dkms.conf
dkms install own/1 >&2 || cat /var/lib/dkms/own/1/build/make.log >&2
modprobe own; cat /sys/module/own/initstate"""


def build(lab, tmp_path, vendor='"Lab 1"', **patch):
    settings = stacking.patched(stacking.vendor_patch(tmp_path, vendor, **patch))
    return lab.start("stack", "tdx:snp", **settings).finish(HOURS)


def figures(run):
    return {(row["variant"], row["case"], row["metric"]): float(row["value"]) for row in run.samples}


def test_every_host_gets_the_same_bytes_and_a_second_run_builds_nothing(lab, tmp_path):
    assert build(lab, tmp_path).status == 0
    files = on("tdx1", CHECKSUMS)
    assert all(name in files for name in ("vmlinuz", "linux-image.deb", "OVMF.fd", "qemu-system-x86_64"))
    assert on("snp1", CHECKSUMS) == files
    assert on("tdx1", "dpkg --verify qemu-system-x86 ovmf | grep -v ^missing; :") == ""

    again = build(lab, tmp_path)
    assert again.status == 0
    assert again.output.count("nothing to build") == 3
    assert again.output.count("was already installed") == 2


def test_each_patch_shows_in_its_guests_and_in_no_other(lab):
    run = lab.play("all", benchmarks="vendor,boot,vmexit", cases="vendor/*,boot/default,cpuid-1", **GUESTS)

    assert run.status == 0
    found = figures(run)
    assert (found["vm", "default", "vendor"], found["patched", "default", "vendor"]) == (0, 1)
    marked = {(variant, metric[9:]) for variant, _, metric in found if metric.startswith("subphase.")}
    from_firmware, from_kernel = {"pei", "dxe_load", "dxe", "bds", "kernel_entry"}, {"kernel_start", "userspace"}
    assert marked == {("patched", name) for name in {"reset", *from_firmware, *from_kernel}}
    # The stock kernel's module would not load into this one.
    assert found["patched", "cpuid-1", "median"] > 0
    parts = json.loads((run.folder / "run.json").read_text())["hosts"]["tdx1"]["provenance"]["built parts"]
    assert list(parts) == ["patched: qemu", "patched: firmware", "patched: guest kernel"]
    assert [patch["name"] for patch in parts["patched: qemu"]["inputs"]["patches"]] == ["vendor.patch"]
    assert json.loads(on("tdx1", "cat /var/lib/cvmlab/stacks/patched.json"))["guest_kernel"]["ghcb_calls"]


def test_the_trusted_base_is_counted(lab, tmp_path):
    run = lab.play("tcb", **stacking.patched(stacking.vendor_patch(tmp_path, '"Lab 1"')))

    assert run.status == 0
    assert run.output.count("nothing to build") == 2
    counted = json.loads((lab.results / "tcb/counted.json").read_text())["patched"]
    kernel, firmware = counted["guest_kernel"]["lines"], counted["firmware"]["lines"]["built in"]
    # The whole trees have several times that.
    assert 400_000 < kernel["built in"]["c"] < 1_500_000
    assert 400_000 < firmware["c"] < 700_000
    assert 0 < kernel["modules"]["c"] < kernel["built in"]["c"]
    assert min(kernel["built in"]["assembly"], firmware["assembly"]) > 1000
    assert counted["firmware"]["sizes"] == {"OVMF.fd": 4 * 2**20}
    assert "Trusted base: lines of code" in (lab.results / "tcb/report.html").read_text()


def test_a_changed_patch_recompiles_one_file(lab, tmp_path):
    # Neither this part nor its objects may be known from an earlier run of the tests.
    number = int(tmp_path.stat().st_mtime) % 10**6
    run = build(lab, tmp_path, f'"Lab {number}"')

    assert run.status == 0
    assert run.output.count("nothing to build") == 2
    log = on("client1", "cat " + re.search(r"qemu: building on client1; its log is (\S+)", run.output)[1])
    assert re.findall(r"Compiling C object \S+/(\S+)", log) == ["hw_i386_fw_cfg.c.o"]
    assert figures(lab.play("all", benchmarks="vendor", **GUESTS))["patched", "default", "vendor"] == number


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"vendor": '"x"', "old": '"other"'}, r"vendor.patch does not apply.*\n.*fw_cfg.c\nHunk #1 FAILED"),
        ({"vendor": "nonsense"}, r"fw_cfg.c:\d+:\d+: error: 'nonsense' undeclared"),
    ],
    ids=["patch", "compiler"],
)
def test_a_failure_says_why_and_leaves_the_stack(lab, tmp_path, patch, message):
    before = on("tdx1", CHECKSUMS)
    run = build(lab, tmp_path, **patch)

    assert run.status != 0
    assert re.search(message, run.output)
    assert re.search(r"The whole log is /\S+ on client1", run.output)
    assert on("tdx1", CHECKSUMS) == before


def test_a_host_kernel_with_tdx_boots_once_and_then_stays(tmp_path):
    definitions = {"small-tdx": {"extends": "debian-tdx", "host_kernel": stacking.KERNEL}}
    given = {"build": "small-tdx", "build_definitions": definitions, "technology": "tdx", "builder": "client1"}
    lab = KvmLab(tmp_path / "results")
    words = ("stack", "-i", Lab.inventory)
    with running():
        stock = on_kvm("uname -r")
        owing = lab.play(*words, **given)
        assert owing.status == 0
        assert f"kvm1: it runs kernel {stock}, not " in owing.output

        assert lab.play(*words, allow_reboot=True, confirm_limit="15m", **given).status == 0
        release = on_kvm("uname -r")
        assert "-cvmlab-" in release
        symbols = on_kvm(f"cat /boot/config-{release}").splitlines()
        assert {"CONFIG_INTEL_TDX_HOST=y", "CONFIG_KVM_INTEL_TDX=y"} <= set(symbols)
        assert {"nohibernate", "kvm_intel.tdx=1"} <= set(on_kvm("cat /proc/cmdline").split())
        assert release in on_kvm("grep 'set default=' /boot/grub/grub.cfg")
        assert "(gcc-13 " in on_kvm("cat /proc/version")
        on_kvm("apt-get install -y -qq --no-install-recommends make libelf-dev dkms </dev/null", limit=1800)
        assert on_kvm(OWN_MODULE, limit=900) == "live"
        assert on_kvm(THROUGH_DKMS, limit=900) == "live"
