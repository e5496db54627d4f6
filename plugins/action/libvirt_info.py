"""Action: the module libvirt_info, or its resident."""

from ..plugin_utils.running.action_base import ResidentAction


class ActionModule(ResidentAction):
    MODULE = "libvirt_info"
