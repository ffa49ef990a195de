"""JavaScript and TypeScript: relative paths, tsconfig's `paths` and `baseUrl`, and a workspace's packages."""

import re
from collections.abc import Iterator
from functools import cached_property

from routerd.code.graph import Graph
from routerd.code.imports.resolver import ModuleResolver
from routerd.code.outline import Import, Manifest
from routerd.code.paths import ancestors, folder_of, join, name_of, nearest, stem_of

ENDINGS = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json", ".vue", ".svelte")
MAX_CONFIGS = 10  # in one chain of `extends`

_COMPILED = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_OUTPUT = re.compile(r"^(?:\./)?(?:dist|build|lib|out)/(?:(?:esm|cjs|es|types)/)?")
_PACKAGE = re.compile(r"((?:@[^/]*/)?[^/]*)(.*)", re.DOTALL)


class JavaScriptResolver(ModuleResolver):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._files: dict[tuple[str, str], str] = {}
        self._configs: dict[str, list[tuple[str, Manifest]]] = {}

    def gathers(self, path: str) -> bool:
        return stem_of(path) == "index"

    def resolve(self, path: str, imported: Import) -> tuple[str, str]:
        key = folder_of(path), imported.module.partition("?")[0]
        if key not in self._files:
            self._files[key] = next(filter(None, map(self._file, self._places(*key))), "")
        return self._files[key], imported.member

    def _file(self, place: str) -> str:
        bare = _COMPILED.sub("", place)  # TypeScript imports `./a.ts` as `./a.js`
        stems = (bare, join(place, "index"))
        return self.first((place,)) or self.first(stem + ending for stem in stems for ending in ENDINGS)

    def _places(self, folder: str, module: str) -> Iterator[str]:
        if module.startswith("."):
            yield join(folder, module)
            return
        configs = self._configs_of(folder)
        base = next((join(home, config.base) for home, config in configs if config.base), None)
        for home, config in configs:
            if config.aliases:
                yield from (join(home if base is None else base, target) for target in _expand(config, module))
                break
        if base is not None:
            yield join(base, module)
        yield from self._in_package(folder, module)

    def _in_package(self, folder: str, module: str) -> Iterator[str]:
        if module.startswith("#"):
            manifests, subpath = [self.first(join(above, "package.json") for above in ancestors(folder))], module
        else:
            name, rest = _PACKAGE.findall(module)[0]
            manifests, subpath = nearest(self._packages.get(name, ()), f"{folder}/"), f".{rest}"
        for path in manifests:
            if manifest := self.graph.manifests.get(path):
                for target in (*_expand(manifest, subpath), subpath, f"src/{subpath}"):
                    # What a package exports is often built from `src`, and not in the repository.
                    yield from (join(folder_of(path), place) for place in (_OUTPUT.sub("src/", target), target))

    def _configs_of(self, folder: str) -> list[tuple[str, Manifest]]:
        """The nearest tsconfig and those that it extends, strongest first, each with its folder."""
        if folder not in self._configs:
            names = ("tsconfig.json", "jsconfig.json")
            pending = [self.first(join(above, name) for above in ancestors(folder) for name in names)]
            chain = self._configs[folder] = []
            while pending and len(chain) < MAX_CONFIGS:
                path = pending.pop()
                if config := self.graph.manifests.get(path):
                    chain.append((folder_of(path), config))
                    pending += (self._extended(folder_of(path), name) for name in config.extends[:MAX_CONFIGS])
        return self._configs[folder]

    def _extended(self, folder: str, name: str) -> str:
        places = [join(folder, name)] if name.startswith(".") else self._in_package(folder, name)
        return self.first(place + ending for place in places for ending in ("", ".json", "/tsconfig.json"))

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        packages: dict[str, list[str]] = {}
        for path, manifest in sorted(self.graph.manifests.items()):
            if name_of(path) == "package.json" and manifest.name:
                packages.setdefault(manifest.name, []).append(path)
        return packages


def _expand(manifest: Manifest, name: str) -> list[str]:
    """The targets of the exact alias, else of the wildcard with the longest prefix."""
    if name in manifest.aliases:
        return manifest.aliases[name]
    patterns = (alias.partition("*") for alias in manifest.aliases)
    fitting = [(start, end) for start, star, end in patterns if star and name.startswith(start) and name.endswith(end)]
    if not fitting:
        return []
    start, end = max(fitting, key=lambda pattern: len(pattern[0]))
    middle = name.removeprefix(start).removesuffix(end)
    return [target.replace("*", middle, 1) for target in manifest.aliases[f"{start}*{end}"]]
