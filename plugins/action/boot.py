"""Action: the steps of a boot."""

from __future__ import annotations

from functools import cached_property

from ..module_utils.system.records import JsonObject, as_json
from ..plugin_utils.model.plan import Boot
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
        """The boots of the first attempt that has any. A task for each that has none would delay the next boot."""
        later, boots = self.argument(list[tuple[int, int]], "attempts"), list[Boot]()
        while later and not boots:
            boots = self.steps.pending(*later.pop(0))
        return {"boots": as_json(boots), "later": as_json(later)}

    def step_share(self) -> JsonObject:
        """A host's last turn only leaves the pool, so that none can wait for it in vain."""
        if self.args["last"]:
            Pool(self.steps.campaign).leave()
        return {"boots": as_json(self.steps.share(self.variable(int, "ansible_forks", 1)))}

    def step_start(self) -> JsonObject:
        """Returns the steps of the boot's trials."""
        boot, campaign = self.argument(Boot, "boot"), self.steps.campaign
        self.steps.bring_up(boot)
        peer = campaign.setup.peer
        steps = schedule.steps(campaign.common, boot.trials, peer.host if peer else "")
        return {"changed": True, "steps": as_json(steps)}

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
