"""Ansible module: what a boot needs between its lock and its start."""

from __future__ import annotations

DOCUMENTATION = """
module: fixture_step
short_description: Get a guest's test disk ready, or start the kind native
description: Called by the action cvm.lab.fixture while it holds the host. A step that fails returns C(problem).
author: The cvmlab authors
options:
  step:
    description: C(disk) checks the test disk and writes to it for a while; call it until C(done) is C(total).
    type: str
    required: true
    choices: [disk, native]
  rig:
    description: The guest, the lab's home, the run's name, the boot's limit, and the init of C(native).
    type: dict
    required: true
  lease:
    description: The holder, and the margin in seconds.
    type: dict
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.guests import disk
from ..module_utils.guests.guest import public_key
from ..module_utils.guests.native import Native
from ..module_utils.guests.results import FixtureResult
from ..module_utils.guests.spec import FixtureSpec
from ..module_utils.system.holder import Terms
from ..module_utils.system.lease import Lost, StepLease
from ..module_utils.system.records import dump, load
from ..module_utils.system.shell import Failure


def work(step: str, fixture: FixtureSpec, lease: StepLease) -> FixtureResult:
    if step == "native":
        lease.cover(fixture.limit)
        Native(fixture.guest, fixture.home).start(fixture.init, public_key(fixture.home), fixture.limit)
        return FixtureResult()
    lease.cover(disk.TURN + disk.LIMIT)
    done, total = disk.Target(fixture.guest.disk, fixture.home).fill(fixture.run) if fixture.guest.disk else (0, 0)
    lease.cover(fixture.limit)
    return FixtureResult(done=done, total=total)


def main() -> None:
    module = AnsibleModule(
        {
            "step": {"type": "str", "required": True, "choices": ["disk", "native"]},
            "rig": {"type": "dict", "required": True},
            "lease": {"type": "dict", "required": True},
        }
    )
    fixture, lease = load(FixtureSpec, module.params["rig"]), StepLease(load(Terms, module.params["lease"]))
    try:
        result = work(module.params["step"], fixture, lease)
    except (Failure, Lost, OSError) as failure:
        result = FixtureResult(problem=str(failure))
    module.exit_json(changed=True, **dump(result))


if __name__ == "__main__":
    main()
