"""Ansible module: guests that are left up for work by hand."""

from __future__ import annotations

DOCUMENTATION = """
module: kept_guest
short_description: List, keep, wake or remove the guests that are left up for work by hand
description: Called by the action cvm.lab.guest. They live apart from those of experiments, and outlast any lease.
author: The cvmlab authors
options:
  step:
    description: What to do. Every step returns the guests that are there afterwards.
    type: str
    required: true
    choices: [list, reserve, wake, keep, remove]
  home:
    description: The lab's folder on the host.
    type: str
    required: true
  record:
    description: The guest's set-up, image and limits.
    type: dict
  lease:
    description: The holder, the margin in seconds, how long to wait, and the token of a dead holder.
    type: dict
"""

import json
import shlex
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.cvm.lab.plugins.module_utils import console
from ansible_collections.cvm.lab.plugins.module_utils.guest import VIRSH, Guest
from ansible_collections.cvm.lab.plugins.module_utils.lease import Busy, Lease, Lost
from ansible_collections.cvm.lab.plugins.module_utils.shell import Failure, Shell

Record = dict[str, Any]
_REMOVAL_LIMIT = 600


def listing(home: str) -> Record:
    records = [json.loads(path.read_text()) for path in sorted(Path(home, "kept").glob("*/guest.json"))]
    return {one["guest"]["name"]: {**one, "running": bool(Guest(one["guest"], home).pid)} for one in records}


def reserve(guest: Guest, record: Record, terms: Record) -> None:
    """Preparing a new guest wipes any of its name, so the name must be seen to be free under the lease."""
    Lease(terms["holder"]).take(record["limit"] + terms["margin"], terms["wait"], terms["dead"])
    others = listing(str(guest.dir.parents[1]))
    if guest.name in others or record["place"] in {other["place"] for other in others.values()}:
        raise Failure("somebody else has just started a guest here. Run this again")


def wake(guest: Guest, record: Record, terms: Record) -> None:
    """Get a stopped guest ready to start again. If that fails it is stopped, and keeps its disk."""
    lease = Lease(terms["holder"])
    lease.take(record["limit"] + terms["margin"], terms["wait"], terms["dead"])
    if guest.pid:
        raise Failure("somebody else has just started it")
    lease.on_release(f"{VIRSH} destroy {shlex.quote(guest.spec['domain'])}")
    (guest.dir / "console.log").write_bytes(b"")
    console.record(guest.dir / "console.log", guest.dir / "console.stamped", 2 * record["limit"])


def keep(guest: Guest, record: Record, terms: Record) -> None:
    *options, address = guest.ssh()
    # A shared connection would hang once the guest has been restarted.
    Shell.local().start(f"{shlex.join(options)} -O exit {address}", 15).wait()
    login = shlex.join([*(word for word in options if not word.startswith("-oControl")), address])
    (guest.dir / "login").write_text(f'#!/bin/sh\nexec {login} "$@"\n')
    (guest.dir / "login").chmod(0o755)
    (guest.dir / "guest.partial").write_text(json.dumps(record))
    Lease(terms["holder"]).hand_over()
    (guest.dir / "guest.partial").replace(guest.dir / "guest.json")


def remove(guest: Guest, record: Record, terms: Record) -> None:
    Shell.local().start(f"set +e; {guest.removal()}", _REMOVAL_LIMIT).wait()
    if guest.pid:
        raise Failure(f"libvirt could not end {guest.spec['domain']}")


def main() -> None:
    steps = {"reserve": reserve, "wake": wake, "keep": keep, "remove": remove}
    module = AnsibleModule(
        {
            "step": {"type": "str", "required": True, "choices": ["list", *steps]},
            "home": {"type": "str", "required": True},
            "record": {"type": "dict"},
            "lease": {"type": "dict"},
        }
    )
    step, home, record = (module.params[key] for key in ("step", "home", "record"))
    try:
        if step != "list":
            steps[step](Guest(record["guest"], home), record, module.params["lease"])
        module.exit_json(changed=step != "list", guests=listing(home))
    except Busy as busy:
        module.exit_json(changed=False, busy=busy.holder)
    except (Failure, Lost) as failure:
        module.exit_json(changed=True, problem=str(failure))


if __name__ == "__main__":
    main()
