"""The modules that every experiment calls. Whichever comes first stays, and answers for them all."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..images.store import Store
from ..system.machine import has_apt
from ..system.records import JsonObject, as_json, load
from ..system.serving import Job, Options, serve
from . import boot_step, fixture_step, machine_info, trial_step


def _images(params: JsonObject, check: bool) -> JsonObject:
    try:
        found = Store(Path(str(params["store"]))).find(load(list[str], params["recipes"]))
    except OSError as error:
        return {"failed": True, "msg": str(error)}
    return {"images": as_json(found), "builds": has_apt()}


def _of_step(steps: Iterable[str], subject: str) -> Options:
    return {
        "step": {"type": "str", "required": True, "choices": [*steps]},
        subject: {"type": "dict", "required": True},
        "lease": {"type": "dict", "required": True},
    }


JOBS = {
    "machine_info": Job(
        lambda params, _: machine_info.answer(params),
        {
            "packages": {"type": "list", "elements": "str", "default": []},
            "firmware": {"type": "str"},
            "emulator": {"type": "str", "default": ""},
            "files": {"type": "list", "elements": "str", "default": []},
            "confidential": {"type": "bool", "default": False},
            "launched": {"type": "list", "elements": "str", "default": []},
            "home": {"type": "str", "default": "/var/lib/cvmlab"},
            "nic": {"type": "str", "default": ""},
            "peer_nic": {"type": "str", "default": ""},
        },
    ),
    "image_info": Job(
        _images,
        {"store": {"type": "path", "required": True}, "recipes": {"type": "list", "elements": "str", "required": True}},
    ),
    "boot_step": Job(lambda params, _: boot_step.answer(params), _of_step(boot_step.STEPS, "boot"), checks=False),
    "trial_step": Job(lambda params, _: trial_step.answer(params), _of_step(trial_step.STEPS, "trial"), checks=False),
    "fixture_step": Job(
        lambda params, _: fixture_step.answer(params), _of_step(("disk", "native"), "rig"), checks=False
    ),
}


def main(name: str) -> None:
    serve(JOBS, name)
