"""Precision and recall of the graph's direct imports, against a tool that shares no code with it.

    python scripts/bench/imports.py grimp REPOSITORY PYTHON_WITH_GRIMP PACKAGE
    python scripts/bench/imports.py tsc REPOSITORY TSC
    python scripts/bench/imports.py go REPOSITORY GO
    python scripts/bench/imports.py rust-analyzer REPOSITORY INDEX.lsif    # from `rust-analyzer lsif .`

Only edges between files that the tool has seen are compared.
"""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from routerd.code.repositories import Repositories
from routerd.code.settings import CodeSettings

GRIMP = """
import grimp, pathlib, sys
graph = grimp.build_graph(sys.argv[1], cache_dir=None)
def file(module):
    path = module.replace(".", "/")
    return path + ("/__init__.py" if pathlib.Path(path).is_dir() else ".py")
for module in graph.modules:
    for imported in {module, *graph.find_modules_directly_imported_by(module)}:
        print(file(module), file(imported), sep="\\t")
"""

Edges = set[tuple[str, str]]  # an edge from a file to itself says that the tool has seen it


def run(root: Path, *command: str | Path) -> str:
    return subprocess.run(command, cwd=root, stdout=subprocess.PIPE, text=True).stdout


def pairs(lines: str) -> Edges:
    return {tuple(line.split("\t")) for line in lines.splitlines()}


def grimp(root: Path, python: str, package: str) -> Edges:
    return pairs(run(root, python, "-B", "-c", GRIMP, package))


def go(root: Path, tool: str) -> Edges:
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), tool, "build", "-o", "uses", Path(__file__).resolve().with_name("oracles") / "uses.go")
        return pairs(run(root, Path(folder, "uses"), re.search(r"module (\S+)", (root / "go.mod").read_text())[1]))


def tsc(root: Path, tool: str) -> Edges:
    edges, file = set(), ""
    for line in run(root, tool, "--listFilesOnly", "--explainFiles").splitlines():
        if not line.startswith(" "):
            file = line
            edges.add((file, file))
        elif importer := re.match(r"\s+Imported via \S+ from file '([^']+)'", line):
            edges.add((importer[1], file))
    return edges


def rust_analyzer(root: Path, index: str) -> Edges:
    """An edge for the last module in each path that a file writes, as rust-analyzer resolves that module."""
    entries = [json.loads(line) for line in Path(index).read_text().splitlines()]
    by_id = {entry["id"]: entry for entry in entries}
    prefix = f"file://{root}/"
    files = {
        entry["id"]: entry["uri"].removeprefix(prefix) for entry in entries if entry.get("uri", "").startswith(prefix)
    }

    def linked(label: str) -> dict[int, dict]:
        return {entry["outV"]: entry for entry in entries if entry["type"] == "edge" and entry["label"] == label}

    results, definitions, items, hovers = map(linked, ("next", "textDocument/definition", "item", "textDocument/hover"))
    edges = set()
    for contained in (entry for entry in entries if entry["label"] == "contains"):
        if not (file := files.get(contained["outV"])):
            continue
        edges.add((file, file))
        lines = (root / file).read_text().split("\n")
        modules = {}
        for token in results.keys() & contained["inVs"]:
            result, start, end = results[token]["inV"], by_id[token]["start"], by_id[token]["end"]
            hover = by_id[hovers[result]["inV"]]["result"]["contents"]["value"] if result in hovers else ""
            is_module = re.search(r"```rust\n(?:pub\S* )?(?:mod|extern crate) ", hover.partition("\n---")[0])
            before = lines[start["line"]][: start["character"]]
            is_path = "//" not in before and not before.endswith(("pub(", "pub(in "))
            if is_module and result in definitions and start["line"] == end["line"] and is_path:
                target = files.get(items[definitions[result]["inV"]]["document"])
                modules[start["line"], start["character"]] = end["character"], target
        for (line, _), (end, target) in modules.items():
            if target and not only_leads_on(lines, line, end, modules):
                edges.add((file, target))
    return edges


def only_leads_on(lines: list[str], line: int, end: int, modules: dict) -> bool:
    """Whether every path that goes on from this module, as in `a::{b::C, d}`, goes on with another module."""
    text = "\n".join(lines[line : line + 80])
    if not text.startswith("::", end):
        return False
    depth, starts = 0, []
    for token in re.compile(r"\w+|\S").finditer(text, end + 2):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[0] not in "{}," and (not depth or (depth == 1 and text[: token.start()].rstrip()[-1] in "{,")):
            before = text[: token.start()]
            starts.append(
                token[0] != "self" and (line + before.count("\n"), len(before.rpartition("\n")[2])) in modules
            )
        if not depth:
            break
    return all(starts)


async def graph_edges(root: Path) -> tuple[Edges, set[str]]:
    with tempfile.TemporaryDirectory() as cache:
        repositories = Repositories(Path(cache), CodeSettings())
        files = (await repositories.ready(root)).graph.files
        await repositories.close()
    return {(path, target) for path, file in files.items() for target in file.imports}, set(files)


def main(tool: str, repository: str, *arguments: str) -> None:
    root = Path(repository).resolve()
    expected = {"grimp": grimp, "tsc": tsc, "go": go, "rust-analyzer": rust_analyzer}[tool](root, *arguments)
    found, files = asyncio.run(graph_edges(root))
    seen = {file for file, target in expected if file == target} & files
    expected, found = ({(a, b) for a, b in edges if a != b and a in seen and b in seen} for edges in (expected, found))
    for heading, edges in (("missed", expected - found), ("extra", found - expected)):
        for file, target in sorted(edges)[:25]:
            print(f"{heading}: {file} -> {target}")
    right = len(expected & found)
    print(f"{len(expected)} edges by {tool}: precision {right / len(found):.1%}, recall {right / len(expected):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
