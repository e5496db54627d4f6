"""The peer's part in a boot: lock both hosts, start and prove the peer's guest, and remove it.

Both hosts are locked before anything is made on either, in an order that is the same for every controller. Nobody holds
the second while waiting for the first, so there is no deadlock. A task reaches one machine at a time: before work on
one host, the lease on the other is stretched to outlast that work.
"""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, replace

from ...module_utils.guests.results import BootResult
from ...module_utils.system.records import load
from ..common.values import MIB
from ..model.plan import PEER, Boot, Peer
from .action_base import Busy, StepFailed, Unreachable
from .boots import RECONNECT_EVERY, BootSteps
from .launch import Launch, Proof, checked, until_gone

# A turn at the second host is a quarter of the wait so far, so these last for months.
_TURNS, _FIRST_TURN = 60, 15.0
# Each has the boot's limit: the last guest's going, the launch, and the boot with its proof.
_PHASES = 3
_SLOWEST_FILL = 20 * MIB  # bytes a second, for a test disk


@dataclass(frozen=True)
class LockStep:
    step: str
    machine: str


class PeerSteps(BootSteps):
    @property
    def _peer(self) -> Peer:
        assert self.campaign.setup.peer
        return self.campaign.setup.peer

    @property
    def _at_peer(self) -> bool:
        return self.action.machine != self.campaign.host

    def _launch(self, outlasting: float = 0, failed: bool = False) -> Launch:
        """On the machine that this step runs on. Its lease lasts for `outlasting` seconds more than usual."""
        launch = Launch.of(self.action, self.campaign, failed)
        launch = replace(launch, policy=replace(launch.policy, lease=launch.policy.lease + outlasting))
        if not self._at_peer:
            return launch
        peer, setup = self._peer, launch.setup
        setup = replace(setup, guests=[peer.guest], devices=replace(setup.devices, disk=None))
        return replace(launch, setup=setup, image=self.campaign.common.images[peer.image].dir, home=peer.home)

    def open(self, boot: Boot) -> list[LockStep]:
        """Returns the steps that lock both hosts, to be taken until the second is had."""
        self.campaign.open_boot(boot)
        self.campaign.enter("lock")
        host, peer = self.campaign.host, self._peer
        first, second = (peer.host, host) if peer.first else (host, peer.host)
        return [LockStep("first", first), LockStep("second", second)] * _TURNS

    def lock_first(self) -> None:
        """Or keep it for one more turn at the second."""
        while not self.try_lock():
            pass

    def try_lock(self) -> bool:
        """One turn."""
        boot, policy = self.campaign.boot, self.campaign.common.policy
        turn = max(_FIRST_TURN, (time.time() - boot.since) / 4)
        launch, until = self._launch(outlasting=2 * turn), time.time() + turn
        while True:
            try:
                answer = self.turn_at_lock(lambda *terms: launch.call("lock", *terms), until - time.time())
            except Busy as busy:
                raise self._give_up(str(busy)) from None
            except Unreachable as error:
                if not self._at_peer:
                    raise
                if not boot.silent:
                    boot.silent = time.time()
                    self._show_wait(f"waiting for the peer to come back: {error}")
                if time.time() + RECONNECT_EVERY > boot.silent + policy.reconnect:
                    raise self._give_up(str(error)) from None
                time.sleep(RECONNECT_EVERY)
                if time.time() > until:
                    return False
            else:
                boot.silent *= not self._at_peer
                self.campaign.save()
                return answer is not None and bool(checked(load(BootResult, answer)))

    def _give_up(self, why: str) -> StepFailed:
        """Without its peer a host still runs its other trials."""
        campaign = self.campaign
        if self._at_peer:
            campaign.state.dropped += [name for name, setup in campaign.plan.setups.items() if setup.peer]
            campaign.boot.at_peer = True
            why += "\nThe trials that need this peer are left for a resume."
        else:
            campaign.boot.give_up = True
        campaign.save()
        return StepFailed(why)

    def hold_host(self) -> None:
        """While the peer's guest starts."""
        self.campaign.boot.since = time.time()
        self.campaign.save()
        checked(self._launch(_PHASES * self._launch().limit).step("hold"))

    def start_peer(self) -> None:
        campaign, launch = self.campaign, self._launch()
        campaign.boot.at_peer = True
        campaign.enter("start")
        result = launch.step("prepare")
        result = until_gone(result, lambda: launch.step("prepare"), launch.policy.boot_limit, self._show_wait)
        launch.start(checked(result).key)

    def prove_peer(self) -> None:
        """Then keep the peer while the measured guest starts."""
        campaign, launch = self.campaign, self._launch()
        campaign.enter("boot")
        proof = launch.prove()
        if proof.problem:
            self.store_proof(proof)
        self.keep_of_peer(proof)
        disks = (guest.disk for guest in campaign.setup.guests if guest.disk)
        filling = sum(disk.size * (disk.passes + 1) for disk in disks) / _SLOWEST_FILL
        checked(self._launch(_PHASES * launch.limit + filling).step("hold"))
        campaign.boot.at_peer = False
        campaign.save()

    def leave(self) -> None:
        """On the host, keep it while the peer's guest goes. On the peer, remove that guest and unlock.

        It never fails, as the host has yet to be freed. What it cannot do, the peer's lease does.
        """
        if not (boot := self.campaign.state.boot):
            return
        with suppress(StepFailed, OSError):
            if not self._at_peer:
                self._launch(0 if boot.stage == "lock" else self._launch().limit).step("hold")
                return
            launch = self._launch(failed=boot.at_peer and boot.stage in ("start", "boot"))
            ended = launch.step("end")
            left = until_gone(ended, lambda: launch.step("leave"), launch.policy.boot_limit, self._show_wait)
            if left.going:
                launch.step("release")
            logs = {name if name.startswith(f"{PEER}.") else f"{PEER}.{name}": log for name, log in ended.files.items()}
            self.keep_of_peer(Proof("", {}, logs if boot.stage != "lock" else {}))
