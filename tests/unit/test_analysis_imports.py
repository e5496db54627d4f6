"""Which way the analysis's imports go. import-linter cannot follow them into the collection, which is a link."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "analysis/cvmlab"
FILES = sorted(PACKAGE.rglob("*.py"))
PLUGINS = "ansible_collections.cvm.lab.plugins."
LAYERS = ["__main__", "__init__", "cli", "commands", "report", "statistics", "reading", "flags", "units", "errors"]
SHARED = [
    *("plugin_utils.results", "plugin_utils.model", "plugin_utils.common"),
    *("module_utils.system.records", "module_utils.parsers", "module_utils.version"),
]
# The judges, and what a command is only the front of.
OWN = {
    "commands/bios.py": ["plugin_utils.bios"],
    "commands/check.py": ["plugin_utils.readiness", "module_utils.hardware.evidence"],
    "commands/explain.py": ["plugin_utils.readiness"],
    "commands/reparse.py": ["plugin_utils.measuring"],
    "commands/status.py": ["plugin_utils.running.overview"],
    "commands/verify.py": ["plugin_utils.attestation"],
}


def imports(path):
    """Each imported name in full, and whether its import is relative."""
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{module}.{alias.name}", node.level > 0) for alias in node.names)


def test_the_layers_are_all_there_is():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in FILES} == set(LAYERS)


@pytest.mark.parametrize("file", [path.relative_to(PACKAGE).as_posix() for path in FILES])
def test_imports_go_one_way(file):
    below = LAYERS[LAYERS.index(file.partition("/")[0].removesuffix(".py")) :]
    allowed = tuple(f"{PLUGINS}{name}." for name in SHARED + OWN.get(file, []))
    for name, relative in imports(PACKAGE / file):
        top, *rest = name.split(".")
        if top == "cvmlab":
            assert relative, name
            assert rest[0] in below, name
        elif top in ("ansible", "ansible_collections", "plugins"):
            assert f"{name}.".startswith(allowed), name
