"""Action: the module machine_info, or its resident."""

from ..plugin_utils.running.action_base import ResidentAction


class ActionModule(ResidentAction):
    MODULE = "machine_info"
