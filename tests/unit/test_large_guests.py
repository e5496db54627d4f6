"""Guests that are slow to go, played by real processes; limits that grow; and what a failed launch tells."""

import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import campaigns
import host_specs
import planning
import pytest
from ansible_collections.cvm.lab.plugins.module_utils.experiments import boot_step
from ansible_collections.cvm.lab.plugins.module_utils.guests import departure, guest, kernel_log, limits
from ansible_collections.cvm.lab.plugins.module_utils.guests.results import BootResult, Departure
from ansible_collections.cvm.lab.plugins.module_utils.guests.spec import BootSpec
from ansible_collections.cvm.lab.plugins.module_utils.system.shell import Failure, Shell
from ansible_collections.cvm.lab.plugins.plugin_utils.common.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.planning import interactive
from ansible_collections.cvm.lab.plugins.plugin_utils.running import launch

GIB = 2**30
BOOT = BootSpec(guests=[], image="", home="", limit=60)
# It lasts until its input is closed. When exiting, its first thread ends before the other.
QEMU = """
import ctypes, os, pathlib, sys, threading
pathlib.Path("/proc/self/comm").write_text("qemu-system-x86")
def linger():
    while sys.argv[1] == "exiting" and pathlib.Path(f"/proc/{os.getpid()}/cmdline").read_bytes():
        pass
    print(flush=True)
    os.read(0, 1)
    os._exit(0)
threading.Thread(target=linger).start()
if sys.argv[1] == "exiting":
    ctypes.CDLL(None).pthread_exit(None)
"""


@pytest.fixture
def host(tmp_path, monkeypatch):
    """It shows only the test's own processes, and its virsh only takes notes."""
    for name in ("proc", "libvirt"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(departure, "PROC", tmp_path / "proc")
    monkeypatch.setattr(kernel_log, "KMSG", tmp_path / "kmsg")
    monkeypatch.setattr(departure, "TURN", 0.05)
    monkeypatch.setattr(departure, "VIRSH", f"echo >>{tmp_path}/virsh")
    for module in (departure, guest):
        monkeypatch.setattr(module, "STATE", tmp_path / "libvirt")
    started = []

    def start(state, domain="cvmlab-g1"):
        argv = [sys.executable, "-c", QEMU, state, "-name", f"guest={domain},debug-threads=on"]
        started.append(process := subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        process.stdout.readline()
        (tmp_path / f"proc/{process.pid}").symlink_to(f"/proc/{process.pid}")
        return process

    lease = host_specs.lease("a", tmp_path / "lease")
    lease.take(60)
    yield SimpleNamespace(start=start, lease=lease)
    for process in started:
        process.kill()
        process.wait()
        process.stdin.close()
        process.stdout.close()


def let_go(process):
    """It stays a zombie, which holds nothing."""
    process.stdin.close()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)


@pytest.mark.parametrize("state", ["running", "exiting"])
def test_the_host_stays_locked_until_the_last_thread_has_gone(host, state):
    qemu = host.start(state)
    assert boot_step.leave(BOOT, [], host.lease).going == [qemu.pid]
    assert host.lease.is_mine()
    let_go(qemu)
    assert boot_step.leave(BOOT, [], host.lease) == Departure()
    assert not host.lease.is_mine()


def test_a_boot_waits_for_what_a_dead_controller_left(host, tmp_path, monkeypatch):
    monkeypatch.setattr(boot_step, "public_key", lambda home: "key")
    qemu, heir = host.start("exiting"), host_specs.lease("b", host.lease.folder, dead="a")
    (heir.folder / "undo").write_text(f"touch {tmp_path}/undone\n")
    (tmp_path / "libvirt/cvmlab-g1.xml").touch()
    step = (BOOT, [], heir)
    assert boot_step.prepare(*step).going == [qemu.pid]
    let_go(qemu)
    assert boot_step.prepare(*step) == BootResult(key="key")
    assert (tmp_path / "undone").exists()
    assert (tmp_path / "virsh").read_text() == "destroy cvmlab-g1; undefine cvmlab-g1\n"


@pytest.mark.parametrize("domain", ["cvmlab-kept-work", "cvmlab-g1-mine", "other"])
def test_other_running_guests_are_neither_ended_nor_awaited(host, tmp_path, domain):
    host.start("running", domain)
    assert departure.clear(host.lease) is None
    assert not (tmp_path / "virsh").exists()


@pytest.mark.parametrize(("held", "gives_up"), [(GIB, True), (107 * GIB, False)])
def test_the_wait_is_shown_and_its_limit_grows(monkeypatch, held, gives_up):
    clock, shown, going = [0], [], Departure(going=[7], held=held)
    monkeypatch.setattr(launch, "time", SimpleNamespace(monotonic=lambda: clock[0]))

    def again():
        clock[0] += 3
        return going if clock[0] < 517 else Departure()

    result = launch.until_gone(going, again, 300, shown.append)
    assert ("has not gone after 5 min" in result.problem) == gives_up
    assert len(shown) == (10 if gives_up else 18)
    assert all("waiting for" in line and "to go" in line for line in shown)


def test_limits_grow_with_memory():
    assert [limits.boot(300, size * GIB) for size in (1, 32, 256)] == [300, 300, 2400]
    assert limits.shutdown(120, 107 * GIB) > 2 * 517


def test_a_paused_or_silent_guest_is_called_so(host, tmp_path):
    one = guest.Guest(host_specs.guest(domain="cvmlab-unit", dir=str(tmp_path)), str(tmp_path))
    assert "has ended before any of its code printed a line" in str(one.failure(one.trouble()))
    (tmp_path / "libvirt/cvmlab-unit.pid").write_text(str(host.start("running").pid))
    (tmp_path / "libvirt/cvmlab-unit.xml").write_text("<domstatus state='running' reason='booted' pid='1'>")
    assert not one.trouble()
    (tmp_path / "libvirt/cvmlab-unit.xml").write_text("<domstatus state='paused' reason='unknown' pid='1'>")
    assert "it is paused" in one.trouble()


@pytest.mark.parametrize(
    ("start", "told"),
    [
        ("printf 'error: Failed to create domain from g\\nerror: no such CPU\\n' >&2; exit 1", "^no such CPU$"),
        ("sleep 9", "launching g1 did not end within 0.3 s; .* raise lab_boot_limit"),
    ],
)
def test_a_launch_that_fails_or_hangs_says_so(tmp_path, monkeypatch, start, told):
    (virsh := tmp_path / "virsh").write_text(f"case $1 in undefine) exit 1 ;; create) {start} ;; esac")
    monkeypatch.setattr(guest, "VIRSH", f"bash {virsh}")
    (spec,) = next(iter(planning.plan(**campaigns.SMALL).setups.values())).guests
    with pytest.raises(Failure, match=told):
        guest.Guest(replace(spec, dir=str(tmp_path)), "").launch("<domain/>", 0.3)


def test_a_definition_left_behind_does_not_keep_a_guest_from_starting(tmp_path, monkeypatch):
    (left := tmp_path / "defined").touch()
    script = f"case $1 in undefine) rm {left} ;; create) [ ! -e {left} ] && cp $2 {tmp_path}/running ;; esac"
    (virsh := tmp_path / "virsh").write_text(script)
    monkeypatch.setattr(guest, "VIRSH", f"bash {virsh}")
    (spec,) = next(iter(planning.plan(**campaigns.SMALL).setups.values())).guests
    guest.Guest(replace(spec, dir=str(tmp_path)), "").launch("<domain/>", 30)
    assert (tmp_path / "running").read_text() == "<domain/>"


@pytest.mark.parametrize("refusals", [2, 1000])
def test_the_first_job_waits_for_a_guest_to_answer_but_not_for_ever(tmp_path, monkeypatch, refusals):
    monkeypatch.setattr(guest, "_ANSWER_LIMIT", 3 if refusals > 2 else 60)
    monkeypatch.setattr(guest.Guest, "trouble", lambda _: "")
    (spec,) = next(iter(planning.plan(**campaigns.SMALL).setups.values())).guests
    one, shell = guest.Guest(replace(spec, dir=str(tmp_path)), ""), Shell.local({"tries": tmp_path / "tries"})
    script = f'echo >>"$tries"; (($(wc -l <"$tries") > {refusals})) || {{ echo no route >&2; exit 255; }}; exit 3'
    if refusals > 2:
        with pytest.raises(Failure, match=r"booted but does not answer on \w+: ssh .* no route"):
            one.first_job(shell, script, 30)
    else:
        assert one.first_job(shell, script, 30).status == 3
        assert (tmp_path / "tries").read_text() == "\n" * 3


def test_the_kernels_log_is_cut_to_this_launch(host, tmp_path):
    log = tmp_path / "kmsg"
    kernel_log.mark(tmp_path)
    assert kernel_log.since_mark(tmp_path) == ""
    log.write_text("3,7,100,-;kvm_amd: earlier\n")
    kernel_log.mark(tmp_path)
    later = "6,8,200,-;br0: port 1 up\n3,9,300,-;SEV-SNP: DF_FLUSH failed\n SUBSYSTEM=kvm\n"
    log.write_text(log.read_text() + later)
    assert kernel_log.since_mark(tmp_path) == "SEV-SNP: DF_FLUSH failed\n"
    log.write_text("3,9,300,-;kvm: again\n" * 1000)
    assert kernel_log.since_mark(tmp_path).count("\n") == 200


def by_hand(**given):
    settings = planning.settings(**given)
    return interactive.request("h1", settings, planning.catalogue()), settings


def running_guest(**given):
    facts = planning.host(disk={"problem": "", "model": "a file", "free": 2**40, "made": []})
    return replace(interactive.record("g1", by_hand(variants="vm", **given)[0], facts, {}), running=True)


@pytest.mark.parametrize("bus", ["nvme", "virtio-blk", "virtio-scsi"])
def test_a_guest_for_work_by_hand_gets_a_test_disk_of_its_own(bus):
    one = running_guest(devices=f"{bus}+pollq1", sizes="2x1G").guest
    assert (one.name, one.disk.bus) == ("g1", bus)
    assert one.disk.path.endswith("/cvmlab-kept-g1-4096M.raw")
    assert sum("poll_queues=1" in word for word in one.arguments) == 1


def test_a_guest_for_work_by_hand_gets_no_real_disk():
    with pytest.raises(Refusal, match="outlasts the host's lock"):
        by_hand(devices="nvme", disk={"id": "/dev/disk/by-id/nvme-Example_1", "erasable": True})
    assert not by_hand(devices="nvme", disk="")[0].disk.real


@pytest.mark.parametrize("other", [{"devices": "nvme"}, {"sizes": "1x1G"}])
def test_a_guest_that_exists_is_not_passed_off_as_another(other):
    one = running_guest(devices="plain", sizes="2x1G")
    interactive.check_same(one, *by_hand(variants="vm"))
    interactive.check_same(one, *by_hand(variants="vm", devices="plain", sizes="2x1G"))
    assert interactive.unused(planning.settings()) == []
    with pytest.raises(Refusal, match="already another guest"):
        interactive.check_same(one, *by_hand(variants="vm", **other))
