"""Drive the playbooks against the emulated KVM host, kvm1."""

import contextlib
import subprocess

from sandbox import ROOT, STATE, Lab

SCRATCH_DISK = "/dev/disk/by-id/virtio-scratch"
SSH = ["ssh", "-F", STATE / "access/kvm_ssh_config", "kvm1"]


class KvmLab(Lab):
    inventory = "inventories/kvm"

    def start(self, playbook, limit="kvm1", *words, **settings):
        return super().start(playbook, limit, *words, **settings)

    def play(self, playbook, *words, **settings):
        return self.start(playbook, "kvm1", *words, **settings).finish(limit=3600)

    def build_images(self, **settings):
        """kvm1 only reads the images of tdx1. Pass the settings that choose them, such as `benchmarks`."""
        built = Lab(self.results).play("image", "tdx", **settings)
        assert built.status == 0, built.output


def on_kvm(script, limit=300):
    """What a script prints when run as root on kvm1."""
    password = (STATE / "access/password").read_text().strip()
    argv = [*SSH, "sudo -k -S -p '' bash -s"]
    done = subprocess.run(argv, input=f"{password}\n{script}\n", capture_output=True, text=True, timeout=limit)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def console():
    return (STATE / "logs/kvm1.log").read_text(errors="replace")


@contextlib.contextmanager
def running(*options):
    """The host ends when the pipe closes, so also if pytest is killed."""
    argv = ["./lab", "kvm", *options, "sh", "-c", "echo kvm1-is-up; exec cat"]
    with subprocess.Popen(argv, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        for line in host.stdout:
            if line == "kvm1-is-up\n":
                break
            print(line, end="")
        else:
            raise AssertionError("the emulated host did not start")
        yield
