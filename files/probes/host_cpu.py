"""Uptime, and the nanoseconds that a guest's vCPU, vhost and other QEMU threads have run, as key=value pairs."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path


def named(name, folders):
    found = []
    for folder in folders:
        with suppress(OSError):
            if (folder / "comm").read_text(errors="replace").strip() == name:
                found.append(folder)
    return found


def ran(threads):
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)


def main():
    pid = int(os.environ["LAB_QEMU_PID"])
    tasks = Path(f"/proc/{pid}/task")
    status = Path("/run/libvirt/qemu", os.environ["LAB_DOMAIN"] + ".xml").read_text()
    vcpus = [tasks / thread for thread in re.findall(r"<vcpu id='\d+' pid='(\d+)'", status)]
    # vhost's workers are threads of QEMU from Linux 6.4, and kernel threads before.
    own_workers = named(f"vhost-{pid}", tasks.iterdir())
    kernel_workers = named(f"vhost-{pid}", Path("/proc").glob("[0-9]*"))
    # What clock_getcpuclockid(3) returns. Unlike a sum over threads, it keeps those that have ended.
    process_clock = (~pid << 3) | 2
    while True:
        now, vcpu, own = time.clock_gettime(time.CLOCK_BOOTTIME), ran(vcpus), ran(own_workers)
        line = f"{now:.4f} vcpu={vcpu} emulator={time.clock_gettime_ns(process_clock) - vcpu - own}"
        if own_workers or kernel_workers:
            line += f" vhost={own + ran(kernel_workers)}"
        print(line, flush=True)
        time.sleep(float(os.environ["LAB_INTERVAL"]))


main()
