"""Go imports a whole package, so an edge goes only to those of its files that define the names in use."""

from functools import cached_property

from routerd.code.graph import Graph
from routerd.code.imports.resolver import Links, Resolver
from routerd.code.outline import File
from routerd.code.paths import ancestors, folder_of, join, name_of
from routerd.code.words import USES, hashed, keys_of


class Package:
    def __init__(self, files: list[File]) -> None:
        self.files = files
        self.name = next((file.package for file in files if file.package != "main"), "main")
        self.names: dict[str, list[str]] = {}  # several files define one name under different build tags
        self.methods: dict[int, list[str]] = {}  # by word-index key
        for file in files:
            for name in file.outline.top_names() - {"init", "main", "_"}:
                self.names.setdefault(name, []).append(file.path)
            for name in {definition.name for definition in file.outline.definitions if definition.owner}:
                self.methods.setdefault(hashed(USES + name), []).append(file.path)


class GoResolver(Resolver):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._packages: dict[tuple[str, str, bool], Package] = {}

    def links(self, file: File) -> Links:
        unqualified = [self._package(folder_of(file.path), file.package, file.path.endswith("_test.go"))]
        qualified: dict[str, Package] = {}
        imports: set[str] = set()
        for imported in file.outline.imports:
            if (folder := self._folder(imported.module)) is not None:
                package = self._package(folder)
                if imported.alias == "_":  # imported for what it does on loading
                    imports |= {each.path for each in package.files}
                elif imported.alias == ".":
                    unqualified.append(package)
                else:
                    qualified[imported.alias or package.name] = package
        for reference in file.outline.references.split():
            qualifier, _, name = reference.rpartition(".")
            for package in [qualified[qualifier]] if qualifier in qualified else [] if qualifier else unqualified:
                imports.update(package.names.get(name, ()))
        # A method's receiver has no known type here, so its name counts only where one file of the package has it.
        used = set(keys_of(file))
        methods = (
            package.methods[key]
            for package in (*unqualified, *qualified.values())
            for key in used & package.methods.keys()
        )
        return imports, {paths[0] for paths in methods if len(paths) == 1}

    def _package(self, folder: str, name: str = "", with_tests: bool = False) -> Package:
        key = folder, name, with_tests
        if key not in self._packages:
            files = (
                self.graph.files[path] for path in sorted(self.graph.by_folder.under(folder)) if path.endswith(".go")
            )
            visible = (file for file in files if with_tests or not file.path.endswith("_test.go"))
            self._packages[key] = Package([file for file in visible if name in ("", file.package)])
        return self._packages[key]

    def _folder(self, module: str) -> str | None:
        for prefix in ancestors(module):
            if prefix in self._modules:
                return join(self._modules[prefix], module[len(prefix) + 1 :])
        return None

    @cached_property
    def _modules(self) -> dict[str, str]:
        manifests = sorted(self.graph.manifests.items(), key=lambda item: -len(item[0]))
        return {manifest.name: folder_of(path) for path, manifest in manifests if name_of(path) == "go.mod"}
