"""Filter: why a task failed."""

from collections.abc import Callable, Mapping
from typing import Any


def cause(result: Mapping[str, Any]) -> str:
    """The message of a failed task, or of the first failed item of its loop."""
    failed = [item for item in result.get("results", []) if item.get("failed") or item.get("unreachable")]
    return str((failed[0] if failed else result).get("msg") or "no message").strip()


class FilterModule:
    def filters(self) -> dict[str, Callable[[Mapping[str, Any]], str]]:
        return {"cause": cause}
