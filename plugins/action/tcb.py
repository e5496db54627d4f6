"""Action: write the table of known vulnerabilities on the controller."""

from __future__ import annotations

from ansible_collections.cvm.lab.plugins.plugin_utils import trusted_base
from ansible_collections.cvm.lab.plugins.plugin_utils.action_base import LabAction
from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record


class ActionModule(LabAction):
    _requires_connection = False

    def step_write(self) -> Record:
        path, text = trusted_base.write(self.args["settings"])
        self.say(f"{text}\nThe table is in {path}.")
        return {"changed": True}
