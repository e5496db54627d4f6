"""Guests confined by libvirt's AppArmor profiles, as on a stock Debian or Ubuntu server."""

import json

import pytest
from kvm import on_kvm

CONFINE = """set -e; apt-get install -y -qq --no-install-recommends apparmor </dev/null >&2
systemctl restart apparmor; systemctl restart libvirtd
virsh -c qemu:///system capabilities | grep -c '<model>apparmor</model>'"""
# The distribution's QEMU takes the place of a built one, and /dev/null that of the firmware's device.
PLANT = """set -e; mknod /dev/sev c 1 3; mknod /dev/other c 1 3
for dir in qemu-0 other; do install -D /usr/bin/qemu-system-x86_64 -t /var/lib/cvmlab/stacks/$dir/bin; done"""
FIRMWARE = "/srv/bios.bin"
DENIED = "dmesg | grep 'apparmor=\"DENIED\"'; :"


@pytest.fixture(scope="module", autouse=True)
def confined(kvm_host):
    assert on_kvm(CONFINE, limit=900) == "1"
    on_kvm(f"cp /usr/share/seabios/bios-256k.bin {FIRMWARE}")


def succeeds(command):
    return on_kvm(f"{command} &>/dev/null && echo yes || echo no") == "yes"


def test_firmware_in_a_system_folder_is_named_as_the_cause(lab):
    lab.build_images(benchmarks="ping")
    (failure,) = lab.play("network", variants="vm", cases="ping/64", retries=0).failures

    assert "Copy the firmware or kernel to /opt or /srv" in failure["cause"]


def test_confined_guests_are_timed_and_use_their_link_and_disk(lab):
    chosen = {"benchmarks": "boot,ping,fio", "cases": "boot/default,ping/64,fio/lat-randread"}
    lab.build_images(**chosen)
    run = lab.play("all", variants="vm", retries=0, telemetry="none", firmware=FIRMWARE, **chosen)

    assert run.status == 0, on_kvm(DENIED)
    assert {row["benchmark"] for row in run.samples} == {"boot", "ping", "fio"}
    boots = [json.loads(path.read_text()) for path in run.folder.glob("raw/**/boot.json")]
    assert int(on_kvm("dmesg | grep -c 'profile_load.*name=\"libvirt-'")) >= len(boots) > 0


def test_the_labs_rules_let_through_huge_pages_the_device_and_a_stacks_qemu(lab):
    lab.build_images(benchmarks="ping")
    chosen = {"variants": "vm", "sizes": "1x512M", "variant_settings": {"memory_backing": "hugetlb-2M"}}
    assert lab.play("provision", hugepages={"2M": 256}).status == 0
    assert lab.play("guest", guest="kept", firmware=FIRMWARE, **chosen).status == 0, on_kvm(DENIED)
    on_kvm(PLANT)
    as_guest = "aa-exec -p libvirt-$(virsh -c qemu:///system domuuid cvmlab-kept-kept) --"
    qemu = "/var/lib/cvmlab/stacks/{}/bin/qemu-system-x86_64".format

    assert [succeeds(f"{as_guest} dd if=/dev/{name} count=0") for name in ("sev", "other")] == [True, False]
    # Through env, as the profile has no say in the program that aa-exec itself starts.
    assert [succeeds(f"{as_guest} env {qemu(name)} --version") for name in ("qemu-0", "other")] == [True, False]
    probe = "virsh -c qemu:///system domcapabilities --emulatorbin"
    assert [succeeds(f"{probe} {qemu(name)}") for name in ("qemu-0", "other")] == [True, False]
