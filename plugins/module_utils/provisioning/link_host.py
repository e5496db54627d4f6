"""Make and remove a machine's ends of the lab's links. Each is a file and an instance of cvmlab-link@.service."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..system import other_users
from ..system.shell import Failure, attempt, run, succeeds
from . import nic
from .ledger import Ledger
from .links import End, Network, refusals
from .notes import NicNote

_CONFIGS = Path("/etc/cvmlab/links")
_NETWORK_MANAGER = Path("/etc/NetworkManager")
_PINGS = 11  # A real NIC takes some seconds to negotiate.
_HEADERS = 28  # of IP and ICMP


@dataclass(frozen=True)
class Ping:
    device: str
    address: str
    mtu: int


def reaches(ping: Ping) -> bool:
    """Whether a packet of the full size gets there and back in one piece."""
    command = ["ping", "-n", "-c1", "-W1", "-Mdo", f"-s{ping.mtu - _HEADERS}", f"-I{ping.device}", ping.address]
    for tried in range(_PINGS):
        time.sleep(bool(tried))
        if succeeds(*command):
            return True
    return False


def read_network() -> Network:
    devices = json.loads(run("ip", "-json", "address") or "[]")
    routes = json.loads(run("ip", "-json", "route", "show", "table", "all") or "[]")
    return Network.from_ip(devices, routes, other_users.ssh_connection())


def existing_ends() -> dict[str, End]:
    return {path.stem: End.from_config(path.stem, path.read_text()) for path in _CONFIGS.glob("*.conf")}


def _unit(end: End) -> str:
    return f"cvmlab-link@{end.name}.service"


def _systemctl(verb: str, end: End) -> None:
    if (done := attempt("systemctl", verb, _unit(end))).status:
        log = attempt("journalctl", "--unit", _unit(end), "--lines=8", "--output=cat").out
        raise Failure(
            f"could not {verb} {_unit(end)}. Check lab_mtu, lab_nic_queues and lab_nic_offloads.\n{log or done.err}"
        )


def _faults(end: End, network: Network) -> list[str]:
    found = [] if network.has(end) else [f"{end.device} is not up with its address and MTU"]
    if not all(succeeds("systemctl", verb, _unit(end)) for verb in ("is-enabled", "is-active")):
        found.append("its service is off")
    if end.nic:
        found += nic.faults(end.nic, end.queues, end.features)
    if end.nic and end.bridge:
        rules = attempt("iptables", "--wait", "--list-rules", "FORWARD")
        if not rules.status and f"-i {end.bridge} -o {end.bridge} " not in rules.out:
            found.append(f"the firewall has no rule for {end.bridge}")
    return found


def _claim(ledger: Ledger, name: str, devices: list[str]) -> None:
    """Have networkd and NetworkManager, and so netplan, leave these devices alone. ifupdown does so anyway."""
    networkd = f"[Match]\nName={' '.join(devices)}\n\n[Link]\nUnmanaged=yes\n"
    matches = ",".join(f"interface-name:={device}" for device in devices)
    manager = f"[device-cvmlab-{name}]\nmatch-device={matches}\nmanaged=0\n"
    changed = ledger.put(Path(f"/etc/systemd/network/00-cvmlab-{name}.network"), networkd if devices else None)
    if changed and not ledger.check and succeeds("systemctl", "is-active", "systemd-networkd"):
        attempt("networkctl", "reload")
    wanted = manager if devices and _NETWORK_MANAGER.exists() else None
    if ledger.put(_NETWORK_MANAGER / f"conf.d/cvmlab-{name}.conf", wanted) and not ledger.check:
        attempt("nmcli", "general", "reload", "conf")


def _devices_to_claim(end: End, others: Sequence[End], network: Network) -> list[str]:
    """A client's NIC with an address of the owner's stays with whatever gave it that."""
    owners = set(network.addresses(end.nic)) - {other.address for other in [end, *others]}
    return [name for name in (end.bridge, "" if owners else end.nic) if name]


def _borrow(ledger: Ledger, end: End, network: Network) -> None:
    device = network.devices[end.nic]
    state = attempt("nmcli", "--get-values", "GENERAL.STATE", "device", "show", end.nic).out
    managed = bool(state) and "unmanaged" not in state
    note = ledger.notes.nics.get(end.nic, NicNote(device.mtu, "UP" in device.flags, managed))
    if end.queues and note.channels is None:
        note = replace(note, channels=nic.channels(end.nic))
    if end.offloads and note.features is None:
        note = replace(note, features=nic.features(end.nic))
    ledger.notes.nics[end.nic] = note
    ledger.save()


def _give_back(ledger: Ledger, name: str) -> list[str]:
    note = ledger.notes.nics.get(name)
    if not note:
        return []
    left = nic.restore(name, note.channels or {}, note.features or {})
    if not succeeds("ip", "link", "set", "dev", name, "mtu", str(note.mtu), "up" if note.up else "down"):
        left.append(f"{name} did not go back to MTU {note.mtu}")
    if note.managed:
        attempt("nmcli", "device", "set", name, "managed", "yes")
    del ledger.notes.nics[name]
    ledger.save()
    return left


def remove(ledger: Ledger, end: End) -> list[str]:
    """Returns what would not go back."""
    if not ledger.change(_unit(end), end.to_config(), None):
        return []
    attempt("systemctl", "disable", "--now", _unit(end))
    attempt("systemctl", "reset-failed", _unit(end))
    # A service that failed halfway is not stopped, so its work is undone here.
    attempt("env", *end.to_config().splitlines(), "/usr/local/sbin/cvmlab-link", "down")
    _claim(ledger, end.name, [])
    shared = any(other.nic == end.nic for other in existing_ends().values() if other.name != end.name)
    left = [] if shared else _give_back(ledger, end.nic)
    (_CONFIGS / f"{end.name}.conf").unlink(missing_ok=True)
    return left


def refuse(wanted: Sequence[End]) -> None:
    if reasons := refusals(wanted, list(existing_ends().values()), read_network()):
        raise Failure("refused. " + " ".join(reasons))


def make(ledger: Ledger, wanted: Sequence[End]) -> None:
    refuse(wanted)
    for end in wanted:
        if (old := existing_ends().get(end.name, end)) != end:
            remove(ledger, old)
    for end in wanted:
        existing, network = existing_ends(), read_network()
        faults = _faults(end, network) if existing.get(end.name) == end else ["it is not there"]
        devices = _devices_to_claim(end, list(existing.values()), network)
        if faults and end.nic and not ledger.check:
            _borrow(ledger, end, network)
        _claim(ledger, end.name, devices)
        if not faults or not ledger.change(_unit(end), "\n".join(faults), end.to_config()):
            continue
        if end.nic in devices and ledger.notes.nics[end.nic].managed:
            attempt("nmcli", "device", "set", end.nic, "managed", "no")
        ledger.make_folder(_CONFIGS)
        draft = _CONFIGS / f"{end.name}.new"
        draft.write_text(end.to_config())
        draft.replace(_CONFIGS / f"{end.name}.conf")
        _systemctl("enable", end)
        # A reload mends a link without taking the bridge from under its guests.
        _systemctl("reload-or-restart", end)
        if faults := _faults(end, read_network()):
            raise Failure(
                f"the link {end.name} did not take its settings: {'; '.join(faults)}. Ask for what the NIC can do."
            )
