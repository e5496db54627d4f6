"""A boot as the items of one task's loop. An item reaches one machine, and does all that is due there.

Ansible takes tens of milliseconds for each item and more for each task, so there are as few as the machines allow.
"""

from __future__ import annotations

from collections import deque
from itertools import groupby

from ..model.plan import Boot
from ..results import schedule
from .action_base import LabAction
from .boots import BootSteps
from .campaign import Campaign
from .trials import TrialSteps


def machines(campaign: Campaign, boot: Boot) -> list[str]:
    """Whose turn it is, if every step is needed. Otherwise the boot is over before the list is."""
    steps = schedule.steps(campaign.common, boot.trials, boot.peer)
    return [machine for machine, _ in groupby([campaign.host, *(step.machine for step in steps)])]


class Turns:
    def __init__(self, action: LabAction, campaign: Campaign, boot: Boot) -> None:
        """On the host, where it brings the guests up."""
        self._campaign, self._boot = campaign, boot
        self._due = deque(schedule.steps(campaign.common, boot.trials, boot.peer))
        BootSteps(action, campaign).bring_up(boot)

    def take(self, action: LabAction) -> bool:
        """Returns whether the boot is over. With a peer it is still to be ended, as the peer is freed first."""
        while self._due:
            trial, step, machine = self._due[0].trial, self._due[0].step, self._due[0].machine
            steps = TrialSteps(action, self._campaign, trial)
            needed = steps.needs(step)
            if needed and machine != action.machine:
                return False
            self._due.popleft()
            if needed and steps.do(step):
                break
        if not self._boot.peer:
            BootSteps(action, self._campaign).end("")
        return True
