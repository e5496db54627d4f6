"""Makes one machine's ends of the lab's links."""

from __future__ import annotations

DOCUMENTATION = """
module: link
short_description: Make a machine's ends of the lab's links, now and at every boot
description:
  - Each end is a file in C(/etc/cvmlab/links) and an instance of the role's C(cvmlab-link@.service).
  - Nothing changes if any end would take the NIC of the SSH session or the default route, or a subnet in use.
author: cvmlab contributors
options:
  ends:
    description: The ends. Those of other names stay as they are.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: Names the file and the service.
        type: str
        required: true
      address:
        description: IPv4 address with prefix length.
        type: str
        required: true
      bridge:
        description: Bridge to make, which gets the address.
        type: str
        default: ""
      nic:
        description: NIC that joins the bridge, or that gets the address if there is none.
        type: str
        default: ""
      mtu:
        description: MTU of both.
        type: int
        default: 1500
  session:
    description: The value of C(SSH_CONNECTION) in the caller's session.
    type: str
    default: ""
"""

EXAMPLES = """
- name: Make a bridge
  cvm.lab.link:
    ends:
      - name: control
        bridge: cvmctl0
        address: 198.19.255.1/24
"""

import fcntl
import json
import os
import socket
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.cvm.lab.plugins.module_utils.links import End, Network, refusals

CONFIGS = Path("/etc/cvmlab/links")


def read_network(module: AnsibleModule) -> Network:
    ip = module.get_bin_path("ip", required=True)

    def ask(*words: str) -> list[dict]:
        return json.loads(module.run_command([ip, "-json", *words], check_rc=True)[1] or "[]")

    devices = {entry["ifname"]: entry for entry in ask("address")}
    return Network(devices, ask("route", "show", "table", "all"), module.params["session"])


def unit(end: End) -> str:
    return f"cvmlab-link@{end.name}.service"


def service_is_on(module: AnsibleModule, end: End) -> bool:
    return all(module.run_command(["systemctl", verb, unit(end)])[0] == 0 for verb in ("is-enabled", "is-active"))


def systemctl(module: AnsibleModule, verb: str, end: End) -> None:
    status, _, error = module.run_command(["systemctl", verb, unit(end)])
    if status:
        log = module.run_command(["journalctl", "--unit", unit(end), "--lines=6", "--output=cat"])[1]
        module.fail_json(msg=f"Could not {verb} {unit(end)} on {socket.gethostname()}:\n{log or error}")


def make(module: AnsibleModule, ends: list[End], existing: dict[str, End]) -> None:
    # A service undoes what its file says, so it stops before the file changes.
    for end in ends:
        if existing.get(end.name, end) != end:
            systemctl(module, "stop", end)
    CONFIGS.mkdir(parents=True, exist_ok=True)
    for end in ends:
        draft = CONFIGS / f"{end.name}.new"
        draft.write_text(end.to_config())
        draft.replace(CONFIGS / f"{end.name}.conf")
        systemctl(module, "enable", end)
        # A reload mends a link without taking the bridge from under its guests.
        systemctl(module, "reload-or-restart", end)


def main() -> None:
    end_options = {
        "name": {"required": True},
        "address": {"required": True},
        "bridge": {"default": ""},
        "nic": {"default": ""},
        "mtu": {"type": "int", "default": 1500},
    }
    module = AnsibleModule(
        {
            "ends": {"type": "list", "elements": "dict", "required": True, "options": end_options},
            "session": {"default": ""},
        },
        supports_check_mode=True,
    )
    wanted = [End(**end) for end in module.params["ends"]]

    # Hosts that share a client come at once, and each must see the other's end. The lock ends with the process.
    fcntl.flock(os.open("/etc/systemd/system", os.O_RDONLY), fcntl.LOCK_EX)
    existing = {path.stem: End.from_config(path.stem, path.read_text()) for path in CONFIGS.glob("*.conf")}
    network = read_network(module)
    if reasons := refusals(wanted, list(existing.values()), network):
        module.fail_json(msg=f"Refused on {socket.gethostname()}: " + " ".join(reasons))

    due = [
        end for end in wanted if existing.get(end.name) != end or not network.has(end) or not service_is_on(module, end)
    ]
    if due and not module.check_mode:
        make(module, due, existing)
    diff = [
        {
            "before": existing[end.name].to_config()
            if end.name in existing and network.has(existing[end.name])
            else "",
            "after": end.to_config(),
            "after_header": unit(end),
        }
        for end in due
    ]
    module.exit_json(changed=bool(due), diff=diff)


if __name__ == "__main__":
    main()
