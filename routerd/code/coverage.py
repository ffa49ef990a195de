"""Which tests reach a file."""

from collections.abc import Iterator

from routerd.code.graph import Graph
from routerd.code.languages import language_of
from routerd.code.paths import folder_of, nearest, stem_of
from routerd.code.words import QUOTES

TEST_NAMES = ("{}", "test_{}", "{}_test", "{}_tests", "{}_spec", "{}test", "{}tests", "{}spec", "{}-test")
MAX_QUOTING = 30  # a word that more tests quote is only a common word


def tests_of(graph: Graph, path: str) -> Iterator[str]:
    """Tests that use the file, are named after it or run it by name, and the file itself if it holds tests."""
    file = graph.files[path]
    if file.is_test:
        return
    yield from (user.path for user in graph.users(path) if user.is_test)
    if file.outline.has_tests:
        yield path
    stem = stem_of(path)
    namesakes = [each for each in graph.by_stem.under(stem.lower()) if _is_code(graph, each, test=False)]
    if len(namesakes) <= MAX_QUOTING:
        named = (each for name in TEST_NAMES for each in graph.by_stem.under(name.format(stem.lower())))
        yield from (
            test for test in named if _is_code(graph, test, test=True) and _belongs(graph, test, path, namesakes)
        )
    # Commands and plugins are loaded by name, so nothing imports them.
    unimported = all(user.is_test for user in graph.users(path))
    if unimported and len(namesakes) == 1 and graph.words.count(QUOTES + stem) <= MAX_QUOTING:
        yield from (test.path for test in graph.holding(QUOTES + stem))


def _is_code(graph: Graph, path: str, test: bool) -> bool:
    return graph.files[path].is_test == test and language_of(path) is not None


def _belongs(graph: Graph, test: str, path: str, namesakes: list[str]) -> bool:
    """Whether a test that is named after several files means this one."""
    if folder_of(test) == folder_of(path):
        return True
    ours, theirs = language_of(path), language_of(test)
    if not ours or not theirs or ours.imports != theirs.imports:
        return False
    return nearest(namesakes, test) == [path]
