"""Test boots that neither panic nor answer. Each must end in the old default, with nobody's help."""

from kvm import console, on_kvm

UNREACHABLE = "systemd.mask=ssh.service"
# After a crash systemd freezes, and its timers with it. The kernel lives on, so panic= does not help either.
FREEZER = """cat >/etc/systemd/system/freezer.service <<'END'
[Service]
ExecStart=sh -c 'until grep -qx active /sys/class/watchdog/*/state; do sleep 1; done; kill -ABRT 1'
END"""


def falls_back(lab, arguments, **settings):
    """What the console showed meanwhile."""
    usual, shown = on_kvm("cat /proc/cmdline").split(), len(console())
    run = lab.play("provision", allow_reboot=True, host_arguments=arguments, reboot_limit="15m", **settings)

    assert run.status != 0
    assert "fell back to its old default" in " ".join(run.output.split())
    # The first boot of all went by a menu that was written by hand.
    now = on_kvm("cat /proc/cmdline").split()
    assert {word for word in usual if not word.startswith(("BOOT_IMAGE=", "root="))} <= set(now)
    assert not {*arguments, "panic=10"} & set(now)
    assert (
        on_kvm("grep -l cvmlab-test /boot/grub/grub.cfg /boot/grub/grubenv; ls /etc/systemd/system/*fallback*; :") == ""
    )
    return console()[shown:]


def test_the_timer_ends_a_boot_that_cannot_be_reached(lab):
    shown = falls_back(lab, [UNREACHABLE], confirm_limit="1m")

    assert "reboot: Restarting system" in shown
    assert "Leave a test boot that cvmlab did not confirm" in on_kvm("journalctl -b -1 -u cvmlab-fallback.service")


def test_the_watchdog_ends_a_boot_that_hangs(lab):
    on_kvm(FREEZER)
    shown = falls_back(lab, [UNREACHABLE, "systemd.wants=freezer.service"], confirm_limit="14m")

    test_boot = shown.split("cvmlab: test boot")[1]
    print(test_boot, on_kvm("journalctl -b -1 -n 15"))
    assert "reboot: Restarting system" not in test_boot
    assert "Kernel panic" not in test_boot
    assert "Started freezer.service" in on_kvm("journalctl -b -1 -u freezer.service")
