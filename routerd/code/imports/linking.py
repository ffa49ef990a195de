"""Work out the graph's edges, again only for the files that a change can have affected."""

from collections.abc import Callable

from routerd.code.graph import Graph
from routerd.code.imports.go import GoResolver
from routerd.code.imports.includes import IncludeResolver
from routerd.code.imports.javascript import JavaScriptResolver
from routerd.code.imports.namespaces import NamespaceResolver
from routerd.code.imports.python import PythonResolver
from routerd.code.imports.resolver import Resolver
from routerd.code.imports.rust import RustResolver
from routerd.code.languages import language_of
from routerd.code.outline import Import, Outline
from routerd.code.pace import Pace
from routerd.code.paths import ENTRY_STEMS, stem_of
from routerd.code.words import USES, identifiers

RESOLVERS: dict[str, Callable[[Graph], Resolver]] = {
    "python": PythonResolver,
    "javascript": JavaScriptResolver,
    "go": GoResolver,
    "rust": RustResolver,
    "namespaces": NamespaceResolver,
    "includes": IncludeResolver,
}
MAX_TRACED = 200  # with more changed files than this, linking everything is as quick


async def relink(graph: Graph, before: dict[str, Outline | None]) -> None:
    """Bring the edges up to date, given the old outline of each changed path, or None if it is new."""
    resolvers = {name: make(graph) for name, make in RESOLVERS.items()}
    pace = Pace()
    for path in dict.fromkeys([*before, *await _affected(graph, before, pace)]):
        if (file := graph.files.get(path)) and (language := language_of(path)):
            graph.link(file, *resolvers[language.imports].links(file))
            await pace.breathe()


async def _affected(graph: Graph, before: dict[str, Outline | None], pace: Pace) -> list[str]:
    if len(before) > MAX_TRACED:
        return list(graph.files)
    affected: set[str] = set()
    names: set[str] = set()
    for path, old in before.items():
        new = file.outline if (file := graph.files.get(path)) else None
        came_or_went = old is None or new is None
        old, new = old or Outline(), new or Outline()
        imports = set(old.imports) ^ set(new.imports)
        spelt = identifiers(stem_of(path).encode())
        nameless = stem_of(path) in ENTRY_STEMS or not spelt or not spelt[0].isidentifier()
        if old.manifest != new.manifest or (came_or_went and nameless) or any(map(_reshapes, imports)):
            return list(graph.files)
        if came_or_went or old.package != new.package:
            names |= {*spelt[:1], *old.top_names(), *new.top_names()}
            affected |= {user.path for user in graph.users(path)}
        names |= {name for name, _ in _defined(old) ^ _defined(new)}
        names |= {name for imported in imports for name in (imported.member, imported.alias)}
    for name in names:
        affected |= {file.path for file in graph.holding(USES + name)}
        await pace.breathe()
    return list(affected)


def _defined(outline: Outline) -> set[tuple[str, str]]:
    return {(definition.name, definition.owner) for definition in outline.definitions}


def _reshapes(imported: Import) -> bool:
    """Whether an import can change what others resolve to, without sharing a name with them."""
    return (imported.member == "*" and not imported.within) or imported.module == "mod"
