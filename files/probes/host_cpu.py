"""Uptime, and the nanoseconds that a guest's vCPU, vhost and other QEMU threads have run, as key=value pairs.

Every trial waits for its first line, so it imports nothing that takes Python time to load.
"""

import os
import time


def read(path):
    with open(path, errors="replace") as file:
        return file.read()


def named(name, folder):
    found = []
    for entry in filter(str.isdigit, os.listdir(folder)):
        try:
            if read(f"{folder}/{entry}/comm").strip() == name:
                found.append(f"{folder}/{entry}")
        except OSError:
            continue
    return found


def ran(threads):
    return sum(int(read(f"{thread}/schedstat").split()[0]) for thread in threads)


def main():
    pid = int(os.environ["LAB_QEMU_PID"])
    tasks = f"/proc/{pid}/task"
    status = read(f"/run/libvirt/qemu/{os.environ['LAB_DOMAIN']}.xml")
    # As in <vcpu id='0' pid='123'/>. The domain's own <vcpu id=...> elements have no pid.
    elements = (rest.split("'") for rest in status.split("<vcpu id=")[1:])
    vcpus = [f"{tasks}/{words[3]}" for words in elements if words[2] == " pid="]
    # vhost's workers are threads of QEMU from Linux 6.4, and kernel threads before.
    own_workers = named(f"vhost-{pid}", tasks)
    kernel_workers = named(f"vhost-{pid}", "/proc")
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
