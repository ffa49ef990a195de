"""Imports point inward, and what starts often stays light."""

import ast
import sys
from pathlib import Path

import routerd

PACKAGE = Path(routerd.__file__).parent
# No part imports one on a later row.
LAYERS = [
    {"__init__", "errors", "figures", "surrogates"},
    {"routing", "home", "files"},
    {"code", "claude"},
    {"ledger"},
    {"learning", "gateway", "config"},
    {"tuning"},
    {"daemon", "dashboard", "runs"},
    {"doctor"},
    {"cli"},
    {"__main__"},
]
IMPURE = {"time", "datetime", "socket", "asyncio", "os", "subprocess", "sqlite3", "sqlalchemy", "aiohttp", "random"}
HEAVY = {"aiohttp", "sqlalchemy", "alembic", "jinja2", "tree_sitter", "numpy", "sklearn", "psutil", "asyncio"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_inward():
    depth = {part: number for number, layer in enumerate(LAYERS) for part in layer}
    outward = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in PACKAGE.rglob("*.py")
        for name in imports(path)
        if name.startswith("routerd.")
        and depth.get(name.split(".")[1], 0) > depth[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
    ]
    assert outward == []


def test_routing_is_pure():
    used = {name for path in (PACKAGE / "routing").rglob("*.py") for name in imports(path)}
    assert {name.split(".")[0] for name in used} & IMPURE == set()
    assert {name.split(".")[1] for name in used if name.startswith("routerd.")} == {"routing", "errors"}


def loaded(machine, *command):
    report = machine.run(sys.executable, "-X", "importtime", *command).stderr
    return {line.rpartition("|")[2].strip().split(".")[0] for line in report.splitlines()}


def test_help_loads_nothing_heavy(machine):
    assert loaded(machine, "-c", "from routerd.cli.routerctl import main; main()", "--help") & HEAVY == set()


def test_the_daemon_loads_no_training_library(machine):
    assert loaded(machine, "-c", "import routerd.daemon.server") & {"numpy", "scipy", "sklearn"} == set()
