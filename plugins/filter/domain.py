"""Filter: a guest's libvirt domain."""

from collections.abc import Callable, Mapping
from pathlib import Path


def domain(guest: Mapping[str, object], root: str, image: str, key: str) -> str:
    # Not at the top: a task that uses any filter of the collection loads this file too.
    from ..module_utils.guests.spec import GuestSpec
    from ..module_utils.system.records import load
    from ..plugin_utils.guests.domain import render
    from ..plugin_utils.running.action_base import plain

    return render(load(GuestSpec, plain(guest)), Path(root), image, key)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"domain": domain}
