"""Filters for the addresses on the lab's links."""

from collections.abc import Callable

from ansible_collections.cvm.lab.plugins.module_utils import addresses


class FilterModule:
    def filters(self) -> dict[str, Callable[[str], str]]:
        return {
            "default_subnet": addresses.default_subnet,
            "host_address": lambda subnet: addresses.interface(subnet, addresses.HOST),
            "client_address": lambda subnet: addresses.interface(subnet, addresses.CLIENT),
        }
