"""Action: the steps of a boot."""

from __future__ import annotations

from functools import cached_property

from ..module_utils.system.records import Json, JsonObject, as_json, dump
from ..plugin_utils.model.plan import Boot
from ..plugin_utils.running import turns
from ..plugin_utils.running.action_base import LabAction
from ..plugin_utils.running.boots import BootSteps
from ..plugin_utils.running.campaign import Campaign
from ..plugin_utils.running.pool import Pool

# All items of a task's loop run in one process, and meet here.
_under_way: dict[str, turns.Turns] = {}


class ActionModule(LabAction):
    @cached_property
    def steps(self) -> BootSteps:
        return BootSteps(self, Campaign(self.argument(str, "run"), self.host))

    def _with_turns(self, boots: list[Boot]) -> Json:
        return [{**dump(boot), "turns": as_json(turns.machines(self.steps.campaign, boot))} for boot in boots]

    def step_list(self) -> JsonObject:
        """The boots of the first attempt that has any. A task for each that has none would delay the next boot."""
        later, boots = self.argument(list[tuple[int, int]], "attempts"), list[Boot]()
        while later and not boots:
            boots = self.steps.pending(*later.pop(0))
        return {"boots": self._with_turns(boots), "later": as_json(later)}

    def step_share(self) -> JsonObject:
        """A host's last turn only leaves the pool, so that none can wait for it in vain."""
        if self.args["last"]:
            Pool(self.steps.campaign).leave()
        return {"boots": self._with_turns(self.steps.share(self.variable(int, "ansible_forks", 1)))}

    def step_turn(self) -> JsonObject:
        if "boot" in self.args:
            _under_way[self.host] = turns.Turns(self, self.steps.campaign, self.argument(Boot, "boot"))
        return {"changed": True, "over": _under_way[self.host].take(self)}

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
