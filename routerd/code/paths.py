"""What a file's path says about it. Paths run from the repository's root, with forward slashes."""

import posixpath
import re
from collections.abc import Iterable, Iterator

_TEST = re.compile(
    r"(?:^|/)(?:tests|specs?|__tests__|__mocks__|testdata|e2e|\w+[_.]tests|[\w.]*Tests|src/\w+Test)/"
    r"|(?:^|(?:^|/)src/|(?:^|/)(?:packages|apps|crates|libs)/[^/]+/)test/"  # elsewhere `test` may be shipped code
    r"|(?:^|/)(?:test_[^/]*|tests?|conftest)\.\w+$"
    r"|(?:[_.-](?:tests?|unittest|spec)|[a-z0-9](?:Tests?|Spec))\.\w+$"
)
ENTRY_STEMS = frozenset({"__init__", "index", "mod", "lib", "main"})  # files that go by their folder's name
# Others' code and tools' output, left out even where it is committed or nobody has ignored it.
FOREIGN = frozenset({".git", "node_modules", "bower_components", "site-packages", "__pycache__", ".venv", ".tox"})
_PROSE = frozenset({"md", "mdx", "mdc", "rst", "txt", "adoc", "po", "mo", "css", "scss", "svg", "png", "jpg", "gif"})


def is_test(path: str) -> bool:
    lowered = path.lower()
    return any(word in lowered for word in ("test", "spec", "mock", "e2e")) and _TEST.search(path) is not None


def is_prose(path: str) -> bool:
    """Documents, translations, styles and pictures: files that cannot break a program's logic."""
    return extension(path) in _PROSE


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def stem_of(path: str) -> str:
    return name_of(path).partition(".")[0]


def extension(path: str) -> str:
    _, dot, ending = name_of(path).rpartition(".")
    return ending.lower() if dot else ""


def ancestors(folder: str) -> Iterator[str]:
    """This folder and each one above it, ending with the root, which is ""."""
    while folder:
        yield folder
        folder = folder_of(folder)
    yield ""


def join(folder: str, *relative: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, *relative))
    return "" if joined == "." else joined


def nearest(paths: Iterable[str], to: str) -> list[str]:
    """Those of these paths that share the most folders with another."""
    candidates = list(paths)
    if len(candidates) > 1:
        for folder in ancestors(folder_of(to)):
            if inside := [path for path in candidates if path.startswith(f"{folder}/")]:
                return inside
    return candidates
