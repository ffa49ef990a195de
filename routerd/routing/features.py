"""A prompt as hashed features, in groups that are weighed apart."""

from collections.abc import Iterable
from itertools import combinations, pairwise
from zlib import crc32

from routerd.routing.reading import Reading
from routerd.routing.wording import DENIED

BUCKETS = (32768, 16384, 8192, 8192, 4096)  # for each group
SPELLED_WORDS = 80
PAIRED_CONCEPTS = 12
CONCEPT_COPIES = ("", "'", "''")  # a concept weighs three times as much as a pair of them


def features(reading: Reading) -> list[set[int]]:
    said, request = reading.wording, reading.request
    groups = (
        [*said.words, *_neighbours(said.words)],
        _spellings(said.words[:SPELLED_WORDS] + request.words),
        _meanings(said.concepts),
        _meanings(request.concepts),
        reading.pasted,
    )
    return [{crc32(name.encode()) % size for name in group} for group, size in zip(groups, BUCKETS, strict=True)]


def _neighbours(names: list[str]) -> Iterable[str]:
    return map(" ".join, pairwise(["^", *names, "$"]))


def _spellings(words: list[str]) -> Iterable[str]:
    """Runs of letters, which survive typos and inflection."""
    marked = {f"<{word}>" for word in words if not word.startswith(DENIED)}
    return {word[at : at + size] for word in marked for size in (3, 4) for at in range(len(word) - size + 1)}


def _meanings(concepts: list[str]) -> Iterable[str]:
    """Concepts alone, in order and in pairs: "rename" with "concurrency" is not "fix" with it."""
    distinct = list(dict.fromkeys(concepts))
    return [
        *(name + copy for name in distinct for copy in CONCEPT_COPIES),
        *_neighbours(concepts),
        *map("&".join, combinations(sorted(distinct[:PAIRED_CONCEPTS]), 2)),
    ]
