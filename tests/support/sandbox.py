"""Drive the playbooks against the sandbox, as a user does."""

import csv
import json
import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
STATE = Path(f"/var/lib/{os.environ.get('CVMLAB_SANDBOX') or 'cvmlab'}-sandbox")


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@dataclass
class Outcome:
    status: int
    output: str
    results: Path

    @property
    def folder(self):
        return (self.results / "latest").resolve()

    @property
    def samples(self):
        return rows(self.folder / "samples.csv")

    @property
    def failures(self):
        return rows(self.folder / "failures.csv")

    @property
    def summary(self):
        return rows(self.folder / "summary.csv")


class Playbook:
    """A running ansible-playbook. Its output goes to a file, as an SSH control master would hold a pipe open."""

    def __init__(self, argv, results, cwd=ROOT, env=None):
        self.results = results
        descriptor, name = tempfile.mkstemp(suffix=".log", dir=results.parent)
        self.log = Path(name)
        self.process = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=descriptor, stderr=descriptor
        )
        os.close(descriptor)

    def finish(self, limit=1200, show=True):
        try:
            self.process.wait(limit)
        finally:
            self.process.kill()
        output = self.log.read_text()
        if show:
            print(output)
        return Outcome(self.process.returncode, output, self.results)


class Lab:
    inventory = "inventories/sandbox"

    def __init__(self, results, checkout=ROOT, env=None):
        self.results, self.checkout, self.env = results, checkout, env

    def start(self, playbook, limit="tdx", *words, **settings):
        """The playbook is one of the lab's by name, or a path. Keywords are settings without their prefix."""
        file = playbook if isinstance(playbook, Path) else f"playbooks/{playbook}.yml"
        given = {"profile": "smoke", "results": str(self.results), **settings}
        extra = json.dumps({f"lab_{key}": value for key, value in given.items()})
        argv = ["ansible-playbook", "-i", self.inventory, file, "-l", limit, "-e", extra]
        return Playbook([*argv, *words], self.results, self.checkout, self.env)

    def play(self, playbook, limit="tdx", *words, **settings):
        return self.start(playbook, limit, *words, **settings).finish()


def copies(*originals):
    """Replaces the throwaway machines. Returns the SSH options of each new one by its name."""
    root = [] if os.geteuid() == 0 else ["sudo", "--preserve-env=CVMLAB_SANDBOX"]
    subprocess.run([*root, "bash", "scripts/sandbox/copies.sh", *originals], cwd=ROOT, check=True)
    return {
        f"copy{n}": f"-F {STATE}/access/ssh_config -o HostKeyAlias={original} "
        f"-o 'ProxyCommand socat - UNIX-CONNECT:{STATE}/sockets/copy{n}/ssh'"
        for n, original in enumerate(originals, 1)
    }


def copies_inventory(made, original, folder):
    """Writes an inventory that has these copies of one host in group tdx."""
    subnet = f"{{{{ '{original}' | cvm.lab.default_subnet }}}}"
    entries = {name: {"ansible_ssh_common_args": ssh, "lab_subnet": subnet} for name, ssh in made.items()}
    (folder / "copies.yml").write_text(json.dumps({"tdx": {"hosts": entries}}))
    return folder / "copies.yml"


def on(machine, script, limit=120, options=f"-F {STATE}/access/ssh_config", sudo="sudo"):
    """What a script prints when run as root on a sandbox machine."""
    ssh = ["ssh", *shlex.split(options), "-l", "lab", machine, f"{sudo} -k -S -p '' bash -s"]
    password = (STATE / "access/password").read_text().strip()
    done = subprocess.run(ssh, input=f"{password}\n{script}\n", capture_output=True, text=True, timeout=limit)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def leftovers(host, **ssh):
    """Guests, their files and locks; empty on a host that is at rest."""
    return on(
        host,
        "virsh -c qemu:///system list --all --name; pgrep -a qemu-system; ls /var/lib/cvmlab/guests;"
        "cat /run/cvmlab/holder 2>/dev/null; true",
        **ssh,
    )
