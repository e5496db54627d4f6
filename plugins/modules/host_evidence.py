"""Ansible module: raw evidence for the preflight."""

from __future__ import annotations

DOCUMENTATION = """
module: host_evidence
short_description: Gather what tells whether a host can run confidential guests
description: Returns C(evidence), which C(cvmlab check) can judge. Changes no setting.
author: The cvmlab authors
options:
  firmware:
    description: Path of the guest firmware. By default, Debian's OVMF.
    type: str
  emulator:
    description: The QEMU that runs the guests. By default, the one on the path.
    type: str
  igvm:
    description: Path of the SVSM's IGVM file, if there is one.
    type: str
  quote_socket:
    description: Where TDs reach the quote service, as a path or as C(vsock:CID:PORT). By default, libvirt's path.
    type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.hardware import evidence


def main() -> None:
    names = ("firmware", "emulator", "igvm", "quote_socket")
    module = AnsibleModule({name: {"type": "str"} for name in names}, supports_check_mode=True)
    given = {name: module.params[name] for name in names if module.params[name]}
    module.exit_json(changed=False, evidence=evidence.gather(**given))


if __name__ == "__main__":
    main()
