"""Documents action/boot.py, as ansible-doc looks only here."""

DOCUMENTATION = """
module: boot
short_description: Take a host through one boot of its plan
description: An action on the controller. The role C(cvm.lab.measure) shows its use.
author: The cvmlab authors
options:
  step: {description: What to do., type: str, required: true, choices: [list, share, prepare, prove, end, abandon]}
  run: {description: "The run's folder.", type: path}
  attempt: {description: "The round and the attempt at it.", type: list}
  last: {description: "Whether this is the host's last turn at a share of its pool's work.", type: bool}
  boot: {description: "One of the boots that C(list) returned.", type: dict}
  key: {description: "The public key that C(prepare) returned. C(prove) first launches the guests with it.", type: str}
  trials: {description: "That boot's trials.", type: list}
  error: {description: "Why an earlier task failed.", type: str}
"""
