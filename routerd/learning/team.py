"""Sharing outcomes through a repository.

Each export adds one file, named after its content and never changed, so git has nothing to merge. A line says nothing
of who wrote it, what was asked, or at what hour. The files come from strangers, so every part of them has a limit.
"""

import hashlib
import time
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from routerd import files
from routerd.errors import UserError
from routerd.learning.learner import MAX_TEAM_TURNS, MAX_TURNS, WINDOW_DAYS, learns_from, lesson_of
from routerd.learning.observations import DAY, observe
from routerd.learning.shifts import Lesson, telling
from routerd.ledger.evidence.outcome import WEIGHT
from routerd.ledger.ledger import Ledger
from routerd.ledger.records import Outcome
from routerd.routing.assessment import KINDS

FOLDER = Path(".routerd/team")
MAX_FILES = 10_000
MAX_BYTES = 32 << 20  # of all the files together
MAX_LINE_BYTES = 2000
MAX_AREA = 200
EPOCH = date(1970, 1, 1)


class Line(Struct, frozen=True, order=True, gc=False):
    id: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]  # a hash, which leads back to no session
    version: Annotated[int, Meta(ge=1, le=10**6)]  # rises when a turn's outcome changes; the highest counts
    day: date
    area: str
    kind: str
    too_weak: Annotated[float, Meta(ge=0, le=1)]
    outcome: Outcome
    evidence: str

    def __post_init__(self) -> None:
        if self.kind not in KINDS or self.evidence not in ("", *WEIGHT) or not _is_area(self.area):
            raise ValueError("not a known kind, a known sort of evidence and a folder of the repository")


class Exported(Struct, frozen=True):
    file: str | None  # None where there was nothing new
    turns: int
    outcomes: int


class Imported(Struct, frozen=True):
    files: int
    turns: int  # other people's turns that are now held
    outcomes: int
    changed: int  # added, updated or dropped by this import
    own: int
    expired: int
    unreadable: int  # lines


def export(ledger: Ledger, repository: str, root: Path) -> Exported:
    """Write what the work tree at `root` does not hold yet."""
    folder = _folder(root)
    shared, _ = _read(_files(folder))
    with ledger.reading() as connection:
        since = learns_from(connection, repository, time.time())
        turns = observe(connection, ledger.catalog, repository, since, MAX_TURNS)
    lines = []
    for line in map(_line, telling([lesson_of(turn) for turn in turns if turn.kind in KINDS])):
        if not (known := shared.get(line.id)):
            lines.append(line)
        elif (known.outcome, known.evidence) != (line.outcome, line.evidence):
            lines.append(replace(line, version=known.version + 1))
    if not lines:
        return Exported(None, 0, 0)
    content = msgspec.json.Encoder().encode_lines(sorted(lines))
    file = folder / f"{max(line.day for line in lines)}-{_hash(content)}.jsonl"
    files.write(file, content)
    return Exported(str(file), len(lines), _outcomes(lines))


def import_(ledger: Ledger, repository: str, root: Path) -> Imported:
    """Make the ledger's copy match the folder, so that deleting a file and importing again takes it back."""
    if not (folder := _folder(root)).is_dir():
        raise UserError(f"{folder} does not exist. Have a colleague run `routerctl team export` and commit it.")
    found = _files(folder)
    shared, unreadable = _read(found)
    now = time.time()
    oldest = now - WINDOW_DAYS * DAY
    with ledger.reading() as connection:
        mine = connection.exec_driver_sql("SELECT id FROM turns WHERE at >= ?", (oldest - DAY,)).scalars()
        own = shared.keys() & {_hash(id.encode()) for id in mine}
    others = sorted((line for line in shared.values() if line.id not in own), key=lambda line: (line.day, line.id))
    kept = [line for line in others if oldest <= _start(line.day) <= now + DAY][-MAX_TEAM_TURNS:]
    rows = {(repository, x.id, _start(x.day), x.too_weak, x.area, x.kind, x.outcome, x.evidence) for x in kept}
    with ledger.writing() as connection:
        held = set(
            map(tuple, connection.exec_driver_sql("SELECT * FROM team_turns WHERE repository = ?", (repository,)))
        )
        connection.exec_driver_sql("DELETE FROM team_turns WHERE repository = ?", (repository,))
        if rows:
            connection.exec_driver_sql("INSERT INTO team_turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)", list(rows))
    changed = len({row[1] for row in rows ^ held})
    return Imported(len(found), len(kept), _outcomes(kept), changed, len(own), len(others) - len(kept), unreadable)


def _folder(root: Path) -> Path:
    folder = root / FOLDER
    if folder.is_symlink() or folder.parent.is_symlink():
        raise UserError(f"{folder} is behind a symbolic link, which could lead anywhere. Make it a plain folder.")
    return folder


def _files(folder: Path) -> list[Path]:
    found = sorted(file for file in folder.glob("*.jsonl") if file.is_file() and not file.is_symlink())
    if len(found) > MAX_FILES or sum(file.stat().st_size for file in found) > MAX_BYTES:
        raise UserError(
            f"{folder} holds more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MB. "
            "Delete the oldest: each name starts with the day of its last turn."
        )
    return found


def _read(found: Iterable[Path]) -> tuple[dict[str, Line], int]:
    """The latest version of each turn, and the number of lines that could not be read."""
    decoder = msgspec.json.Decoder(Line)
    lines: dict[str, Line] = {}
    unreadable = 0
    for file in found:
        for text in filter(str.strip, file.read_text("utf-8-sig", errors="replace").split("\n")):
            try:
                line = decoder.decode(text[:MAX_LINE_BYTES])
            except (msgspec.DecodeError, RecursionError):
                unreadable += 1
            else:
                lines[line.id] = max(line, lines.get(line.id, line))
    return lines, unreadable


def _line(lesson: Lesson) -> Line:
    day = datetime.fromtimestamp(lesson.at, UTC).date()
    too_weak = max(round(lesson.too_weak, 2), 0.01) if lesson.too_weak else 0.0  # 0 is kept for the top routes
    area = lesson.area if _is_area(lesson.area) else ""
    return Line(_hash(lesson.id.encode()), 1, day, area, lesson.kind, too_weak, lesson.outcome, lesson.evidence)


def _is_area(area: str) -> bool:
    return (
        len(area) <= MAX_AREA and area.isprintable() and not area.startswith(("/", "~")) and "/../" not in f"/{area}/"
    )


def _start(day: date) -> float:
    return (day - EPOCH) / timedelta(seconds=1)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _outcomes(lines: Iterable[Line]) -> int:
    return sum(line.outcome != "unknown" for line in lines)
