"""What the daemon and a repository's scanner process say to each other."""

from msgspec import Struct

from routerd.code.notes import Note


class Scope(Struct, frozen=True):
    """The scanner's first message. Each later one is a number, which asks for every change made so far."""

    root: bytes
    subfolder: str  # listed first where there are too many files
    ignore: tuple[str, ...]
    max_files: int


class Changes(Struct, frozen=True):
    """What differs from the scanner's last report. None means as before."""

    stamps: dict[str, int] = {}  # 0 for a file that is gone
    more: bool = False  # a long report comes in parts
    answers: int = 0  # the latest request that this report satisfies
    churn: dict[str, int] | None = None
    notes: list[Note] | None = None
    watches: int = 0
    problems: list[str] = []
