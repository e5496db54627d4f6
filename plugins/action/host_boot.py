"""Action: the module host_boot, or its resident."""

from ..plugin_utils.running.action_base import ResidentAction


class ActionModule(ResidentAction):
    MODULE = "host_boot"
