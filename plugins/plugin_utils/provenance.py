"""A host's entry in run.json: its plan, the conditions that a resume must meet, and all else that is worth knowing."""

from __future__ import annotations

from ansible_collections.cvm.lab.plugins.plugin_utils import values
from ansible_collections.cvm.lab.plugins.plugin_utils.planner import Request
from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record


def entry(asked: Request, plan: Record, facts: Record, client: Record, built: Record) -> Record:
    """`built` is empty until the images are there."""
    images = {name: built[name] for name in {setup["image"] for setup in plan["setups"].values()} if name in built}
    conditions = {
        "stack": facts["stack"],
        "tools on the host": facts["tools"],
        "tools on the client": client.get("tools", {}),
        "client": {"name": plan["client"], "cpus": plan["client_cpus"]} if plan["client"] else {},
    }
    return {
        "sandbox": values.flag("lab_sandbox", asked.settings["lab_sandbox"]),
        "accel": facts["accel"],
        "technology": asked.settings["lab_technology"],
        "rounds": plan["rounds"],
        "skipped": plan["skipped"],
        "notes": [],
        "conditions": conditions,
        "provenance": {**conditions, "images": images},
        "plan": {**plan, "images": {name: {"id": image["id"], "dir": image["dir"]} for name, image in images.items()}},
    }
