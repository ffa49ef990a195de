"""Reduce a source file to its outline with tree-sitter. queries/README.md lists the captures."""

import importlib
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import tree_sitter
from tree_sitter import Node

from routerd.code.languages import Language
from routerd.code.outline import Definition, Import, Outline

MAX_NAME = 200  # characters; longer ones are generated or broken
MAX_ITEMS = 3000  # definitions, imports or references in a file, which bounds the time that linking it holds the loop
BLOCKS = ("function", "definition", "scope", "inline")

Match = dict[str, list[Node]]
_TYPE_NAME = re.compile(r"\w+(?=[<\[]|$)")
_TREE_TOKEN = re.compile(r"//.*|\bas\s+\w+|\w+|[{},*]")


@cache
def compiled(language: Language) -> tuple[tree_sitter.Parser, tree_sitter.Query]:
    module, function = language.grammar.split(".")
    grammar = tree_sitter.Language(getattr(importlib.import_module(f"tree_sitter_{module}"), function)())
    folder = Path(__file__).with_name("queries")
    query = "".join((folder / f"{name}.scm").read_text() for name in language.queries.split())
    return tree_sitter.Parser(grammar), tree_sitter.Query(grammar, query)


def extract(language: Language, source: bytes) -> Outline:
    parser, query = compiled(language)
    found: dict[str, list[Match]] = {}
    for _, match in tree_sitter.QueryCursor(query).matches(parser.parse(source).root_node):
        for capture in match:
            found.setdefault(capture, []).append(match)
    return Outline(
        lines=len(source.splitlines()),
        package=_text(found["package"][0], "package") if "package" in found else "",
        definitions=tuple(islice(_definitions(found), MAX_ITEMS)),
        imports=tuple(dict.fromkeys(_imports(found)))[:MAX_ITEMS],
        references=" ".join(sorted(_references(found))[:MAX_ITEMS]),
        has_tests="test" in found,
    )


def skim(language: Language, source: bytes) -> Outline:
    """An outline for which only the imports are parsed, and definitions are told by their first lines."""
    text = "\n" + source.decode(errors="replace")
    imports, definitions = [], []
    line, position, top = 0, 0, ""
    for found in re.finditer(language.skim, text):
        if not (name := found["name"]):
            imports.append(found["import"])
            continue
        line += text.count("\n", position, found.end())
        position = found.end()
        top = top if found["indent"] else name
        definitions.append(Definition(name[:MAX_NAME], line, top if found["indent"] else ""))
    parsed = extract(language, "\n".join(imports).encode())
    return Outline(len(source.splitlines()), definitions=tuple(definitions[:MAX_ITEMS]), imports=parsed.imports)


def _text(match: Match, capture: str) -> str:
    return (match[capture][0].text or b"")[:MAX_NAME].decode(errors="replace") if capture in match else ""


def _definitions(found: dict[str, list[Match]]) -> Iterator[Definition]:
    branches = sorted(match["branch"][0].start_byte for match in found.get("branch", ()))
    blocks: dict[int, tuple[str, Match]] = {}  # by the name's place, since two patterns may find one definition
    for kind in BLOCKS:
        for match in found.get(kind, ()):
            blocks.setdefault(match["name"][0].start_byte, (kind, match))
    around: list[tuple[int, int, str]] = []
    for _, (kind, match) in sorted(blocks.items()):
        (start, end), name = match[kind][0].byte_range, _text(match, "name")
        while around and (around[-1][1] <= start or around[-1][:2] == (start, end)):
            around.pop()
        if kind in ("function", "definition"):
            qualifier, _, name = name.rpartition("::")  # C++ defines `Ledger::post` outside its class
            owner = _type_name(_text(match, "owner") or qualifier) or (around[-1][2] if around else "")
            count = bisect_left(branches, end) - bisect_left(branches, start) if kind == "function" else 0
            yield Definition(name, match["name"][0].start_point[0] + 1, owner, count)
        around.append((start, end, _type_name(name) if kind == "scope" else name))


def _type_name(written: str) -> str:
    """`Stack` from `*Stack[T]` or `lists::Stack<T>`."""
    return found[0] if (found := _TYPE_NAME.search(written)) else written


def _imports(found: dict[str, list[Match]]) -> Iterator[Import]:
    inline = [(*match["inline"][0].byte_range, _text(match, "name")) for match in found.get("inline", ())]

    def within(node: Node) -> str:
        return "::".join(name for start, end, name in inline if start < node.start_byte < end)

    for match in found.get("module", ()):
        member = "*" if "wildcard" in match else _text(match, "member")
        module = "./" * ("beside" in match) + _text(match, "module").strip("\"'`")
        yield Import(module, member, _text(match, "alias"), within(match["module"][0]))
    covered = 0
    for tree in sorted((match["tree"][0] for match in found.get("tree", ())), key=_outermost_first):
        if tree.start_byte >= covered:
            covered = tree.end_byte
            declared = tree.parent is not None and tree.parent.type == "use_declaration"
            for names, alias in _leaves((tree.text or b"").decode(errors="replace").partition("<")[0]):
                module, member = "::".join(names[:-1]) or names[0], names[-1] if len(names) > 1 else ""
                yield Import(module, member, alias if declared else "_", within(tree))  # `_` binds no name


def _outermost_first(node: Node) -> tuple[int, int]:
    return node.start_byte, -node.end_byte


def _leaves(tree: str) -> Iterator[tuple[list[str], str]]:
    """Each full path in `a::{self, b as c}`, with its alias."""
    prefixes: list[list[str]] = [[]]
    names: list[str] = []
    alias = ""
    for token in [*_TREE_TOKEN.findall(tree), ","]:
        if token == "{":
            prefixes.append(prefixes[-1] + names)
            names = []
        elif token in ",}":
            if names:
                yield prefixes[-1] + names[: -1 if names[-1] == "self" and prefixes[-1] else None], alias
            names, alias = [], ""
            if token == "}" and len(prefixes) > 1:
                prefixes.pop()
        elif not token.startswith("//"):
            *keyword, name = token.split()
            names, alias = (names, name) if keyword else ([*names, name], "")


def _references(found: dict[str, list[Match]]) -> set[str]:
    taken = {
        match["reference" if capture == "qualifier" else capture][0].start_byte
        for capture in ("qualifier", "ignore", "name")
        for match in found.get(capture, ())
        if "scope" not in match
    }
    # A variable hides no type, as in Go's `func open(config config)`.
    hidden = {(match["local"][0].type, _text(match, "local")) for match in found.get("local", ())}
    used = {
        (match["reference"][0].type, _text(match, "reference"))
        for match in found.get("reference", ())
        if match["reference"][0].start_byte not in taken
    }
    names = {name for _, name in used - hidden}
    return names | {f"{_text(match, 'qualifier')}.{_text(match, 'reference')}" for match in found.get("qualifier", ())}
