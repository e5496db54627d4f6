"""A plan in words."""

from __future__ import annotations

from ansible_collections.cvm.lab.plugins.plugin_utils import campaign, store
from ansible_collections.cvm.lab.plugins.plugin_utils.values import Record
from ansible_collections.cvm.lab.plugins.plugin_utils.wording import count, span


def describe(entries: dict[str, Record], run: store.Run, seed: int) -> str:
    lines, longest = [], 0.0
    on_client: dict[str, float] = {}
    for host, entry in entries.items():
        plan = entry["plan"]
        left = campaign.workload(plan, seed, run.finished(host))
        done = left["total"] - left["trials"]
        lines.append(
            f"{host}: {count(left['boots'], 'boot')} and {count(left['trials'], 'trial')} in "
            f"{count(len(left['rounds']), 'round')}, about {span(left['cost'])}"
            + (f" ({count(done, 'trial')} already done)" if done else "")
        )
        remote = 0.0
        for name, setup in plan["setups"].items():
            clients: dict[str, list[str]] = {}
            for trial in setup["trials"]:
                clients.setdefault(trial["case"], []).append(trial["client"])
                remote += plan["cases"][trial["case"]]["seconds"] * (trial["client"] == "remote")
            lines.append(f"  boot {name}" + "".join(f" [{mark}]" for mark in setup["marks"]))
            lines += [f"    {case}  {', '.join(where)}".rstrip() for case, where in clients.items()]
        lines += [f"  skipped {entry['what']}: {entry['why']}" for entry in plan["skipped"]]
        on_client[plan["client"]] = on_client.get(plan["client"], 0) + remote * len(left["rounds"])
        longest = max(longest, left["cost"])
    # Hosts run side by side, but take turns at a shared client.
    total = max([longest, *on_client.values()])
    return "\n".join([*lines, f"In all about {span(total)}, plus any image that has to be built. Nothing was changed."])


def announce(run: store.Run, campaigns: dict[str, campaign.Campaign]) -> str:
    left = sum(one.state["total"] - one.state["done"] for one in campaigns.values())
    longest = max(one.state["cost"] for one in campaigns.values())
    skipped = {(e["what"], e["why"]): None for one in campaigns.values() for e in one.plan["skipped"]}
    work = f"{count(left, 'trial')} to do on {count(len(campaigns), 'host')}"
    head = f"Run {run.folder.name}: {work}, about {span(longest)}."
    return "\n".join([*(f"Skipped {what}: {why}" for what, why in skipped), f"{head} Results go to {run.folder}"])
