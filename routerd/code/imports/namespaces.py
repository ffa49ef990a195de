"""Java, Kotlin, C# and PHP: a name is found in the file's own namespace, or in one that it imports."""

from routerd.code.imports.includes import IncludeResolver
from routerd.code.imports.resolver import Links
from routerd.code.outline import File
from routerd.code.paths import ancestors, nearest


class NamespaceResolver(IncludeResolver):
    def links(self, file: File) -> Links:
        own = _slashed(file.package)
        # C# sees the namespaces around its own; the others see only theirs.
        visible = set(ancestors(own)) if file.path.endswith(".cs") else {own}
        imports: set[str] = set()
        references = set(file.outline.references.split()) - {each.name for each in file.outline.definitions}
        for imported in file.outline.imports:
            if ".php" in imported.module and file.path.endswith(".php"):
                imports.update(self.included(file.path, imported.module))
                continue
            full = _slashed(imported.module)
            if imported.member == "*":
                visible.add(full)
            else:
                full = f"{full}/{_slashed(imported.member)}".rstrip("/")
                references.discard(full.rpartition("/")[2])
            # The path may go on past a class, to a nested one or a static member.
            splits = (prefix.rpartition("/") for prefix in ancestors(full))
            imports.update(
                next(filter(None, (self._find(file, name, {space}) for space, _, name in splits if space)), ())
            )
        for name in references:
            imports.update(self._find(file, name, visible))
        return imports, set()

    def _find(self, user: File, name: str, spaces: set[str]) -> list[str]:
        found = (file.path for file in self.definers(name) if _slashed(file.package) in spaces)
        return nearest((path for path in found if _family(path) == _family(user.path)), user.path)


def _slashed(namespace: str) -> str:
    return namespace.replace("\\", "/").replace(".", "/").strip("/")


def _family(path: str) -> str:
    ending = path.rpartition(".")[2]
    return "java" if ending in ("kt", "kts") else ending
