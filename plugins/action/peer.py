"""Action: the steps that a guest-to-guest boot adds."""

from __future__ import annotations

from functools import cached_property

from ..module_utils.system.records import JsonObject, as_json
from ..plugin_utils.model.plan import Boot
from ..plugin_utils.running.action_base import LabAction
from ..plugin_utils.running.campaign import Campaign
from ..plugin_utils.running.peer_boots import PeerSteps


class ActionModule(LabAction):
    @cached_property
    def steps(self) -> PeerSteps:
        return PeerSteps(self, Campaign(self.argument(str, "run"), self.host))

    def step_open(self) -> JsonObject:
        return {"steps": as_json(self.steps.open(self.argument(Boot, "boot")))}

    def step_first(self) -> None:
        self.steps.lock_first()

    def step_second(self) -> JsonObject:
        return {"locked": self.steps.try_lock()}

    def step_hold(self) -> None:
        self.steps.hold_host()

    def step_start(self) -> JsonObject:
        self.steps.start_peer()
        return {"changed": True}

    def step_prove(self) -> None:
        self.steps.prove_peer()

    def step_leave(self) -> JsonObject:
        self.steps.leave()
        return {"changed": True}
