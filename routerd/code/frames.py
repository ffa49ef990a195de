"""Length-prefixed MessagePack, as spoken by the daemon's child processes and stored in the cache."""

import sys
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

HEADER = 4


def frame(value: object) -> bytes:
    body = msgspec.msgpack.encode(value)
    return len(body).to_bytes(HEADER) + body


def frames(stream: BinaryIO) -> Iterator[bytes]:
    while header := stream.read(HEADER):
        yield stream.read(int.from_bytes(header))


def reply(value: object) -> None:
    sys.stdout.buffer.write(frame(value))
    sys.stdout.buffer.flush()
