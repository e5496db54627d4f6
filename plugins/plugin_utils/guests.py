"""Describe one guest completely, so that the domain template has nothing left to decide."""

from __future__ import annotations

from ansible_collections.cvm.lab.plugins.module_utils import addresses
from ansible_collections.cvm.lab.plugins.plugin_utils import values, variants
from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record

# A panic resets the guest at once, and the domain turns a reset into the end of QEMU.
_KERNEL_ARGUMENTS = ["console=ttyS0", "quiet", "panic=-1", "oops=panic"]


def _nic(bridge: str, subnet: str, index: int) -> Record:
    address = addresses.interface(subnet, addresses.FIRST_GUEST + index)
    return {
        "bridge": bridge,
        "address": address,
        "mac": addresses.mac(address),
        "host": addresses.bare(addresses.interface(subnet, addresses.HOST)),
    }


def describe(index: int, setup: Record, cpus: Record, facts: Record, settings: Record) -> Record:
    name, size, variant = f"g{index + 1}", setup["size"], setup["variant"]
    control = _nic(settings["lab_control_bridge"], settings["lab_control_subnet"], index)
    link = {
        **_nic(settings["lab_bridge"], settings["lab_subnet"], index),
        "mtu": values.whole("lab_mtu", settings["lab_mtu"], 576, 65535),
        "vhost": setup["devices"]["vhost"],
        "queues": size["vcpus"] if setup["devices"]["mq"] else 1,
    }
    return {
        "name": name,
        "domain": f"cvmlab-{name}",
        "dir": f"{settings['lab_home']}/guests/{name}",
        "accel": facts["accel"],
        "firmware": settings["lab_firmware"],
        "vcpus": size["vcpus"],
        "memory": size["memory"],
        "cpus": cpus,
        # Without this, virtio goes round the guest's DMA layer and nothing is bounced.
        "iommu": variant["settings"]["swiotlb"],
        "control": control,
        "link": link,
        "arguments": [
            *_KERNEL_ARGUMENTS,
            *variants.kernel_arguments(variant, size["memory"]),
            *str(settings["lab_guest_arguments"] or "").split(),
            f"cvmlab.name={name}",
            f"cvmlab.control={control['mac']},{control['address']}",
            f"cvmlab.link={link['mac']},{link['address']},{link['mtu']}",
        ],
    }
