"""An inverted index from words to files, packed into byte arrays that the garbage collector need not visit.

The first character of a key says what kind it is. Only a key's 32-bit hash is kept, which takes a quarter of the
memory; the price is that about one look-up in 30,000 finds a file that does not hold the key.
"""

import re
import struct
import sys
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice

import msgspec

from routerd.code import paths
from routerd.code.outline import File, Outline

WORD = "~"  # a stemmed word of a source file's text
PATH_WORD = "/"  # a stemmed word of its path
NAME_WORD = "+"  # a stemmed word of a name that it defines
USES = "@"  # an identifier, exactly as written
DEFINES = "="  # a name that it defines, or `Owner.name`
QUOTES = '"'  # a name that a test holds in quotes, as when it runs a command

BUCKETS = 1 << 15
MAX_WORD = 80
MAX_WORDS = 10_000  # distinct ones in a file, which bounds the time that adding it holds the loop
SATURATION, LENGTH_EFFECT, USUAL_LENGTH = 2.0, 0.6, 1500  # BM25's k1, b and average length
FULL = 255  # the greatest weight

_PAIR = struct.Struct("II")
_SEPARATORS = bytes(byte if byte > 127 or byte == 95 or chr(byte).isalnum() else 32 for byte in range(256))
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\dA-Za-z_]+")
_SUFFIX = re.compile(r"(?<=...)(?:ations?|at(?:e[sd]?|ing|ors?)|i(?:es|ed)|ings?|ions?|e[sdr]?|ers|(?<!s)s|y)$")
_QUOTED = re.compile(rb"""["'](?:\w++\.)*+(\w{3,60}+)["']""")


def identifiers(text: bytes) -> list[str]:
    return text.translate(_SEPARATORS).decode(errors="ignore").split()


@lru_cache(maxsize=20_000)
def stems(identifier: str) -> tuple[str, ...]:
    """`pars`, `url` and `parseurl` from `parseURLs`, so that a name matches the words that describe it."""
    parts = [part.lower() for part in _PART.findall(identifier)]
    whole = ["".join(parts)] if len(parts) > 1 else []
    return tuple(_SUFFIX.sub("", part) for part in parts + whole if len(part) > 1)


def describe(path: str, digest: bytes, outline: Outline, source: bytes = b"") -> File:
    """A file as the graph holds it, with its keys and their weights."""
    is_test = paths.is_test(path)
    counts = Counter(identifiers(source))
    used = [
        (name, count) for name, count in islice(counts.items(), MAX_WORDS) if len(name) <= MAX_WORD and name[0] > "9"
    ]
    keys = {USES + name: FULL for name, _ in used}
    keys |= {DEFINES + each.name: FULL // 2 for each in outline.definitions}
    keys |= {DEFINES + name: FULL for name in outline.top_names()}
    if is_test:
        keys |= {QUOTES + name.decode(): FULL for name in islice(dict.fromkeys(_QUOTED.findall(source)), MAX_WORDS)}
    elif source:
        keys |= {f"{DEFINES}{each.owner}.{each.name}": FULL for each in outline.definitions if each.owner}
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * counts.total() / USUAL_LENGTH)
        keys |= _weighed(WORD, used, damping)
        keys |= _weighed(NAME_WORD, Counter(each.name for each in outline.definitions).items(), damping)
    folder, _, name = path.rpartition("/")
    for text, weight in ((folder, FULL // 2), (name.rpartition(".")[0] or name, FULL)):
        keys |= {PATH_WORD + stem: weight for word in identifiers(text.encode()) for stem in stems(word)}
    return File(
        path=path,
        digest=digest,
        is_test=is_test,
        packed=msgspec.msgpack.encode(outline),
        lines=outline.lines,
        definitions=len(outline.definitions),
        package=outline.package,
        manifest=outline.manifest,
        keys=array("I", map(zlib.crc32, map(str.encode, keys))).tobytes(),
        weights=bytes(keys.values()),
    )


def _weighed(kind: str, counts: Iterable[tuple[str, int]], damping: float) -> dict[str, int]:
    totals: dict[str, int] = {}
    for name, count in counts:
        for stem in stems(name):
            totals[stem] = totals.get(stem, 0) + count
    return {kind + stem: int(FULL * count / (count + damping)) for stem, count in totals.items()}


def hashed(key: str) -> int:
    return zlib.crc32(key.encode(errors="ignore"))


def keys_of(file: File) -> Sequence[int]:
    return memoryview(file.keys).cast("I")


class WordIndex:
    """Buckets of (hashed key, entry) pairs. An entry is a file's number times 256, plus the key's weight in it."""

    def __init__(self) -> None:
        self.buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def add(self, file: File) -> None:
        buckets, number, pack = self.buckets, file.number << 8, _PAIR.pack
        for key, weight in zip(keys_of(file), file.weights, strict=True):
            buckets[key % BUCKETS] += pack(key, number | weight)

    def remove(self, file: File) -> None:
        for key, weight in zip(keys_of(file), file.weights, strict=True):
            bucket, pair = self.buckets[key % BUCKETS], _PAIR.pack(key, file.number << 8 | weight)
            at = bucket.index(pair)
            while at % _PAIR.size:  # the bytes of two neighbours can look like a pair
                at = bucket.index(pair, at + 1)
            del bucket[at : at + _PAIR.size]

    def count(self, key: str) -> int:
        wanted = hashed(key)
        return self.buckets.get(wanted % BUCKETS, b"").count(wanted.to_bytes(4, sys.byteorder))

    def entries(self, key: str) -> list[int]:
        wanted = hashed(key)
        return [entry for each, entry in _PAIR.iter_unpack(self.buckets.get(wanted % BUCKETS, b"")) if each == wanted]
