"""Documents action/provision.py, as ansible-doc looks only here."""

DOCUMENTATION = """
module: provision
short_description: Lock, reboot and sum up during provisioning and teardown
description: An action on the controller. The role C(cvm.lab.lock) shows its use.
author: The cvmlab authors
options:
  step: {description: What to do., type: str, required: true, choices: [read, system, lock, unlock, reboot, sum_up]}
  system: {description: "What cvm.lab.system_info returned.", type: dict}
  wish: {description: "The boot part of what C(read) returned. Without it, the default is booted.", type: dict}
  locked: {description: "Whether the play holds the lock. If not, a reboot releases it.", type: bool, default: true}
  policy: {description: "The limits on waiting and rebooting, as C(read) returned them.", type: dict}
  owed: {description: "The reasons for a reboot.", type: list}
  results: {description: "Names of the registered results to sum up.", type: list}
"""
