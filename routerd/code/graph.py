"""A repository's files, the words in them and the edges between them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from routerd.code.languages import language_of
from routerd.code.outline import File, Manifest
from routerd.code.paths import folder_of, name_of, stem_of
from routerd.code.words import DEFINES, WordIndex


class Table(dict[str, dict[str, None]]):
    """Paths grouped under keys. A dict of strings, unlike a set, is never visited by the garbage collector."""

    def file(self, key: str, path: str) -> None:
        self.setdefault(key, {})[path] = None

    def unfile(self, key: str, path: str) -> None:
        del self[key][path]
        if not self[key]:
            del self[key]

    def under(self, key: str) -> Iterable[str]:
        return self.get(key, ())


class Graph:
    def __init__(self) -> None:
        self.files: dict[str, File] = {}
        self.numbered: dict[int, File] = {}
        self.words = WordIndex()
        self.manifests: dict[str, Manifest] = {}
        self.by_stem = Table()  # in lower case
        self.by_folder = Table()
        self.importers = Table()
        self.reachers = Table()
        self.sources = 0  # parsed files that are not tests
        self.lines = self.definitions = self.imports = 0
        self.languages: Counter[str] = Counter()
        self._free: list[int] = []
        self._last_number = 0

    def add(self, file: File) -> None:
        """Add a freshly parsed file. Until it is linked, it keeps the edges of the one that it replaces."""
        if old := self.files.get(file.path):
            file.imports, file.reaches = old.imports, old.reaches
            self.remove(file.path)
        file.number = self._free.pop() if self._free else self._last_number + 1
        self.words.add(file)
        self.restore(file)

    def restore(self, file: File) -> None:
        """Add a file whose words are already in the index."""
        path = file.path
        self.files[path] = self.numbered[file.number] = file
        self._last_number = max(self._last_number, file.number)
        self.by_stem.file(stem_of(path).lower(), path)
        self.by_folder.file(folder_of(path), path)
        self._count(file, 1)
        if file.manifest:
            self.manifests[path] = file.manifest
        self._file_edges(file)

    def remove(self, path: str) -> None:
        file = self.files.pop(path)
        self._unfile_edges(file)
        self.words.remove(file)
        self._free.append(self.numbered.pop(file.number).number)
        self.by_stem.unfile(stem_of(path).lower(), path)
        self.by_folder.unfile(folder_of(path), path)
        self._count(file, -1)
        self.manifests.pop(path, None)

    def link(self, file: File, imports: set[str], reaches: set[str]) -> None:
        self._unfile_edges(file)
        file.imports = tuple(sorted(imports - {file.path}))
        file.reaches = tuple(sorted(reaches - imports - {file.path}))
        self._file_edges(file)

    def holding(self, key: str) -> list[File]:
        """The files under this key of the word index."""
        return [self.numbered[entry >> 8] for entry in self.words.entries(key)]

    def defining(self, name: str) -> list[File]:
        return self.holding(DEFINES + name)

    def ending_with(self, tail: str) -> list[str]:
        """The files whose path ends with these whole names."""
        name = name_of(tail)
        return [path for path in self.by_stem.under(stem_of(name).lower()) if f"/{path}".endswith(f"/{tail}")]

    def users(self, path: str) -> Iterator[File]:
        """The files that import this one or reach it through another."""
        return map(self.files.__getitem__, chain(self.importers.under(path), self.reachers.under(path)))

    def _count(self, file: File, sign: int) -> None:
        if language := language_of(file.path):
            self.languages[language.name] += sign
            self.sources += sign * (not file.is_test)
            self.lines += sign * file.lines
            self.definitions += sign * file.definitions

    def _file_edges(self, file: File) -> None:
        self.imports += len(file.imports)
        for target in file.imports:
            self.importers.file(target, file.path)
        for target in file.reaches:
            self.reachers.file(target, file.path)

    def _unfile_edges(self, file: File) -> None:
        self.imports -= len(file.imports)
        for target in file.imports:
            self.importers.unfile(target, file.path)
        for target in file.reaches:
            self.reachers.unfile(target, file.path)


def is_source(file: File) -> bool:
    return not file.is_test and language_of(file.path) is not None
