"""Action: the steps of a boot."""

from __future__ import annotations

from functools import cached_property

from ..module_utils.system.records import JsonObject, as_json, dump
from ..plugin_utils.model.plan import Boot, Trial
from ..plugin_utils.results import schedule
from ..plugin_utils.running.action_base import LabAction
from ..plugin_utils.running.boots import BootSteps
from ..plugin_utils.running.campaign import Campaign
from ..plugin_utils.running.pool import Pool


class ActionModule(LabAction):
    @cached_property
    def steps(self) -> BootSteps:
        return BootSteps(self, Campaign(self.argument(str, "run"), self.host))

    def step_list(self) -> JsonObject:
        boots, state = self.steps.pending(*self.argument(tuple[int, int], "attempt")), self.steps.campaign.state
        return {"boots": as_json(boots), "over": bool(state.stopped) or not state.rounds}

    def step_share(self) -> JsonObject:
        """A host's last turn only leaves the pool, so that none can wait for it in vain."""
        if self.args["last"]:
            Pool(self.steps.campaign).leave()
        return {"boots": as_json(self.steps.share(self.variable(int, "ansible_forks", 1)))}

    def step_prepare(self) -> JsonObject:
        return {"changed": True, **dump(self.steps.prepare(self.argument(Boot, "boot")))}

    def step_prove(self) -> JsonObject:
        self.steps.start_and_prove(self.argument(str, "key"))
        campaign, trials = self.steps.campaign, self.argument(list[Trial], "trials")
        peer = campaign.setup.peer
        return {"steps": as_json(schedule.steps(campaign.common, trials, peer.host if peer else ""))}

    def step_end(self) -> JsonObject:
        self.steps.end(str(self.args.get("error", "")))
        return {"changed": True}

    def step_abandon(self) -> JsonObject:
        """This host can do no more. That must not stop the others or the report, so it never fails."""
        cause = str(self.args["error"])
        try:
            self.steps.abandon(cause)
        except OSError:
            self.say(f"{self.host} | FAILED: {cause}", "red")
        return {"cause": cause}
