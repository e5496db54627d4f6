"""Action: get a locked host's test disks ready, and start what libvirt does not."""

from __future__ import annotations

from ..module_utils.guests.spec import GuestSpec
from ..module_utils.system.records import JsonObject
from ..plugin_utils.running.action_base import LabAction
from ..plugin_utils.running.boots import BootSteps
from ..plugin_utils.running.campaign import Campaign


class ActionModule(LabAction):
    def step_ready(self) -> JsonObject:
        guests = self.argument(list[GuestSpec], "guests")
        BootSteps(self, Campaign(self.argument(str, "run"), self.host)).ready_fixtures(guests)
        return {"changed": True}
