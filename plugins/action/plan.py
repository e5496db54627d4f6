"""Action: plan for all hosts at once, and open the run. Each step runs once, on the controller."""

from __future__ import annotations

import hashlib
import pickle
import secrets
import time
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

from ansible import constants

from ..module_utils.images.spec import BuiltImage
from ..module_utils.system.facts import HostFacts, MachineFacts
from ..module_utils.system.records import Json, JsonObject, as_json, load
from ..plugin_utils.benchmarks import catalogue, large_images
from ..plugin_utils.common import controller, values
from ..plugin_utils.common.refusal import Problems, Refusal
from ..plugin_utils.guests import variants
from ..plugin_utils.model.benchmark import Benchmark
from ..plugin_utils.model.image import OWN
from ..plugin_utils.model.plan import StoredPlan
from ..plugin_utils.model.run import HostEntry, RunRecord, Session
from ..plugin_utils.planning import peers, planner, request
from ..plugin_utils.planning.entry import entry as host_entry
from ..plugin_utils.planning.request import Request
from ..plugin_utils.results import alike, provenance, resume, store
from ..plugin_utils.running import campaign, overview, pool
from ..plugin_utils.running.action_base import LabAction
from ..plugin_utils.running.campaign import Campaign
from ..plugin_utils.settings import declared
from ..plugin_utils.settings.declared import Settings


def _pairs(requests: dict[str, Request]) -> list[tuple[str, str]]:
    return [pair for asked in requests.values() for pair in asked.compare]


class ActionModule(LabAction):
    _supports_check_mode = True
    _requires_connection = False

    def _of(self, host: str, variable: str) -> dict[str, object]:
        """What an earlier task has registered for that host."""
        return self.variable(dict[str, object], variable, {}, host)

    def _cause(self, host: str, variable: str) -> str:
        return str(self._of(host, variable).get("msg") or "").strip()

    def _catalogue(self, folders: tuple[Path, ...]) -> dict[str, Benchmark]:
        """As the step check has read it. Each step is a process, so it waits in the playbook's private folder."""
        kept = Path(
            constants.DEFAULT_LOCAL_TMP, f"cvmlab-benchmarks-{hashlib.sha256(repr(folders).encode()).hexdigest()}"
        )
        if self.args["step"] in ("draft", "open") and kept.exists():
            known: dict[str, Benchmark] = pickle.loads(kept.read_bytes())
        else:
            kept.write_bytes(pickle.dumps(known := catalogue.catalogue(folders)))
        return known

    def _requests(self) -> dict[str, Request]:
        hosts, experiments = self.variable(list[str], "ansible_play_hosts"), self.argument(list[str], "experiments")
        named = self.variable(dict[str, list[str]], "groups")
        every = [*named.get("snp", []), *named.get("tdx", [])]
        groups = {"clients": named.get("clients", []), "measuring": hosts, "hosts": every}
        problems, requests, benchmarks = Problems(), {}, cache(self._catalogue)
        for host in hosts:
            read = self._of(host, "plan_settings")
            settings = Settings(load(dict[str, object], read["settings"]))
            if host == hosts[0]:
                self.settings = settings
            for problem in load(list[str], read["misspelt"]):
                problems.add(problem)
            with problems.caught(host):
                own = (Path(folder).expanduser().absolute() for folder in settings.benchmark_dirs)
                known = benchmarks((settings.root / "files/benchmarks", *own))
                requests[host] = request.read(host, settings, known, experiments, groups)
        # These describe the run, so hosts cannot differ in them.
        for key in (setting.variable for setting in declared.Run.declared()):
            if len({str(asked.settings.variables.get(key)) for asked in requests.values()}) > 1:
                problems.add(f"{key} differs between hosts. Set it once, for all of them.")
        with problems.caught():
            self.settings.check(declared.Run)
        with problems.caught():
            began = load(float, self.args.get("began") or time.time())
            self.deadline = values.deadline("lab_until", self.settings.until, began)
        with problems.caught():
            self.run_folder, self.seed = self._find_run()
        problems.refuse()
        return requests

    def _find_run(self) -> tuple[store.Run, int]:
        results, given, seed = self.settings.results, self.settings.run, self.settings.seed
        if given == "latest":
            if not (results / "latest").exists():
                raise Refusal(f"lab_run=latest resumes the newest run, and {results} has none.")
            given = (results / "latest").resolve().name
        name = given or time.strftime("%Y%m%d-%H%M%S")
        while not given and (results / name).exists():
            name += "b"
        run = store.Run(results / name)
        run.check_usable()
        if not (record := run.record()):
            return run, secrets.randbits(32) if seed is None else seed
        if seed not in (None, record.seed):
            raise Refusal(f"run {name} has the seed {record.seed}. Leave lab_seed out, or give a new lab_run.")
        return run, record.seed

    def _peer(self, asked: Request) -> peers.PeerHost:
        seen = self._of(asked.host, "plan_peer")
        if "cpus" not in seen:
            silence = self._cause(asked.host, "plan_peer") or "no answer"
            raise Refusal(f"its peer {asked.peer} cannot be reached ({silence}). Bring it up, {peers.WITHOUT}")
        settings = Settings(load(dict[str, object], self._of(asked.host, "plan_peer_settings")["settings"]))
        return peers.PeerHost(asked.peer, settings, load(HostFacts, seen))

    def _entry(self, asked: Request, seen: dict[str, object]) -> HostEntry:
        host = asked.host
        facts = load(HostFacts, {**seen, "disk": self._of(host, "plan_disk").get("disk")})
        answer = self._of(host, "plan_client") if asked.remote else {}
        client = load(MachineFacts, answer) if "addresses" in answer else None
        peer = self._peer(asked) if asked.peer else None
        plan = planner.plan(asked, facts, client, str(answer.get("msg", "no answer")).strip(), peer)
        built = self.variable(dict[str, BuiltImage], "image_built", {}, host)
        built |= self.variable(dict[str, BuiltImage], "plan_peer_built", {}, host)
        bios = load(dict[str, Json], self._of(host, "plan_bios").get("settings", {}))
        return host_entry(asked, plan, facts, client, built, bios, peer)

    def _entries(self, requests: dict[str, Request]) -> dict[str, HostEntry]:
        """Of the hosts that can be reached."""
        problems, entries, record = Problems(), {}, self.run_folder.record()
        for host, asked in requests.items():
            begun = record.hosts[host].plan.setups.values() if record and host in record.hosts else ()
            if "cpus" in (seen := self._of(host, "plan_host")):
                with problems.caught(host):
                    entries[host] = self._entry(
                        replace(asked, begun_with=frozenset(one.variant.name for one in begun)), seen
                    )
        problems.refuse()
        if not entries:
            raise Refusal(*(f"{host} cannot be reached: {self._cause(host, 'plan_host')}" for host in requests))
        return entries

    def _joined(self, entries: dict[str, HostEntry]) -> dict[str, HostEntry | JsonObject]:
        problems, known = Problems(), self.run_folder.entries()
        joined: dict[str, HostEntry | JsonObject] = {}
        for host, entry in entries.items():
            with problems.caught(host):
                Campaign.check_free(self.run_folder, host)
                joined[host] = resume.join(known[host], entry) if host in known else entry
        with problems.caught():
            forks = self.variable(int, "ansible_forks", 1)
            peers.check_forks({host: entry.plan for host, entry in entries.items()}, forks)
        if any(entry.plan.pool for entry in entries.values()):
            with problems.caught():
                alike.check(entries, {host: load(HostEntry, entry) for host, entry in known.items()})
        problems.refuse()
        return joined

    def step_check(self) -> JsonObject:
        """All that can be refused without touching a host."""
        needs = {
            host: {
                "remote": asked.remote,
                "peer": asked.peer,
                "packages": asked.driver_packages,
                "images": asked.images | asked.peer_images,
                "disk": asked.disk or {},
                "confidential": asked.confidential,
                "launched": asked.launched_files,
                "files": asked.launched_files,
            }
            for host, asked in self._requests().items()
        }
        return {"hosts": as_json(needs), "began": time.time()}

    def step_files(self) -> JsonObject:
        """For a look at a host that no run's plan precedes."""
        return {"launched": variants.named_files(Settings(self.argument(dict[str, object], "settings")))}

    def step_draft(self) -> JsonObject:
        """All that can be refused before an image is built."""
        requests = self._requests()
        entries = self._entries(requests)
        self._joined(entries)
        if notes := dict.fromkeys(note for host in entries for note in large_images.notes(requests[host].used)):
            self.say("\n".join(notes))
        only_plan = self.settings.plan_only or bool(self._task.check_mode)
        if not any(entry.plan.setups for entry in entries.values()):
            only_plan = True
            skipped = overview.skips("Skipped", (one for entry in entries.values() for one in entry.skipped))
            self.say("\n".join([*skipped, "Everything that was chosen is skipped. Nothing was built or measured."]))
        elif only_plan:
            self.say(overview.describe(entries, self.run_folder, _pairs(requests)))
        images, peer_images, supplied = {}, {}, {}
        for host, entry in entries.items():
            wanted = requests[host].images
            names = [setup.image for setup in entry.plan.setups.values()]
            images[host] = {name: wanted[name] for name in (OWN, *names) if names and name in wanted}
            wanted, paired = requests[host].peer_images, (setup.peer for setup in entry.plan.setups.values())
            peer_images[host] = {peer.image: wanted[peer.image] for peer in paired if peer}
            supplied[host] = [
                {"machine": machine, "program": program}
                for machine in filter(None, (host, entry.plan.client))
                for program in requests[host].supply.driver
            ]
        tools = self._missing_tools(requests, entries)
        needs = {"images": images, "peer_images": peer_images, "supplied": supplied}
        return {**{key: as_json(value) for key, value in needs.items()}, "tools": tools, "only_plan": only_plan}

    def _missing_tools(self, requests: dict[str, Request], entries: dict[str, HostEntry]) -> JsonObject:
        """By host, the packages that it is to install on itself and on its client. One host does a shared client."""
        missing: dict[str, dict[str, list[str]]] = {}
        taken = set()
        for host, entry in entries.items():
            if entry.plan.host_packages:
                missing[host] = {host: [*entry.plan.host_packages]}
            for machine, group in ((host, "tools on the host"), (entry.plan.client, "tools on the client")):
                for package in requests[host].driver_packages:
                    if machine and package not in entry.conditions[group] and (machine, package) not in taken:
                        taken.add((machine, package))
                        missing.setdefault(host, {}).setdefault(machine, []).append(package)
        return missing

    def _begin(self, record: RunRecord, plan: StoredPlan, present: Collection[str]) -> Campaign:
        holder, root = controller.holder(f"run {record.run} on {plan.host}", plan.host), str(self.settings.root)
        sharing = alike.sharing(plan.host, record.hosts)
        session = Session(
            run=record.run,
            seed=record.seed,
            deadline=self.deadline,
            root=root,
            plan=plan,
            holder=holder,
            compare=record.compare,
            sharing=sharing,
        )
        begun = Campaign.begin(self.run_folder, session, sum(host in present for host in sharing))
        if plan.pool:
            pool.Pool(begun).join()
        return begun

    def step_open(self) -> JsonObject:
        requests = self._requests()
        entries, run = self._entries(requests), self.run_folder
        while not self.settings.run and not run.claim():
            run = self.run_folder = store.Run(f"{run.folder}b")
        with run.locked():
            pairs = _pairs(requests)
            record = run.enter(self._joined(entries), version=provenance.version(), seed=self.seed, compare=pairs)
            begun = {host: self._begin(record, entry.plan, entries) for host, entry in entries.items()}
        run.mark_latest()
        lost = [host for host in self.variable(list[str], "ansible_play_hosts_all") if host not in entries]
        for host in lost:
            cause = self._cause(host, "plan_host") or "the host failed while its image was being prepared"
            campaign.record_lost(run, record.run, host, cause)
        self.say(overview.announce(run, begun, entries))
        passes = {
            host: [[int(n), attempt + 1] for n in one.state.rounds for attempt in range(one.common.policy.retries + 1)]
            for host, one in begun.items()
        }
        turns = {host: pool.turns(entry.plan) for host, entry in entries.items() if entry.plan.pool}
        passes.update({host: [] for host in turns})
        return {"changed": True, "folder": str(run.folder), "passes": passes, "turns": turns, "lost": lost}
