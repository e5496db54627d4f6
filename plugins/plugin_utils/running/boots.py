"""The steps of a campaign's boot, and the bookkeeping round them."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from ...module_utils.guests import disk
from ...module_utils.guests.results import BootResult, FixtureResult
from ...module_utils.guests.spec import FixtureSpec, GuestSpec
from ...module_utils.system.records import JsonObject, load
from ..common import files
from ..common.wording import count
from ..model.outcomes import BootRecord
from ..model.plan import Boot
from ..readiness import launch_errors
from ..results import store
from .action_base import Busy, LabAction, StepFailed, Unreachable, describe
from .campaign import Campaign, as_text
from .launch import Launch, Proof, checked, launch_logs, until_gone
from .pool import Pool

RECONNECT_EVERY = 5
_TURN = 60


@dataclass(frozen=True)
class BootSteps:
    action: LabAction
    campaign: Campaign

    def _say(self, text: str, colour: str) -> None:
        self.action.say(self.campaign.line(text), colour)

    def _show_wait(self, text: str) -> None:
        self._say(text, "yellow")
        # A full disk on the controller must not keep the host from being freed.
        with suppress(OSError):
            self.campaign.save()

    def pending(self, round_number: int, attempt: int) -> list[Boot]:
        return self._telling(lambda: self.campaign.pending(round_number, attempt))

    def share(self, forks: int) -> list[Boot]:
        return self._telling(lambda: Pool(self.campaign).next(forks, self._show_wait, self.action.stop_if_orphaned))

    def _telling(self, choose: Callable[[], list[Boot]]) -> list[Boot]:
        """Say what the choice of the next boots has found."""
        campaign, state, was = self.campaign, self.campaign.state, replace(self.campaign.state)
        boots = choose()
        if state.total < was.total:
            left = f"at most {count(state.total - state.done, 'trial')} to go" if state.rounds else "nothing is left"
            self._say(f"comparisons have settled to {campaign.common.precision:g}%; {left}", "green")
        if state.stopped != was.stopped:
            self._say(state.stopped, "yellow")
        campaign.save()
        return boots

    def turn_at_lock(self, call: Callable[[float, str], JsonObject], turn: float) -> JsonObject | None:
        """None if it is worth another turn. A host of this very playbook is waited for without a limit."""
        campaign, boot = self.campaign, self.campaign.boot
        try:
            return self.action.when_free(call, 0)
        except Busy as busy:
            other, began = busy.holder, time.time()
            own = replace(other, token="", what="") == replace(campaign.holder, token="", what="")
            until = boot.since + boot.shared + campaign.common.policy.lock_wait
            left = turn if own else min(until, campaign.deadline or until) - began
            if left <= 0 and not own:
                raise
        if boot.awaited != other.token:
            boot.awaited = other.token
            whom = "" if self.action.machine == campaign.host else f" for its peer {self.action.machine}"
            self.action.say(f"{campaign.host}: waiting{whom}, as {describe(other)}", "yellow")
        try:
            return self.action.when_free(call, min(turn, left), quiet=True)
        except Busy:
            return None
        finally:
            boot.shared += own * (time.time() - began)

    def bring_up(self, boot: Boot) -> None:
        key = self._prepare(boot)
        self._ready_fixtures()
        self._start_and_prove(key)

    def _prepare(self, boot: Boot) -> str:
        """Returns the host's public key. With a peer, the boot is open and the host locked by now."""
        campaign = self.campaign
        if not boot.peer:
            campaign.open_boot(boot)
            campaign.enter("lock")
        launch = Launch.of(self.action, campaign)

        def attempt() -> BootResult:
            while (answer := self.turn_at_lock(lambda *terms: launch.call("prepare", *terms), _TURN)) is None:
                pass
            return load(BootResult, answer)

        try:
            if (result := attempt()).going:
                campaign.enter("wait")
                result = until_gone(result, attempt, launch.policy.boot_limit, self._show_wait)
            obstacle = result.problem if result.going else ""
        except Busy as busy:
            obstacle = str(busy)
        if obstacle:
            campaign.boot.give_up = True
            campaign.save()
            raise StepFailed(obstacle)
        if not boot.peer:
            campaign.boot.since = time.time()
        campaign.enter("start")
        return checked(result).key

    def _ready_fixtures(self) -> None:
        """Fill the test disks, and start what libvirt does not."""
        launch = Launch.of(self.action, self.campaign)
        guests = launch.setup.guests

        def on_host(step: str, guest: GuestSpec, init: str = "") -> FixtureResult:
            spec = FixtureSpec(guest=guest, home=launch.home, limit=launch.limit, run=self.campaign.name, init=init)
            answer = self.action.call("fixture_step", 4 * disk.LIMIT, step=step, rig=spec, lease=launch.terms())
            return checked(load(FixtureResult, answer))

        for guest in guests:
            shown = -1
            while guest.disk and (result := on_host("disk", guest)).done < result.total:
                share = 100 * result.done // result.total
                if share // 10 > shown:
                    shown = share // 10
                    self._say(f"writing {guest.disk.path}: {share}%", "cyan")
        for guest in guests:
            if guest.native:
                on_host("native", guest, files.read_text(launch.root / "files/native/init"))

    def keep_of_peer(self, proof: Proof) -> None:
        files.replace(self.campaign.of_peer, chunks=[as_text(proof)], durable=False)

    def _take_of_peer(self) -> Proof:
        if not (path := self.campaign.of_peer).exists():
            return Proof("", {}, {})
        kept = store.read(Proof, path)
        path.unlink()
        return kept

    def store_proof(self, proof: Proof) -> None:
        """Fails unless it holds."""
        campaign = self.campaign
        record = BootRecord(**vars(campaign.boot_labels()), guests=proof.guests)
        # In place before the first trial, so that no sample is ever without its proof.
        campaign.run.put(campaign.host, "boots", campaign.boot.id, {**proof.files, "boot.json": as_text(record)})
        if proof.problem:
            campaign.enter("proof")
            raise StepFailed(proof.problem)

    def _start_and_prove(self, key: str) -> None:
        campaign, launch = self.campaign, Launch.of(self.action, self.campaign)
        launch.start(key)
        campaign.enter("boot")
        own, peers = launch.prove(), self._take_of_peer()
        self.store_proof(replace(own, guests=own.guests | peers.guests, files=own.files | peers.files))
        took = time.time() - campaign.boot.since
        campaign.advance()
        self._say(f"booted and proved in {took:.0f} s", "cyan")
        campaign.enter("trials")

    def end(self, cause: str) -> None:
        """Free the host before anything is written, as the results' disk may be the thing that failed."""
        campaign, boot = self.campaign, self.campaign.state.boot
        if not boot:
            raise StepFailed(cause)
        launch = Launch.of(self.action, campaign, failed=bool(cause) and boot.stage in ("start", "boot"))
        ended, began = BootResult(), time.monotonic()
        try:
            ended = self._when_reachable(launch, "end")
            give_up = self._leave(launch, ended).problem or (cause if boot.give_up else "")
        except Unreachable as error:
            give_up = str(error)
        if peer := campaign.setup.peer:
            # Until the peer's guest is proved, the host has only the logs of an earlier boot.
            began_here = not boot.at_peer and boot.stage != "lock"
            ended = replace(ended, files={**(ended.files if began_here else {}), **self._take_of_peer().files})
            cause = f"the peer {peer.host}: {cause}" if boot.at_peer else cause
        if campaign.boot_folder.exists():
            for name, text in ended.files.items():
                files.replace(campaign.boot_folder / name, chunks=[text])
        if cause and cause != give_up:
            explained = launch_errors.explain(cause, *launch_logs(ended)) if launch.failed else cause
            self.action.say(campaign.fail(boot.stage, explained, ended.files), "red")
        campaign.close_boot(0 if cause or give_up else time.monotonic() - began)
        campaign.save()
        if give_up:
            raise StepFailed(give_up)

    def _leave(self, launch: Launch, result: BootResult) -> BootResult:
        if not self.campaign.boot.give_up:
            limit = launch.policy.boot_limit
            result = until_gone(result, lambda: self._when_reachable(launch, "leave"), limit, self._show_wait)
        if result.going:
            self._when_reachable(launch, "release")
        return result

    def _when_reachable(self, launch: Launch, step: str) -> BootResult:
        deadline, told = time.monotonic() + launch.policy.reconnect, False
        while True:
            try:
                return launch.step(step)
            except Unreachable as error:
                if time.monotonic() + RECONNECT_EVERY > deadline:
                    raise
                if not told:
                    self._say(f"waiting for the host to come back: {error}", "yellow")
                told = True
                time.sleep(RECONNECT_EVERY)

    def abandon(self, cause: str) -> None:
        Pool(self.campaign).leave()
        self.campaign.state.boot, self.campaign.state.stopped = None, "given up"
        self.action.say(self.campaign.fail("host", cause, {}), "red")
        self.campaign.save()
