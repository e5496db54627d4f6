"""A campaign in a run's folder, and actions whose modules are played by the test."""

import json
from types import SimpleNamespace

import planning
from ansible_collections.cvm.lab.plugins.action import boot as boot_action
from ansible_collections.cvm.lab.plugins.module_utils.guests.spec import GuestSpec
from ansible_collections.cvm.lab.plugins.module_utils.system.records import load
from ansible_collections.cvm.lab.plugins.plugin_utils.common import controller
from ansible_collections.cvm.lab.plugins.plugin_utils.model.outcomes import Sample
from ansible_collections.cvm.lab.plugins.plugin_utils.model.run import Session
from ansible_collections.cvm.lab.plugins.plugin_utils.results import store
from ansible_collections.cvm.lab.plugins.plugin_utils.running.campaign import Campaign

IMAGE = {"id": "1a", "dir": "/images/1a", "manifest": {"iperf3": "3.18"}}
TASK = SimpleNamespace(delegate_to=None, become=True, become_user=None, environment=[], check_mode=False)
PING = (planning.ROOT / "tests/unit/fixtures/ping/clean.txt").read_text()
PLAIN = (
    "vcpus=1 cpuidle.driver=none idle.poll_messages=0 link.queues=1 link.bounced=0 link.moved=4 "
    "encryption=none sev.status=absent flag.tdx_guest=0"
)
SMALL = {"variants": "vm", "sizes": "tiny", "devices": "plain", "cases": "ping/64", "rounds": 1, "telemetry": "none"}


def evidence(spec, inside):
    argv = ["qemu", "-machine", "q35"]
    if spec["security"]:
        argv += ["-machine", "confidential-guest-support=lsec0", "-object", "tdx-guest,id=lsec0"]
    outside = {"argv": argv, "launched": 1, "proved": 2, "vcpu_threads": [9], "vhost_devices": 0}
    return {
        "inside": "\n".join(inside.split()),
        "outside": {**outside, "vcpu_affinity": [spec["cpus"]["vcpus"]]},
        "domain": planning.domain(load(GuestSpec, spec)),
    }


def entry(facts=None, image=IMAGE, **settings):
    return planning.entry(facts, built={"base": image}, **{"cases": "ping/64,tcp-128K", **settings})


def begin(folder, deadline=0, compare=(), **settings):
    return begin_with(folder, entry(**settings), deadline, compare)


def begin_with(folder, made, deadline=0, compare=()):
    run, host = store.Run(folder), made.plan.host
    pairs = run.enter({host: made}, version="1", seed=5, compare=compare).compare
    holder = controller.holder(f"run r on {host}", host)
    session = Session(
        run="r", seed=5, deadline=deadline, root=str(planning.ROOT), plan=made.plan, holder=holder, compare=pairs
    )
    return Campaign.begin(run, session)


def measure(one, boots, value):
    """Store each trial as a run does. `value` gets its labels, and gives its figure or several by metric."""
    for boot in boots:
        one.open_boot(boot)
        one.advance()
        for trial in boot.trials:
            labels = one.trial_labels(trial)
            given = value(labels)
            rows = [
                Sample(**vars(labels), guest="g1", metric=name, value=repr(figure), unit="s", better="lower", marks="")
                for name, figure in (given if isinstance(given, dict) else {"time": given}).items()
            ]
            one.run.put(one.host, "trials", trial.id, {"samples.csv": store.samples_csv(rows)})
            one.advance(trial)
        one.close_boot(0)
    one.save()


class Play:
    """Runs each step in a new action, as Ansible does. `answer` gets a module's name and arguments."""

    host = "h1"

    def __init__(self, answer, variables=None, **common):
        self.answer, self.variables, self.common = answer, variables or {}, common
        self.said, self.calls = [], []

    def _module(self, name, arguments, task_vars):
        self.calls.append(json.loads(json.dumps(arguments)))
        return self.answer(name.removeprefix("cvm.lab."), **self.calls[-1])

    def __call__(self, plugin, step, delegate_to=None, **arguments):
        self.machine = delegate_to or self.host
        action = plugin.ActionModule.__new__(plugin.ActionModule)
        vars(action).update(host=self.host, args={**self.common, **arguments}, vars=self.variables)
        vars(action).update(
            _task=SimpleNamespace(**{**vars(TASK), "delegate_to": delegate_to}), _templar=SimpleNamespace(template=str)
        )
        vars(action).update(_execute_module=self._module, stop_if_orphaned=lambda: None)
        action.say = lambda text, colour=None: self.said.append(text)
        return json.loads(json.dumps(getattr(action, f"step_{step}")()))

    def turns(self, due):
        """As the role's loop goes through a boot. Returns the machines that got a turn."""
        for place, machine in enumerate(due["turns"]):
            if self(boot_action, "turn", machine, **({} if place else {"boot": due}))["over"]:
                return due["turns"][: place + 1]
        raise AssertionError("the turns have run out before the boot was over")
