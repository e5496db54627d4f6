"""Action: the controller's part in provisioning and teardown: settings, locks, reboots and the closing words."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, field

from ..module_utils.provisioning.desired import Boot
from ..module_utils.provisioning.survey import System
from ..module_utils.system.records import JsonObject, dump, load
from ..plugin_utils.running import reboots
from ..plugin_utils.running.action_base import StepFailed
from ..plugin_utils.settings import systems
from ..plugin_utils.settings.provisioning import Policy, desired_state


@dataclass(frozen=True)
class _Reboot:
    owed: list[str]
    policy: Policy
    wish: Boot | None = None  # without it, the host boots its default
    locked: bool = True  # the play holds the host's lock, and will release it


@dataclass(frozen=True)
class _Outcome:
    """What a task of provisioning or teardown registers."""

    owed: list[str] | None = None
    remarks: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    machine: str = ""


class ActionModule(reboots.RebootingAction):
    _supports_check_mode = True

    def step_read(self) -> JsonObject:
        return dump(desired_state(self.settings()))

    def step_system(self) -> JsonObject:
        remarks = systems.judge(self.argument(System, "system"), self.settings())
        for remark in remarks:
            self.say(f"{self.host}: {remark}", "yellow")
        return {"remarks": [*remarks]}

    def step_lock(self) -> JsonObject:
        began = time.monotonic()
        return {"boot_id": self.lock(self.argument(Policy, "policy")), "waited": time.monotonic() - began > 60}

    def step_unlock(self) -> None:
        self.unlock()

    def step_reboot(self) -> JsonObject:
        given = load(_Reboot, self.args)
        try:
            if why := reboots.stopped():
                return {"owed": [*given.owed, why]}
            self.reboot(given.policy, given.wish, self.power_cycle(given.policy))
            return {"changed": True, "owed": []}
        finally:
            if not given.locked:
                with suppress(StepFailed):
                    self.unlock()

    def step_sum_up(self) -> None:
        """Run once. `results` names registered variables, of which the last that has `owed` counts."""
        remarks: dict[str, list[str]] = {}
        owing = []
        finished = self.variable(list[str], "ansible_play_hosts")
        for host in self.variable(list[str], "ansible_play_hosts_all"):
            owed: list[str] = []
            for name in self.argument(list[str], "results"):
                result = self.variable(_Outcome, name, {}, host)
                owed = owed if result.owed is None else result.owed
                for remark in result.remarks:
                    remarks.setdefault(remark, []).append(host)
                for left in result.left:
                    remarks.setdefault(f"not undone: {left}", []).append(result.machine or host)
            if host not in finished:
                remarks.setdefault("NOT FINISHED; see the error above", []).append(host)
            if owed:
                owing.append(f"  {host}: {'; '.join(owed)}")
        for remark, hosts in remarks.items():
            self.say(f"{', '.join(dict.fromkeys(hosts))}: {remark}", "yellow")
        if owing:
            head = "These hosts owe a reboot. Run again with -e lab_allow_reboot=true:"
            self.say("\n".join([head, *owing]), "yellow")
