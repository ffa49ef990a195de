"""What the languages share. A resolver remembers its answers, so a new one is made whenever the graph changes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from routerd.code.graph import Graph
from routerd.code.outline import File, Import
from routerd.code.words import USES, hashed, keys_of

MAX_HOPS = 12  # re-exports followed for one name

Links = tuple[set[str], set[str]]  # the files that one imports, and those that it reaches through them


class Resolver(ABC):
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @abstractmethod
    def links(self, file: File) -> Links: ...

    def first(self, candidates: Iterable[str]) -> str:
        """The first of these paths that is a file, or ""."""
        return next((path for path in candidates if path in self.graph.files), "")


class ModuleResolver(Resolver):
    """For languages in which a file is a module, which may pass on names that others define."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._exports: dict[str, dict[str, tuple[str, str]]] = {}
        self._gathered: dict[str, dict[int, str]] = {}

    @abstractmethod
    def resolve(self, path: str, imported: Import) -> tuple[str, str]:
        """The file that an import in `path` names, or "", and the name taken from it, or "" for the whole."""

    def links(self, file: File) -> Links:
        imports, reaches = set(), set()
        for imported in file.outline.imports:
            target, name = self.resolve(file.path, imported)
            if not target:
                continue
            imports.add(target)
            if name not in ("", "*"):
                reaches.add(self._origin(target, name))
            elif self.gathers(target):  # as in `models.Field`, where only the file's words say what it takes
                origins = self._origins(target)
                reaches.update(origins[key] for key in origins.keys() & keys_of(file))
        return imports, reaches - {""}

    @abstractmethod
    def gathers(self, path: str) -> bool:
        """Whether this is the kind of file that exists to pass on names."""

    def _origins(self, path: str) -> dict[int, str]:
        """Where each name that the file offers is defined, by the name's key in the word index."""
        if path not in self._gathered:
            self._gathered[path] = {hashed(USES + name): self._origin(path, name) for name in self._exported(path)}
        return self._gathered[path]

    def _origin(self, path: str, name: str) -> str:
        for _ in range(MAX_HOPS):
            source, name = self._exported(path).get(name, (path, ""))
            if source == path or not name:
                return source
            path = source
        return ""

    def _exported(self, path: str) -> dict[str, tuple[str, str]]:
        """Each name that the file offers, with the file and the name that it comes from."""
        if path not in self._exports:
            names = self._exports[path] = self._own(path)
            seen, pending = {path}, [path]
            while pending:
                current = pending.pop()
                for imported in self.graph.files[current].outline.imports:
                    if imported.member == "*" and not imported.within:
                        target, name = self.resolve(current, imported)
                        if target and name == "*" and target not in seen:
                            seen.add(target)
                            pending.append(target)
                            for offered, source in self._own(target).items():
                                names.setdefault(offered, source)
        return self._exports[path]

    def _own(self, path: str) -> dict[str, tuple[str, str]]:
        outline = self.graph.files[path].outline
        names = {}
        for imported in outline.imports:
            name = imported.alias or imported.member
            if name not in ("", "*", "_") and not imported.within and (source := self.resolve(path, imported))[0]:
                names[name] = source
        return names | dict.fromkeys(outline.top_names(), (path, ""))
