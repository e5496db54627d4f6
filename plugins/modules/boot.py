"""Documents action/boot.py, as ansible-doc looks only here."""

DOCUMENTATION = """
module: boot
short_description: Take a host through one boot of its plan
description: An action on the controller. The role C(cvm.lab.measure) shows its use.
author: The cvmlab authors
options:
  step: {description: What to do., type: str, required: true, choices: [list, share, turn, end, abandon]}
  run: {description: "The run's folder.", type: path}
  attempts: {description: "Those that are left, each as a round and an attempt at it.", type: list}
  last: {description: "Whether this is the host's last turn at a share of its pool's work.", type: bool}
  boot: {description: "One of the boots that C(list) returned, at the first of its C(turns).", type: dict}
  error: {description: "Why an earlier task failed.", type: str}
"""
