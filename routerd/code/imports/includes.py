"""C, C++, Ruby, Swift and shell: a file is named by the end of its path, or a name is visible everywhere."""

import re

from routerd.code.graph import Graph
from routerd.code.imports.resolver import Links, Resolver
from routerd.code.languages import language_of
from routerd.code.outline import File
from routerd.code.paths import extension, folder_of, join, nearest, stem_of

IMPLEMENTATIONS = ("c", "cc", "cpp", "cxx")
MAX_DEFINERS = 50  # a name that more files define tells nothing of which is meant

_LITERAL_TAIL = re.compile(r"""(?<![$\w.-])[\w.-][\w./-]*(?=["'>)\s]*$)""")  # `lib/a.sh` in `"$HERE/lib/a.sh"`


class IncludeResolver(Resolver):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._definers: dict[str, list[File]] = {}

    def links(self, file: File) -> Links:
        imports = {path for imported in file.outline.imports for path in self.included(file.path, imported.module)}
        for name in set(file.outline.references.split()) - {each.name for each in file.outline.definitions}:
            visible = (each.path for each in self.definers(name) if _can_use(file, each))
            if len(found := nearest(visible, file.path)) == 1:
                imports.add(found[0])
        headers = (path for path in imports if extension(path).startswith("h"))
        return imports, {source for header in headers for source in self._implementation(header)}

    def included(self, path: str, written: str) -> list[str]:
        """The file that an include means, beside the includer or else the nearest with that ending."""
        if path.endswith(".swift") or not (found := _LITERAL_TAIL.search(written)):  # Swift imports only modules
            return []
        ruby = extension(path) in ("rb", "rake")
        tail = f"{found[0].removesuffix('.rb')}.rb" if ruby else found[0]
        searched = not written.startswith(".") if ruby else written.startswith("<")
        if not searched and (beside := self.first([join(folder_of(path), tail)])):
            return [beside]
        candidates = self.graph.ending_with(tail.lstrip("./"))
        if searched and "/" not in tail:  # <time.h> and "json" are the system's, whatever else has that name
            candidates = [each for each in candidates if f"/{folder_of(each)}".endswith(("/include", "/lib"))]
        return sorted(nearest(candidates, path))[:1]

    def definers(self, name: str) -> list[File]:
        """The files that define a type or a top-level function of this name."""
        if name not in self._definers:
            files = self.graph.defining(name)
            self._definers[name] = (
                []
                if len(files) > MAX_DEFINERS
                else [
                    file
                    for file in files
                    if (name[0].isupper() and file.path.endswith(".rb")) or name in file.outline.top_names()
                ]
            )
        return self._definers[name]

    def _implementation(self, header: str) -> list[str]:
        namesakes = self.graph.by_stem.under(stem_of(header).lower())
        return sorted(nearest((path for path in namesakes if extension(path) in IMPLEMENTATIONS), header))[:1]


def _can_use(user: File, definer: File) -> bool:
    return language_of(user.path) == language_of(definer.path) and (user.is_test or not definer.is_test)
