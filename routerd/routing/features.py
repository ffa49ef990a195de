"""A text as hashed features, in groups that are weighed apart."""

import re
from collections.abc import Iterable
from itertools import pairwise
from zlib import crc32

from routerd.routing.reading import Reading

BUCKETS = (32768, 32768, 4096)  # words, spellings, paste
SPELLED_WORDS = 80
_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]|[^\W\d_\u3040-\u9fff]{1,24}(?:'[a-z]{1,2}\b)?|\d+|[?!/@`]"
)


def features(reading: Reading) -> list[set[int]]:
    words = _WORD.findall(reading.said)
    groups = (
        [*words, *map(" ".join, pairwise(["^", *words, "$"]))],
        _spellings(words),
        _WORD.findall(reading.pasted),
    )
    return [{crc32(name.encode()) % size for name in group} for group, size in zip(groups, BUCKETS, strict=True)]


def _spellings(words: list[str]) -> Iterable[str]:
    """Runs of letters, which survive typos and inflection."""
    marked = [f"<{word}>" for word in list(dict.fromkeys(words))[:SPELLED_WORDS]]
    return {word[at : at + size] for word in marked for size in (3, 4) for at in range(len(word) - size + 1)}
