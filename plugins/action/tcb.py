"""Action: write the tables of the trusted base on the controller."""

from __future__ import annotations

from ansible_collections.cvm.lab.plugins.plugin_utils import trusted_base
from ansible_collections.cvm.lab.plugins.plugin_utils.action_base import LabAction, plain
from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record


class ActionModule(LabAction):
    _requires_connection = False

    def step_write(self) -> Record:
        """Run once, with what was counted for any host."""
        known = self.vars["hostvars"]
        built = [plain(known[host]["stack_made"].get("built", {})) for host in self.vars["ansible_play_hosts"]]
        path, text = trusted_base.write(trusted_base.joined(built), self.args["settings"])
        self.say(f"{text}\nThe tables are in {path}.")
        return {"changed": True, "run": path.parent.name}
