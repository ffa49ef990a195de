"""Rust: `mod` declarations make the module tree, and a path is followed through it to the last file that it names."""

from functools import cached_property

from routerd.code.graph import Graph
from routerd.code.imports.resolver import MAX_HOPS, ModuleResolver
from routerd.code.outline import Import
from routerd.code.paths import ancestors, folder_of, join, name_of, stem_of

FOLDER_OWNERS = ("lib", "main", "mod")  # their submodules lie beside them


class RustResolver(ModuleResolver):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._children: dict[str, dict[str, str]] = {}
        self._parents: dict[str, str] = {}
        self._bindings: dict[str, dict[str, Import]] = {}

    def gathers(self, path: str) -> bool:
        return stem_of(path) in FOLDER_OWNERS

    def resolve(self, path: str, imported: Import) -> tuple[str, str]:
        if imported.module == "mod":
            return self._children_of(path).get(imported.alias or _nested(imported), ""), ""
        return self._follow(path, imported, MAX_HOPS)

    def _follow(self, path: str, imported: Import, hops: int) -> tuple[str, str]:
        names = [*imported.module.split("::"), *filter(None, [imported.member])]
        inline = imported.within.split("::") if imported.within else []
        first = names[0]
        if first == "crate":
            current = self._crate_root(path)
        elif first in ("self", "super") or first in self._children_of(path):
            current, names = path, ["", *names]
        elif (binding := self._bound(path).get(first)) and binding != imported and hops:
            current, member = self._follow(path, binding, hops // 2)
            if member:
                return current, member
        else:
            current = self._crate(path, first)
        for name in names[1:]:
            if not current:
                break
            if name == "super":
                current, inline = (current, inline[:-1]) if inline else (self._parent(current), [])
            elif name != "self":
                if not (module := self._children_of(current).get(name) or self._passed_on(current, name, hops)):
                    return current, name
                current = module
        return current, ""

    def _passed_on(self, path: str, name: str, hops: int) -> str:
        """The module that this file re-exports under a name, if it is one."""
        if not hops or not (binding := self._bound(path).get(name)):
            return ""
        module, member = self._follow(path, binding, hops // 2)
        return "" if member else module

    def _bound(self, path: str) -> dict[str, Import]:
        """What each name that the file has brought in with `use` stands for."""
        if path not in self._bindings:
            imports = (each for each in self.graph.files[path].outline.imports if each.module != "mod")
            self._bindings[path] = {each.alias or each.member: each for each in imports if each.member != each.module}
        return self._bindings[path]

    def _children_of(self, path: str) -> dict[str, str]:
        if path not in self._children:
            folder = folder_of(path)
            # Any file can be a crate's root, as tests/api.rs is, and then its submodules lie beside it too.
            homes = [folder] if self.gathers(path) else [join(folder, stem_of(path)), folder]
            children = self._children[path] = {}
            for each in self.graph.files[path].outline.imports:
                if each.module == "mod" and each.alias:  # #[path = "alias"], of which there may be one for each cfg
                    children[each.alias] = children[_nested(each)] = self.first([join(folder, each.alias)])
                elif each.module == "mod" and not children.get(name := _nested(each)):
                    places = (join(home, name.replace("::", "/")) for home in homes)
                    children[name] = self.first(place + end for place in places for end in (".rs", "/mod.rs"))
        return self._children[path]

    def _parent(self, path: str) -> str:
        if path not in self._parents:
            folder = folder_of(folder_of(path) if stem_of(path) == "mod" else path)
            beside = sorted(each for each in self.graph.by_folder.under(folder) if each.endswith(".rs"))
            candidates = (each for each in (f"{folder}.rs", *beside) if each != path and each in self.graph.files)
            self._parents[path] = next((each for each in candidates if path in self._children_of(each).values()), "")
        return self._parents[path]

    def _crate_root(self, path: str) -> str:
        root = path
        for _ in range(MAX_HOPS):
            root = self._parent(root) or root
        if stem_of(root) in ("lib", "main") or "/src/" not in f"/{root}" or "/bin/" in root:
            return root
        # Its `mod` is hidden, as inside a macro.
        return (
            self.first(join(above, name) for above in ancestors(folder_of(root)) for name in ("lib.rs", "main.rs"))
            or root
        )

    def _crate(self, path: str, name: str) -> str:
        """The library that this name means here: a path dependency, perhaps renamed, or a crate of the workspace."""
        for above in ancestors(folder_of(path)):
            if (manifest := self.graph.manifests.get(join(above, "Cargo.toml"))) and name in manifest.aliases:
                return self._library(join(above, manifest.aliases[name][0], "Cargo.toml"))
        return self._library(self._crates.get(name, ""))

    def _library(self, path: str) -> str:
        manifest = self.graph.manifests.get(path)
        return self.first([join(folder_of(path), manifest.base)]) if manifest else ""

    @cached_property
    def _crates(self) -> dict[str, str]:
        return {each.name: path for path, each in sorted(self.graph.manifests.items()) if name_of(path) == "Cargo.toml"}


def _nested(declaration: Import) -> str:
    return f"{declaration.within}::{declaration.member}".lstrip(":")
