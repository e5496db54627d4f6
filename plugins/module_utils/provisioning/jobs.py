"""The modules that provisioning calls again and again. Whichever comes first stays, and answers for them all."""

from __future__ import annotations

import os
import platform
from collections.abc import Callable
from dataclasses import dataclass

from ..system import other_users
from ..system.holder import Holder
from ..system.lease import Busy, Lease
from ..system.machine import has_apt, read
from ..system.records import JsonObject, OrEmpty, dump, load
from ..system.serving import Job, Work, serve
from ..system.shell import Failure
from . import apt, footprint, host_boot, link_host, nic, survey, tuning
from .desired import Boot, Packages, Tuning
from .ledger import Ledger, in_container, noted
from .link_host import Ping
from .links import End


def _with_ledger(work: Callable[[Ledger, JsonObject], object]) -> Work:
    return lambda params, check: noted(lambda ledger: work(ledger, params), check)


@_with_ledger
def _footprint(ledger: Ledger, params: JsonObject) -> None:
    footprint.leave(ledger, load(footprint.Footprint, params))


@_with_ledger
def _packages(ledger: Ledger, params: JsonObject) -> apt.Ensured:
    desired = load(Packages, params)
    if desired.kernel and in_container():
        return apt.Ensured()
    if desired.kernel and desired.names:
        host_boot.keep_default(ledger)
    if desired.dormant:
        os.environ["SYSTEMD_OFFLINE"] = "1"
    try:
        return apt.ensure(ledger, desired)
    finally:
        os.environ.pop("SYSTEMD_OFFLINE", None)  # The resident would inherit it.


@_with_ledger
def _link(ledger: Ledger, params: JsonObject) -> JsonObject:
    ends = load(list[End], params["ends"])
    if params["only_check"]:
        link_host.refuse(ends)
    else:
        link_host.make(ledger, ends)
    # A NIC has its speed only once the link is up, so the ping comes first.
    reached = not params["ping"] or link_host.reaches(load(Ping, params["ping"]))
    return {"reached": reached, "speeds": {end.nic: nic.speed(end.nic) for end in ends if end.nic}}


@_with_ledger
def _host_tuning(ledger: Ledger, params: JsonObject) -> JsonObject:
    desired = load(Tuning, params["wish"])
    knobs = list(tuning.knobs(desired))
    if in_container():
        names = ", ".join(dict.fromkeys(knob.setting for knob in knobs))
        return {"remarks": [f"{names}: skipped, as a container shares its kernel"] if knobs else []}
    return {"remarks": tuning.apply(ledger, knobs, desired.persist)}


@dataclass(frozen=True)
class _BootStep:
    step: str
    wish: OrEmpty[Boot]
    force: bool
    confirm_limit: int


@_with_ledger
def _host_boot(ledger: Ledger, params: JsonObject) -> JsonObject:
    given = load(_BootStep, params)
    if in_container():
        return {
            "owed": [],
            "remarks": ["kernel, command line and module options: skipped, as a container shares its kernel"],
        }
    if given.step == "settle":
        if not given.wish:
            raise Failure("the step settle needs the desired state, in wish.")
        return {"owed": host_boot.settle(ledger, given.wish)}
    if given.step == "undo":
        return {"owed": host_boot.undo(ledger)}
    if not given.force and (others := other_users.guests() + other_users.logins()):
        return {"in_the_way": others}
    if not ledger.change("reboot", None, "now"):
        return {}
    testing = given.wish is not None and host_boot.arm(ledger, given.wish, given.confirm_limit)
    host_boot.reboot_soon()
    return {"testing": testing}


def _system_info(params: JsonObject, check: bool) -> JsonObject:
    return {**dump(survey.system(platform.freedesktop_os_release())), "apt": has_apt()}


def _libvirt_info(params: JsonObject, check: bool) -> JsonObject:
    try:
        return dump(survey.libvirt())
    except Failure as failure:
        return {"failed": True, "msg": str(failure)}


@dataclass(frozen=True)
class _Lock:
    holder: OrEmpty[Holder]
    seconds: float
    wait: float
    dead: str


def _machine_lock(params: JsonObject, check: bool) -> JsonObject:
    if check:
        return {}
    given = load(_Lock, params)
    try:
        if given.holder and given.seconds:
            Lease(given.holder).take(given.seconds, given.wait, given.dead)
        elif given.holder:
            Lease(given.holder).release()
    except Busy as busy:
        return {"busy": dump(busy.holder)}
    return {"boot_id": read("/proc/sys/kernel/random/boot_id")}


JOBS = {
    "footprint": Job(
        _footprint,
        {
            "home": {"type": "str", "default": ""},
            "files": {"type": "list", "elements": "dict", "default": []},
            "then": {"type": "list", "elements": "list", "default": []},
            "units": {"type": "list", "elements": "str", "default": []},
            "members": {"type": "dict", "default": {}},
            "only_with_apt": {"type": "bool", "default": False},
        },
    ),
    "packages": Job(
        _packages,
        {
            "names": {"type": "list", "elements": "str", "default": []},
            "optional": {"type": "list", "elements": "str", "default": []},
            "group": {"type": "str", "default": ""},
            "origin": {"type": "str", "default": ""},
            "backports": {"type": "str", "default": ""},
            "hold": {"type": "bool", "default": False},
            "unheld": {"type": "list", "elements": "str", "default": []},
            "owners_of": {"type": "list", "elements": "str", "default": []},
            "cumulative": {"type": "bool", "default": False},
            "pin": {"type": "str", "default": ""},
            "only_check": {"type": "bool", "default": False},
            "dormant": {"type": "bool", "default": False},
            "kernel": {"type": "bool", "default": False},
        },
    ),
    "link": Job(
        _link,
        {
            "ends": {"type": "list", "elements": "dict", "required": True},
            "only_check": {"type": "bool", "default": False},
            "ping": {"type": "dict", "default": {}},
        },
    ),
    "host_tuning": Job(
        _host_tuning,
        {
            "wish": {"type": "dict", "required": True},
        },
    ),
    "host_boot": Job(
        _host_boot,
        {
            "step": {"type": "str", "required": True, "choices": ["settle", "undo", "reboot"]},
            "wish": {"type": "dict", "default": {}},
            "force": {"type": "bool", "default": False},
            "confirm_limit": {"type": "int", "default": 300},
        },
    ),
    "system_info": Job(_system_info, {}),
    "libvirt_info": Job(_libvirt_info, {}),
    "machine_lock": Job(
        _machine_lock,
        {
            "holder": {"type": "dict", "default": {}},
            "seconds": {"type": "float", "default": 0},
            "wait": {"type": "float", "default": 0},
            "dead": {"type": "str", "default": ""},
        },
    ),
}


def main(name: str) -> None:
    # A resident has no session above it, and must still know which NIC it may never take.
    os.environ["SSH_CONNECTION"] = other_users.ssh_connection()
    serve(JOBS, name)
