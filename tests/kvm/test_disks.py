"""Real block devices: every refusal leaves the scratch disk as it was, and an erasable one is measured."""

import base64
import io
import json
import os
import shlex
import subprocess
import tarfile
from pathlib import Path

import pytest
from kvm import SCRATCH_DISK, KvmLab, on_kvm
from sandbox import ROOT, STATE

ERASABLE = {"id": SCRATCH_DISK, "erasable": True}
VIRSH = "virsh -q -c qemu:///system"
# The file behind the disk is sparse, so only its data is read, each piece with its place.
DIGEST = """
import hashlib, os, sys
file, digest, at = os.open(sys.argv[1], os.O_RDONLY), hashlib.sha256(), 0
while True:
    try:
        at = os.lseek(file, at, os.SEEK_DATA)
    except OSError:
        break
    piece = os.pread(file, 4096, at)
    digest.update(b"%d:" % at + piece if any(piece) else b"")
    at += len(piece)
print(digest.hexdigest())
"""
# What a boot does to precondition a disk.
WRITE = """
import json, sys
from ansible_collections.cvm.lab.plugins.module_utils.guests import disk, spec
from ansible_collections.cvm.lab.plugins.module_utils.system import records, shell
try:
    print("wrote", disk.Target(records.load(spec.Disk, json.loads(sys.argv[1])), "/tmp/home").fill("run", 0)[0])
except shell.Failure as failure:
    print(failure)
"""


def digest():
    sudo = ["sudo", "-n"] if os.geteuid() else []
    return subprocess.check_output([*sudo, "python3", "-c", DIGEST, STATE / "kvm/disks/scratch.img"])


def blank_places():
    """In MiB, of 128 places that are spread over the disk. Random data is never a whole MiB of zeros."""
    sudo = ["sudo", "-n"] if os.geteuid() else []
    script = "for at in {15..2047..16}; do cmp -s -n 1MiB -i ${at}MiB:0 $0 /dev/zero && echo $at; done; :"
    found = subprocess.check_output([*sudo, "bash", "-c", script, STATE / "kvm/disks/scratch.img"])
    return list(map(int, found.split()))


def on_disk(script):
    return on_kvm(f"set -e; disk={SCRATCH_DISK}\n{script}\nsync; udevadm settle")


@pytest.fixture(scope="module")
def write(kvm_host):
    """Calls the lab's writer on the host itself, as a playbook for each refusal would take minutes."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path in ROOT.glob("plugins/module_utils/**/*.py"):
            archive.add(path, f"ansible_collections/cvm/lab/{path.relative_to(ROOT)}")
    on_kvm(f"mkdir /tmp/lab; base64 -d <<<{base64.b64encode(packed.getvalue()).decode()} | tar -xzC /tmp/lab")

    def call(**changes):
        spec = {"real": True, "erasable": True, "path": SCRATCH_DISK, "size": 2**31, "format": "raw", "passes": 1}
        spec |= {"bus": "", "iothread": False, "aio": "native", "cache": "none", "poll_queues": 0, "crypt": False}
        spec |= {"model": "", "serial": "", "mapping": ""}
        return on_disk("cd /tmp/lab; " + shlex.join(["python3", "-c", WRITE, json.dumps({**spec, **changes})]))

    return call


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    KvmLab(tmp_path_factory.mktemp("image") / "results").build_images(benchmarks="fio")


@pytest.fixture(autouse=True)
def blank(kvm_host):
    on_disk("dd if=/dev/zero of=$disk bs=1M count=2 status=none; udevadm settle; partx -d $disk 2>/dev/null || :")


def guest_with(device="", argument=""):
    domain = (
        "<domain type='qemu' xmlns:q='http://libvirt.org/schemas/domain/qemu/1.0'><name>theirs</name>"
        f"<memory>65536</memory><os><type arch='x86_64'>hvm</type></os><devices>{device}</devices>"
        f"<q:commandline>{argument}</q:commandline></domain>"
    )
    return f'echo "{domain}" >/tmp/theirs.xml; {VIRSH} define /tmp/theirs.xml', f"{VIRSH} undefine theirs"


def guest_with_volume(active):
    volume = f"<source pool='theirs' volume='{Path(SCRATCH_DISK).name}'/>"
    make, undo = guest_with(f"<disk type='volume'>{volume}<target dev='vda'/></disk>")
    make += f"; {VIRSH} pool-define-as theirs dir --target {Path(SCRATCH_DISK).parent}"
    if active:
        make, undo = f"{make}; {VIRSH} pool-start theirs", f"{undo}; {VIRSH} pool-destroy theirs"
    return make, f"{undo}; {VIRSH} pool-undefine theirs"


def guest_with_controller():
    place = "IFS=:. read -r _ bus slot function <<<$(basename $(realpath /sys/block/vdb/device/..))"
    source = "<source><address bus='0x$bus' slot='0x$slot' function='0x$function'/></source>"
    make, undo = guest_with(f"<hostdev mode='subsystem' type='pci'>{source}</hostdev>")
    return f"{place}; {make}", undo


PARTITION = "echo ,64M | sfdisk -q $disk; udevadm settle"
MKFS = "mkfs.ext4 -q -F -O ^has_journal"
MIRROR = "mdadm -q --create /dev/md7 --run --level=1 --raid-devices=2 --size=16M --bitmap=none $disk missing"
STOP_MIRROR = "udevadm settle; mdadm -q --stop --scan"
# What to do, how to undo it, and the reason to expect.
IN_USE = {
    "mounted": (f"{MKFS} $disk 16M; mount -o ro $disk /mnt", "umount /mnt", "it is mounted on /mnt"),
    "partition mounted": (
        f"{PARTITION}; {MKFS} $disk-part1; mount -o ro $disk-part1 /mnt",
        "umount /mnt",
        "it has partitions (vdb1); it is mounted on /mnt",
    ),
    "swap": ("mkswap -q $disk 4096; swapon $disk", "swapoff $disk", "it is in use as swap"),
    "holder": (
        'dmsetup create theirs --table "0 2048 linear $(realpath $disk) 0"',
        "dmsetup remove --retry theirs",
        "it is held by theirs",
    ),
    "loop": ("losetup /dev/loop7 $disk", "losetup -d /dev/loop7", "it is held by loop7"),
    "guest": (
        *guest_with("<disk type='block'><source dev='$(realpath $disk)'/><target dev='vda'/></disk>"),
        "it belongs to the guest theirs",
    ),
    "argument of QEMU": (
        *guest_with(argument="<q:arg value='-drive'/><q:arg value='file=$disk,format=raw'/>"),
        "it belongs to the guest theirs",
    ),
    "passed-through controller": (*guest_with_controller(), "it belongs to the guest theirs"),
    "volume": (*guest_with_volume(active=True), "it belongs to the guest theirs"),
    "volume of a stopped pool": (*guest_with_volume(active=False), "it belongs to the guest theirs"),
    # Read-only, or the array itself would write its superblock between the two digests.
    "RAID": (f"{MIRROR}; udevadm settle; mdadm --readonly /dev/md7", STOP_MIRROR, "it is held by md7"),
    "stopped RAID": (f"{MIRROR}; {STOP_MIRROR}", STOP_MIRROR, "did not write (linux_raid_member)"),
    "open": (
        "systemd-run -q --unit=theirs -p Type=exec -p StandardInput=file:$disk sleep 600",
        "systemctl stop theirs",
        "(sleep) has it open",
    ),
    "crypttab": ('echo "swap $disk /dev/urandom swap" >/etc/crypttab', "rm /etc/crypttab", "/etc/crypttab names it"),
    "file system": (f"{MKFS} -L cvmlab-scratch $disk 16M", ":", "a signature that the lab did not write (ext4)"),
}


@pytest.mark.parametrize("state", IN_USE)
def test_a_disk_that_is_in_use_is_left_alone(write, state):
    make, undo, reason = IN_USE[state]
    on_disk(make)
    try:
        before = digest()
        assert reason in write()
        assert digest() == before
    finally:
        on_disk(undo)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"erasable": False}, "does not mark it as erasable"),
        ({"path": "/dev/vdb"}, "no name under /dev/disk/by-id"),
        ({"size": 2**30}, "its size has changed"),
    ],
)
def test_a_disk_that_is_not_named_properly_is_left_alone(write, changes, reason):
    before = digest()
    assert reason in write(**changes)
    assert digest() == before


def test_a_signature_at_the_end_of_the_disk_counts(write):
    on_disk("echo 'label: gpt' | sfdisk -q $disk; dd if=/dev/zero of=$disk bs=1M count=1 status=none")
    try:
        before = digest()
        assert "did not write (gpt)" in write()
        assert digest() == before
    finally:
        on_disk("wipefs -qaf $disk")


def test_the_plan_refuses_a_disk_before_anything_is_built(lab):
    on_disk(f"{MKFS} $disk 16M")
    before = digest()
    run = lab.play("storage", disk=ERASABLE, disk_precondition=1, variants="vm,native")

    assert run.status != 0
    assert "a signature that the lab did not write (ext4)" in run.output
    assert not lab.results.exists()
    on_kvm("sync")
    assert digest() == before


WAITING = """
devices: storage
image: storage
run: |
  if [[ -e /tmp/go ]]; then dd if=/dev/zero of="$LAB_DISK" bs=4096 count=1 oflag=direct; fi
  touch /tmp/waiting
  until [[ -e /tmp/go ]]; do sleep 0.2; done
  echo 1
limit: 10m
metrics: {done: {regex: '^(1)$', unit: count}}
cases: {first: {}, second: {}}
"""


def test_a_disk_that_is_taken_during_a_boot_is_refused_at_the_next_trial(lab, image, tmp_path):
    (tmp_path / "waiting.yml").write_text(WAITING)
    chosen = {"benchmark_dirs": [str(tmp_path)], "benchmarks": "waiting", "variants": "native", "retries": 0}
    playbook = lab.start("all", disk=ERASABLE, **chosen)
    inside = "/proc/$(cat /var/lib/cvmlab/guests/g1/pid 2>/dev/null)/root/tmp"
    on_kvm(f"for _ in $(seq 200); do [ -e {inside}/waiting ] && exit; sleep 2; done; false", 600)
    on_disk("mkswap -q $disk 4096")
    before = digest()
    on_kvm(f"touch {inside}/go")
    run = playbook.finish()

    (failure,) = run.failures
    assert "did not write (swap)" in failure["cause"]
    assert len({row["trial"] for row in run.samples}) == 1
    on_kvm("sync")
    assert digest() == before


def test_a_free_disk_is_written(write):
    before = digest()
    assert write().startswith("wrote")
    assert digest() != before
    assert (
        len(set(on_disk("dd if=$disk bs=4096 skip=70000 count=1 iflag=direct status=none | od -An -v -tx1").split()))
        > 200
    )


def test_an_erasable_disk_is_measured_natively_and_in_a_guest(lab, image):
    # Whatever an earlier run has filled, its owner has since discarded.
    on_disk("blkdiscard --zeroout --force --quiet $disk; echo cvmlab-test-mark >/dev/kmsg")
    assert len(blank_places()) == 128
    chosen = {"disk": ERASABLE, "cases": "lat-randread,insert", "retries": 0, "telemetry": "none"}
    encrypted = lab.play("storage", variants="native", devices="virtio-blk+crypt", **chosen)

    assert encrypted.status == 0
    assert {row["case"] for row in encrypted.samples} == {"lat-randread", "insert"}
    assert blank_places() == []
    assert "cvmlab-test-mark" in on_kvm("dmesg")
    assert on_kvm("ls /sys/block/vdb/holders; ls /var/lib/cvmlab/guests; ip -br link show type veth") == ""

    # The second boot finds the file system that the first one left.
    plain = lab.play("storage", variants="native,vm+swiotlb", **{**chosen, "cases": "insert"})

    assert plain.status == 0
    assert {row["variant"] for row in plain.samples} == {"native", "vm+swiotlb"}
    assert "cvmlab-scratch" in on_disk("wipefs $disk")
