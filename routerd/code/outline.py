"""What the graph keeps of each file. There are many of these, so they are hidden from the garbage collector."""

from functools import lru_cache

import msgspec
from msgspec import Struct


class Definition(Struct, frozen=True, array_like=True, gc=False):
    name: str
    line: int
    owner: str = ""  # the class or function around it
    branches: int = 0  # of a function; 0 for anything else


class Import(Struct, frozen=True, array_like=True, gc=False):
    module: str  # as written
    member: str = ""  # the name taken from it, or "*"
    alias: str = ""
    within: str = ""  # the inline modules around it, joined by "::"


class Manifest(Struct, frozen=True):
    """What a go.mod, Cargo.toml, package.json or tsconfig.json says about imports. Paths are from its folder."""

    name: str = ""
    aliases: dict[str, list[str]] = {}  # a name, perhaps with one `*`, and the places that it may stand for
    base: str = ""
    extends: list[str] = []


class Outline(Struct, frozen=True, array_like=True, gc=False):
    lines: int = 0
    package: str = ""
    definitions: tuple[Definition, ...] = ()
    imports: tuple[Import, ...] = ()
    references: str = ""  # names that need no import, or follow a package's name: "Total ledger.Post"
    has_tests: bool = False  # inside the file itself
    manifest: Manifest | None = None

    def top_names(self) -> set[str]:
        return {definition.name for definition in self.definitions if not definition.owner}


class File(Struct, array_like=True, gc=False):
    path: str
    digest: bytes = b""
    is_test: bool = False
    packed: bytes = b""  # its outline, in a fifth of the memory that the objects take
    # What is asked of every file, kept apart so that nothing need be unpacked for it.
    lines: int = 0
    definitions: int = 0
    package: str = ""
    manifest: Manifest | None = None
    keys: bytes = b""  # its hashed keys in the word index
    weights: bytes = b""  # one for each key
    stamp: int = 0  # changes whenever the file is written
    number: int = 0  # stands for the file in the word index
    imports: tuple[str, ...] = ()  # the files that it names
    reaches: tuple[str, ...] = ()  # those that it uses through them: by a re-export, a method or a header

    @property
    def outline(self) -> Outline:
        return _unpacked(self.packed)


_decoder = msgspec.msgpack.Decoder(Outline)


@lru_cache(maxsize=64)
def _unpacked(packed: bytes) -> Outline:
    return _decoder.decode(packed)
