"""Tuning, reboots and teardown on a whole machine. The tests build on each other."""

import pytest
from kvm import on_kvm
from provisioning import STATE, changes

KNOBS = """cd /sys/kernel/mm; cat /proc/sys/kernel/numa_balancing hugepages/hugepages-2048kB/nr_hugepages \
  /proc/irq/default_smp_affinity; grep -o '\\[.*\\]' transparent_hugepage/enabled"""
TUNING = {"numa_balancing": True, "hugepages": {"2M": 16}, "irq_cpus": "0", "transparent_hugepages": "never"}
TUNED = ["1", "16", "1", "[never]"]
WISH = {**TUNING, "host_arguments": "loglevel=3", "host_arguments_absent": "quiet"}
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
# Newer than any other, so GRUB would take it for the default. Without an initramfs it finds no disk, and panics.
BROKEN_KERNEL = """set -e; mkdir -p /tmp/broken/{DEBIAN,boot}; cd /tmp/broken
cp /boot/vmlinuz-$(uname -r) boot/vmlinuz-99.0-broken
printf '%s\n' 'Package: linux-image-99.0-broken' 'Version: 1' 'Architecture: all' 'Maintainer: none' \
  'Description: a kernel that panics' >DEBIAN/control
for script in postinst postrm; do printf '#!/bin/sh\nupdate-grub\n' >DEBIAN/$script; chmod +x DEBIAN/$script; done
mkdir /srv/repository; cd /srv/repository; dpkg-deb -Znone --build /tmp/broken broken.deb
{ cat /tmp/broken/DEBIAN/control; echo "Filename: ./broken.deb"; echo "Size: $(stat -c %s broken.deb)"
  echo "SHA256: $(sha256sum <broken.deb | cut -d' ' -f1)"; } >Packages
echo 'deb [trusted=yes] file:/srv/repository ./' >/etc/apt/sources.list
rm -f /var/lib/apt/lists/*_*"""


def changed(run):
    return changes(run.status, run.output)


@pytest.fixture(scope="module")
def start(kvm_host):
    """The saved host is provisioned, so the test begins by forgetting that: to the lab, all is the owner's."""
    on_kvm(
        f"""umount /var/lib/cvmlab/images; systemctl stop 'cvmlab-*'
        find /etc /usr/local /run /var/lib -maxdepth 4 -name '*cvmlab*' -prune -exec rm -r {{}} +
        rm -f /etc/apparmor.d/local/{{abstractions/libvirt-qemu,usr.sbin.libvirtd}}
        {BROKEN_KERNEL}
        update-grub""",
        limit=900,
    )
    return {"state": on_kvm(STATE, limit=900), "knobs": on_kvm(KNOBS), "boot": on_kvm(BOOT_ID)}


def test_without_permission_the_host_is_tuned_and_owes_a_reboot(start, lab):
    run = lab.play("provision", **WISH)
    assert changed(run)
    assert "These hosts owe a reboot" in run.output
    assert "kvm1: its command line lacks loglevel=3, has quiet" in run.output
    assert on_kvm(KNOBS).split() == TUNED
    assert on_kvm(BOOT_ID) == start["boot"]
    assert "loglevel=3" not in on_kvm("cat /boot/grub/grub.cfg")


def test_a_reboot_is_refused_while_others_are_there(start, lab):
    on_kvm("""systemd-run --unit=theirs qemu-system-x86_64 -name theirs -S -nodefaults -display none -m 16
        systemd-run --unit=job sh -c 'echo 61001 >/proc/self/loginuid; exec sleep 3600'""")
    run = lab.play("provision", allow_reboot=True, **WISH)
    on_kvm("systemctl stop theirs job")
    assert run.status != 0
    assert all(words in " ".join(run.output.split()) for words in ("the guest theirs", "user 61001"))
    assert on_kvm(BOOT_ID) == start["boot"]


def test_a_new_command_line_is_tried_and_then_kept(start, lab):
    run = lab.play("provision", allow_reboot=True, confirm_limit="15m", **WISH)
    assert changed(run)
    assert "owe a reboot" not in run.output
    assert {"loglevel=3", "panic=10"} <= set(on_kvm("cat /proc/cmdline").split())
    assert on_kvm(
        "cat /sys/class/watchdog/*/state | grep -cx active; systemctl is-active cvmlab-fallback.timer; :"
    ).split() == ["1", "inactive"]


def test_a_kernel_that_panics_falls_back(start, lab):
    before = on_kvm(BOOT_ID)
    run = lab.play("provision", allow_reboot=True, kernel_packages="linux-image-99.0-broken", **WISH)
    assert run.status != 0
    assert "fell back to its old default" in " ".join(run.output.split())
    assert on_kvm(BOOT_ID) != before
    # This is the default, as the last test left it, and nothing but the boot has tuned the host.
    arguments = on_kvm("cat /proc/cmdline").split()
    assert "loglevel=3" in arguments
    assert not {"quiet", "panic=10"} & set(arguments)
    assert on_kvm(f"systemctl start cvmlab-tuning; {KNOBS}").split() == TUNED


def test_teardown_brings_back_the_start(start, lab):
    run = lab.play("teardown")
    assert changed(run)
    assert "kvm1: its command line has loglevel=3" in run.output
    assert on_kvm(KNOBS) == start["knobs"]
    assert on_kvm(STATE, limit=900).splitlines() == start["state"].splitlines()
