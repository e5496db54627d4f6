"""Plan a guest for work by hand. Its name, folder and addresses are ones that no experiment uses."""

from __future__ import annotations

import re
import shlex

from ansible_collections.cvm.lab.plugins.module_utils import addresses
from ansible_collections.cvm.lab.plugins.plugin_utils import guests, planner, values, wording
from ansible_collections.cvm.lab.plugins.plugin_utils.refusal import Refusal
from ansible_collections.cvm.lab.plugins.plugin_utils.values import GIB, Record

STATES = ("started", "listed", "absent")
# Between the client's address and that of an experiment's first guest.
PLACES = range(addresses.CLIENT + 1, addresses.FIRST_GUEST)
# The set-up of this case is an ordinary guest: the base image, and a NIC on the measured link.
_LIKE = {"lab_benchmarks": [], "lab_cases": "ping/64", "lab_clients": "local", "lab_params": {}, "lab_compare": []}


def wanted(settings: Record) -> tuple[str, str]:
    """The guest's name and state."""
    name = str(settings["lab_guest"]).strip()
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,29}", name):
        raise Refusal(f"lab_guest: '{name}' cannot be a guest's name. Use up to 30 lower-case letters, digits and -.")
    return name, values.choice("lab_guest_state", "state", settings["lab_guest_state"], STATES)


def request(host: str, settings: Record, catalogue: dict[str, Record]) -> planner.Request:
    """Of several variants, sizes or device sets it takes the last, which in `vm,cvm` is the confidential one."""
    last = {key: values.words(key, settings[key])[-1:] for key in ("lab_variants", "lab_sizes", "lab_devices")}
    narrowed = {**settings, **_LIKE, **last, "lab_sizes": last["lab_sizes"] or ["small"]}
    asked = planner.request(host, narrowed, catalogue, ["network"], {})
    if asked.variants[0]["kind"] == "native":
        raise Refusal("lab_variants: native is the host itself, not a guest. Name another, such as vm or cvm.")
    return asked


def record(name: str, asked: planner.Request, facts: Record, others: Record) -> Record:
    plan = planner.plan(asked, facts, None)
    setup = next(iter(plan["setups"].values()))
    free = [place for place in PLACES if place not in {other["place"] for other in others.values()}]
    if not free:
        raise Refusal(f"a host keeps at most {len(PLACES)} guests. Remove one with -e lab_guest_state=absent.")
    # Pinned, it would sit on the very cores that experiments measure on.
    anywhere: Record = {key: [] for key in setup["guests"][0]["cpus"]}
    guest = guests.describe(free[0] - addresses.FIRST_GUEST, setup, anywhere, facts, asked.settings)
    arguments = [f"cvmlab.name={name}" if word.startswith("cvmlab.name=") else word for word in guest["arguments"]]
    own = {"name": name, "domain": f"cvmlab-kept-{name}", "dir": f"{plan['home']}/kept/{name}", "arguments": arguments}
    guest = {**setup["guests"][0], **guest, **own}
    return {
        "guest": guest,
        "setup": {**setup, "guests": [guest]},
        "place": free[0],
        "limit": plan["policy"]["boot_limit"],
    }


def describe(one: Record) -> str:
    guest, setup = one["guest"], one["setup"]
    size = f"{wording.count(guest['vcpus'], 'vCPU')}, {guest['memory'] / GIB:g} GiB"
    state = "running" if one["running"] else "stopped"
    return f"{guest['name']}: {setup['variant']['name']}, {size}, {addresses.bare(guest['link']['address'])}, {state}"


def login(one: Record, ssh: list[str]) -> str:
    """`ssh` reaches the host. The key to the guest never leaves it."""
    return shlex.join([*ssh, "sudo", shlex.quote(f"{one['guest']['dir']}/login")])
