"""Python: relative imports, and absolute ones from any folder that could be on `sys.path`."""

import sys
from functools import cached_property

from routerd.code.graph import Graph
from routerd.code.imports.resolver import ModuleResolver
from routerd.code.outline import Import
from routerd.code.paths import ancestors, folder_of, join, name_of, nearest


class PythonResolver(ModuleResolver):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._modules: dict[tuple[str, str], str | None] = {}
        self._roots: dict[str, list[str]] = {}

    def gathers(self, path: str) -> bool:
        return path.endswith("__init__.py")

    def resolve(self, path: str, imported: Import) -> tuple[str, str]:
        key = folder_of(path), imported.module
        if key not in self._modules:
            self._modules[key] = self._place(*key)
        if (place := self._modules[key]) is None:
            return "", ""
        if imported.member and (submodule := self._file(f"{place}/{imported.member}".lstrip("/"))):
            return submodule, ""
        return self._file(place), imported.member

    def _place(self, folder: str, module: str) -> str | None:
        """The module's path without an extension. A namespace package has a place, but no file."""
        name = module.lstrip(".")
        relative = name.replace(".", "/")
        if dots := len(module) - len(name):
            return join(folder, *[".."] * (dots - 1), relative)
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names:
            return None
        roots = self._roots_of(folder) + nearest(self._installed.get(top, ()), f"{folder}/")
        places = [root + relative for root in roots]
        found = next(filter(self._file, places), None)
        return found or next((place for place in places if place in self.graph.by_folder), None)

    def _file(self, place: str) -> str:
        return self.first((f"{place}/__init__.py".lstrip("/"), f"{place}.py", f"{place}.pyi"))

    def _roots_of(self, folder: str) -> list[str]:
        """Every folder above that is not itself a package, and its `src`, each ending in a slash."""
        if folder not in self._roots:
            prefixes = [f"{above}/" if above else "" for above in ancestors(folder)]
            outside = [prefix for prefix in prefixes if not prefix or f"{prefix}__init__.py" not in self.graph.files]
            self._roots[folder] = [root for prefix in outside for root in (prefix, f"{prefix}src/")]
        return self._roots[folder]

    @cached_property
    def _installed(self) -> dict[str, list[str]]:
        """Top-level packages anywhere in the repository, by name, as a monorepo's projects import each other."""
        roots: dict[str, list[str]] = {}
        for path in sorted(self.graph.by_stem.under("__init__")):
            package = folder_of(path)
            root = package.removesuffix(name_of(package))
            if f"{root}__init__.py" not in self.graph.files and not self.graph.files[path].is_test:
                roots.setdefault(name_of(package), []).append(root)
        return roots
