"""Action: the module system_info, or its resident."""

from ..plugin_utils.running.action_base import ResidentAction


class ActionModule(ResidentAction):
    MODULE = "system_info"
