"""Several modules behind one resident, so that a machine pays for a module's start only once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from . import resident
from .records import Json, JsonObject

# From a module's arguments, and whether this is check mode, to its result.
Work = Callable[[JsonObject, bool], JsonObject]
Options = dict[str, dict[str, Json]]


class Job(NamedTuple):
    work: Work
    options: Options  # The module's file describes each.
    checks: bool = True  # It can run in check mode.


def answer(jobs: Mapping[str, Job], request: JsonObject) -> JsonObject:
    params = dict(request)
    job, check = jobs[str(params.pop("module"))], bool(params.pop("check_mode"))
    if check and not job.checks:
        return {"changed": False, "skipped": True, "msg": "this module does not run in check mode"}
    checked = ArgumentSpecValidator(job.options).validate(params)
    if checked.error_messages:
        return {"failed": True, "msg": " ".join(checked.error_messages)}
    return {"changed": False, **job.work(checked.validated_parameters, check)}


def serve(jobs: Mapping[str, Job], name: str) -> None:
    """Be the module `name`, then stay for all of `jobs`."""
    module = AnsibleModule(jobs[name].options, supports_check_mode=jobs[name].checks)
    given = {key: value for key, value in module.params.items() if value is not None}
    request = {**given, "module": name, "check_mode": module.check_mode}
    module.exit_json(**resident.answer_and_stay(lambda asked: answer(jobs, asked), request, also=list(jobs)))
