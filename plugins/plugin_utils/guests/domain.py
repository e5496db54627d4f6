"""A guest's libvirt domain."""

from __future__ import annotations

from pathlib import Path

import jinja2

from ...module_utils.guests.spec import GuestSpec
from ...module_utils.system.records import dump


def render(guest: GuestSpec, root: Path, image: str, key: str) -> str:
    """Ansible's own templating passes over `autoescape`, which would let a user's path or argument become markup."""
    loader = jinja2.FileSystemLoader(root / "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return templates.get_template("domain.xml.j2").render(guest=dump(guest), image=image, key=key)
