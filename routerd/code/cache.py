"""A graph saved to disk. It can be deleted at any time, and is passed over if damaged or made by other code."""

import asyncio
import contextlib
import hashlib
import io
import logging
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from routerd import files
from routerd.code.frames import frame, frames
from routerd.code.graph import Graph
from routerd.code.outline import File
from routerd.code.pace import Pace

MAX_GRAPHS = 32
FILES_IN_A_PART, BUCKETS_IN_A_PART = 100, 2000
CHECKSUM = 4

Part = tuple[list[File], dict[int, bytearray]]
T = TypeVar("T")
log = logging.getLogger(__name__)


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "graphs"

    async def load(self, root: Path) -> Graph | None:
        if not (saved := await asyncio.to_thread(self._read, root)):
            return None
        graph, pace, decoder = Graph(), Pace(), msgspec.msgpack.Decoder(Part)
        for part in frames(saved):
            some_files, buckets = decoder.decode(part)
            graph.words.buckets.update(buckets)
            for file in some_files:
                graph.restore(file)
            await pace.breathe()
        return graph

    async def save(self, root: Path, graph: Graph) -> None:
        """The graph must not change until this returns."""
        content, pace = bytearray(CHECKSUM), Pace()
        for some_files in _batches(graph.files.values(), FILES_IN_A_PART):
            content += frame((some_files, {}))
            await pace.breathe()
        for buckets in _batches(graph.words.buckets.items(), BUCKETS_IN_A_PART):
            content += frame(([], dict(buckets)))
            await pace.breathe()
        try:
            await asyncio.to_thread(self._write, root, content)
        except OSError as error:
            log.warning("the graph of %s was not saved: %s", root, error)

    def _file(self, root: Path) -> Path:
        return self._folder / f"{hashlib.sha256(bytes(root)).hexdigest()[:24]}.graph"

    def _read(self, root: Path) -> io.BytesIO | None:
        try:
            content = self._file(root).read_bytes()
            self._file(root).touch()
        except OSError:
            return None
        stream = io.BytesIO(content)
        return stream if stream.read(CHECKSUM) == _checksum(content) else None

    def _write(self, root: Path, content: bytearray) -> None:
        content[:CHECKSUM] = _checksum(content)
        files.write(self._file(root), cast(bytes, content))  # a copy would double the memory
        with contextlib.suppress(FileNotFoundError):
            for stale in sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-MAX_GRAPHS]:
                stale.unlink()


def _checksum(content: bytes | bytearray) -> bytes:
    return zlib.crc32(memoryview(content)[CHECKSUM:], _format()).to_bytes(CHECKSUM)


@cache
def _format() -> int:
    """Stands for the code and queries that make a graph, so that nobody has to remember to raise a version."""
    package = Path(__file__).parent
    return zlib.crc32(
        b"".join(file.read_bytes() for end in ("py", "scm") for file in sorted(package.rglob(f"*.{end}")))
    )


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
