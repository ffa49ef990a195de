"""The child process that reads files. It answers each path in a batch with a File, or None if that is unchanged."""

import gc
import os
import signal
import sys
import zlib
from pathlib import Path

import msgspec

from routerd.code.frames import frames, reply
from routerd.code.languages import Language, language_of
from routerd.code.outline import File, Outline
from routerd.code.parsing.extract import compiled, extract, skim
from routerd.code.parsing.manifests import is_manifest, read_manifest
from routerd.code.paths import is_test
from routerd.code.words import describe

MAX_FILE_BYTES = 1_000_000
MAX_MEAN_LINE = 500  # characters; beyond this a file is minified
NICENESS = 5  # parsers take every core, and decisions come first
MAX_BATCH_SECONDS = 30  # the daemon ends a stuck parser sooner, unless it has itself been killed


def read_file(root: Path, path: str, known_digest: bytes = b"") -> File | None:
    language = language_of(path)
    source = _source(root / path) if language or is_manifest(path) else b""
    digest = (len(source) << 32 | zlib.crc32(source)).to_bytes(8)
    if digest == known_digest:
        return None
    if not language:
        return describe(path, digest, Outline(manifest=read_manifest(path, source) if source else None))
    if len(source) > MAX_MEAN_LINE * (source.count(b"\n") + 20):
        source = b""
    read = skim if language.skim and is_test(path) else extract
    return describe(path, digest, read(language, source), source)


def _source(file: Path) -> bytes:
    try:
        # The file may have become a link or a pipe since it was listed.
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as stream:
            source = stream.read(min(os.fstat(stream.fileno()).st_size, MAX_FILE_BYTES + 1))
    except OSError:
        return b""
    return b"" if len(source) > MAX_FILE_BYTES else source.removeprefix(b"\xef\xbb\xbf")


def main() -> None:
    os.nice(NICENESS)
    gc.disable()  # parsing makes no cycles, only many objects for the collector to visit
    for request in frames(sys.stdin.buffer):
        match msgspec.msgpack.decode(request):
            case {"prepare": fields}:
                compiled(Language(**fields))
            case {"root": root, "batch": batch}:
                folder = Path(os.fsdecode(root))
                signal.setitimer(signal.ITIMER_REAL, MAX_BATCH_SECONDS)
                files = [read_file(folder, path, digest) for path, digest in batch]
                signal.setitimer(signal.ITIMER_REAL, 0)
                reply(files)


if __name__ == "__main__":
    main()
