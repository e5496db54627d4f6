"""Documents action/peer.py, as ansible-doc looks only here."""

DOCUMENTATION = """
module: peer
short_description: Lock a host and its peer, and start, prove or remove the peer's guest
description: An action on the controller. The role C(cvm.lab.measure) shows its use.
author: The cvmlab authors
options:
  step:
    description: What to do.
    type: str
    required: true
    choices: [open, first, second, hold, start, prove, leave]
  run: {description: "The run's folder.", type: path}
  boot: {description: "One of the boots that M(cvm.lab.boot) listed.", type: dict}
"""
