"""Callback: in plays that set progress_only, show progress and failures in place of every task.

Tasks that set progress_phase get one line together, with what they changed.
It also fails a run that --tags or -l would leave empty, as no task could: they skip the tasks too.
It lives beside the playbooks because only there it loads unasked, from a checkout and from the installed collection.
"""

from __future__ import annotations

import gc
import inspect
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.plugins.callback import CallbackBase
from ansible.plugins.loader import filter_loader, lookup_loader, test_loader

DOCUMENTATION = """
name: cvmlab_progress
type: aggregate
short_description: One line per trial in place of every task
description: With -v or --diff, or with another stdout callback than the default, Ansible's own output stays on.
"""

_FIRST_SIGN, _NEXT_SIGNS = 3, 20
_NO_HOSTS = (
    "Nothing was done, as -l leaves no host of the groups snp and tdx. "
    "Correct it, add your hosts to inventories/lab/hosts.yml, or name another inventory with -i."
)
_NO_TAGS = (
    "Nothing was done: the lab's playbooks have no tags, so {} would not do what it says. "
    "Choose experiments with -e lab_benchmarks=iperf3 or -e lab_cases=iperf3/tcp-128K. "
    "To leave a part of a host as it is, set lab_stack=existing, or a tuning setting such as lab_governor to keep."
)


def _tags_in_vain() -> str:
    """Tags to skip that come from ansible.cfg are meant for other playbooks, and do no harm."""
    only = set(context.CLIARGS.get("tags") or ["all"])
    skipped = set(context.CLIARGS.get("skip_tags") or ()) - set(constants.TAGS_SKIP) - {"never", "tagged"}
    if not only & {"all", "untagged"}:
        return f"--tags {','.join(sorted(only))}"
    return f"--skip-tags {','.join(sorted(skipped))}" if skipped else ""


def _queue_manager() -> Any:
    """Ansible hands callbacks no way to the stdout callback or the number of forks, but its caller has both.

    Only the two functions below use it. Should Ansible change, its own output and number of forks stay as they are.
    """
    frame = inspect.currentframe()
    while frame and type(frame.f_locals.get("self")).__name__ != "TaskQueueManager":
        frame = frame.f_back
    return frame and frame.f_locals["self"]


def _default_output() -> CallbackBase | None:
    with suppress(AttributeError, TypeError):
        return next(
            (one for one in _queue_manager()._callback_plugins if getattr(one, "CALLBACK_NAME", "") == "default"), None
        )
    return None


def _fork_for_each(pattern: list[str]) -> tuple[int, int]:
    """Unless the user chose a number. Returns the forks and the hosts."""
    with suppress(AttributeError, TypeError):
        manager = _queue_manager()
        hosts = len(manager.get_inventory().get_hosts(pattern))
        if not _forks_were_chosen():
            manager._forks = max(manager._forks, hosts)
        return manager._forks, hosts
    return 0, 0


def _prepare_for_forks() -> None:
    """Each task is a fork, which would load these plugins anew, and copy every page in its first full collection."""
    filter_loader.get("default")
    test_loader.get("defined")
    for name in ("ansible.builtin.env", "ansible.builtin.file"):
        lookup_loader.get(name)
    gc.freeze()


def _forks_were_chosen() -> bool:
    typed = any(word.startswith(("-f", "--fork")) and word.lstrip("-")[:4] not in ("flus", "forc") for word in sys.argv)
    return typed or constants.config.get_config_value_and_origin("DEFAULT_FORKS")[1] != "default"


@dataclass
class _Phase:
    name: str
    changes: dict[str, list[str]] = field(default_factory=dict)  # by machine
    notes: dict[str, list[str]] = field(default_factory=dict)  # the hosts, by what they said
    failed: bool = False

    def add(self, host: str, task: Any, result: Mapping[str, Any]) -> None:
        for item in result.get("results") or [result]:
            if item.get("changed"):
                machine = str(item.get("item") if task.loop and task.delegate_to else task.delegate_to or host)
                what = [one["after_header"] for one in item.get("diff") or ()] or [task.name]
                self.changes.setdefault(machine, []).extend(what)
        if task.action == "ansible.builtin.debug" or "success_msg" in task.args:
            self.notes.setdefault(str(result["msg"]), []).append(host)

    def line(self) -> str:
        verb = "would change" if context.CLIARGS.get("check") else "changed"
        said = "".join(f"\n    {', '.join(sorted(hosts))}: {note}" for note, hosts in self.notes.items())
        for machine, changes in sorted(self.changes.items()):
            said += f"\n    {machine}: {verb} {', '.join(dict.fromkeys(changes))}"
        return f"{self.name}: {'FAILED' if self.failed else verb if self.changes else 'nothing to change'}{said}"


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "cvmlab_progress"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self) -> None:
        super().__init__()
        self._muted: CallbackBase | None = None
        self._rescued = self._recap = self._own_playbook = self._no_hosts = False
        self._task_over = threading.Event()
        self._shown: dict[str, str] = {}  # the first host, by its failure
        self._alike: dict[str, list[str]] = {}  # the hosts that failed as an earlier one did, by that one
        self._phase: _Phase | None = None

    def v2_playbook_on_start(self, playbook: Any) -> None:
        # A user's playbook that imports the lab's may have tags and hosts of its own.
        self._own_playbook = Path(playbook._file_name).resolve().parent == Path(__file__).resolve().parents[1]
        if self._own_playbook and (tags := _tags_in_vain()):
            self._refuse(_NO_TAGS.format(tags))
        # The stdout callback hears of a play before this one does, and would print the first play's banner.
        plays = playbook.get_plays()
        self._mute(bool(plays and plays[0].vars.get("progress_only")))

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._end_task()
        self._enter_phase("")
        self._no_hosts = False
        self._recap = bool(play.vars.get("progress_recap"))
        missed_it = self._muted
        self._mute(bool(play.vars.get("progress_only")))
        if missed_it and not self._muted:
            missed_it.v2_playbook_on_play_start(play)
        # The measuring play rescues every failure, and reports it in its own words.
        self._rescued = bool(play.vars.get("progress_rescued"))
        if play.vars.get("progress_only"):
            _prepare_for_forks()
            forks, hosts = _fork_for_each(play.hosts)
            if self._rescued and forks < hosts:
                self._display.warning(f"With {forks} forks, {hosts} hosts wait for each other. Add -f {hosts}.")

    def v2_playbook_on_no_hosts_matched(self) -> None:
        self._no_hosts = True

    def _refuse(self, message: str) -> None:
        """Ansible turns a callback's exception into a warning, but lets an exit through."""
        self._display.display(message, color=constants.COLOR_ERROR, stderr=True)
        sys.exit(1)

    def _mute(self, wanted: bool) -> None:
        default = _default_output()
        self._muted = default if wanted and not self._display.verbosity and not context.CLIARGS.get("diff") else None
        if default:
            default.disabled = self._muted is not None

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._end_task()
        if self._muted and not self._rescued:
            self._enter_phase(task.get_vars().get("progress_phase", ""))
            self._task_over = threading.Event()
            threading.Thread(target=self._show_while_slow, args=(task.name, self._task_over), daemon=True).start()

    def _enter_phase(self, name: str) -> None:
        if ended := self._phase:
            if ended.name == name:
                return
            colour = constants.COLOR_CHANGED if ended.changes else constants.COLOR_OK
            self._display.display(ended.line(), color=constants.COLOR_ERROR if ended.failed else colour)
        self._phase = _Phase(name) if name else None

    def v2_runner_on_ok(self, result: Any) -> None:
        if self._phase:
            self._phase.add(result.host.name, result.task, result.result)

    def _show_while_slow(self, name: str, over: threading.Event) -> None:
        began, pause = time.monotonic(), _FIRST_SIGN
        while not over.wait(pause):
            self._display.display(f"{name} ... {time.monotonic() - began:.0f} s", color=constants.COLOR_SKIP)
            pause = max(_NEXT_SIGNS, int(time.monotonic() - began) // 4)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not self._muted or self._rescued or ignore_errors:
            return
        if self._phase:
            self._phase.failed = True
        items = [item for item in result.result.get("results", []) if item.get("failed")] or [result.result]
        for item in items:
            message = "\n".join(filter(None, (str(item.get(key) or "").strip() for key in ("msg", "stderr"))))
            if message.endswith("Missing sudo password"):
                message += ". Add -K."
            if message not in self._shown:
                self._shown[message] = result.host.name
                where = "" if result.task.run_once else f"{result.host.name}: {result.task.name}: "
                self._display.display(f"{where}{message}", color=constants.COLOR_ERROR, stderr=True)
            elif (first := self._shown[message]) != result.host.name:
                self._alike.setdefault(first, []).append(result.host.name)

    def _end_task(self) -> None:
        self._task_over.set()
        for first, others in self._alike.items():
            line = f"{', '.join(sorted(set(others)))}: failed as {first} did"
            self._display.display(line, color=constants.COLOR_ERROR, stderr=True)
        self._alike.clear()

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if not result.task.ignore_unreachable:
            self.v2_runner_on_failed(result)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._end_task()
        self._enter_phase("")
        if self._muted and self._recap:
            # Scripts and molecule read the recap.
            self._muted.v2_playbook_on_stats(stats)
        if self._own_playbook and self._no_hosts and not stats.failures and not stats.dark:
            self._refuse(_NO_HOSTS)
        if not stats.processed:
            self._display.display(_NO_HOSTS, color=constants.COLOR_ERROR, stderr=True)
