"""Which files of a folder are indexed."""

import os
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from routerd.code import git
from routerd.code.globs import Globs
from routerd.code.paths import FOREIGN, name_of
from routerd.code.root import PROJECT_FILE, find_root
from routerd.code.scanning.changes import Scope

MAX_LOOSE_ENTRIES = 10_000  # files and folders looked at outside git, where nothing says which matter
MAX_DEPTH = 40
LIKELY_FOREIGN = FOREIGN | {"venv", "vendor", "target", "build", "dist", "Pods"}


class Listing:
    def __init__(self, scope: Scope) -> None:
        self.root = Path(os.fsdecode(scope.root))
        self.problems: list[str] = []
        self.limit = scope.max_files
        self._subfolder = scope.subfolder
        self._ignore = Globs(scope.ignore)
        self._prefix = os.path.join(self.root, "")  # noqa: PTH118 - a Path for each file would double a scan's time
        self.in_git = False

    def paths(self) -> list[str]:
        self.problems = []
        self.in_git = find_root(self.root) == self.root
        if self.in_git:
            try:
                return self._tracked()
            except OSError as error:
                self.in_git = False
                self.problems.append(f"git cannot list {self.root} ({error}). Run `git status` there to see why.")
        limit = min(self.limit, MAX_LOOSE_ENTRIES)
        found = list(islice(self.walk([""]), limit + 1))
        if len(found) > limit:
            self.problems.append(
                f"{self.root} is outside git, so only its first {limit:,} entries are indexed. "
                "Start in a project's folder, or run `git init`."
            )
        return found[:limit]

    def stamp(self, path: str) -> int:
        """A number that changes when the file does; 0 unless it is a regular file."""
        try:
            status = os.lstat(self._prefix + path)
        except (OSError, ValueError):
            return 0
        return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns)) if stat.S_ISREG(status.st_mode) else 0

    def is_folder(self, path: str) -> bool:
        folder = self.root / path
        return os.path.isdir(folder) and not os.path.islink(folder)  # noqa: PTH112, PTH114 - these never raise

    def wanted(self, paths: Sequence[str]) -> list[str]:
        """Those of these paths that belong in the index, or are folders that may hold some that do."""
        kept = [path for path in paths if self._allowed(path)]
        if not self.in_git:
            return [path for path in kept if not self._loose_clutter(path)]
        ignored = git.ignored(self.root, kept) if kept else set()
        return [path for path in kept if path not in ignored and not os.path.lexists(self.root / path / ".git")]

    def walk(self, folders: Sequence[str]) -> Iterator[str]:
        """The wanted files and folders below these, shallowest first."""
        queue = deque(folders)
        while queue:
            for path in self.wanted(self._inside(queue.popleft())):
                yield path
                if self.is_folder(path):
                    queue.append(path)

    def bare_folders(self, below: Sequence[str], listed: set[str]) -> Iterator[str]:
        """The wanted folders in which no file is listed, as where a switch of branch has left only `__pycache__`."""
        while below:
            inside = (path for folder in below for path in self._inside(folder, only_folders=True))
            below = self.wanted([path for path in inside if path not in listed])
            yield from below

    def _inside(self, folder: str, only_folders: bool = False) -> list[str]:
        try:
            with os.scandir(self._prefix + folder) as entries:
                some = islice(entries, MAX_LOOSE_ENTRIES + 1)
                names = [each.name for each in some if not only_folders or each.is_dir(follow_symlinks=False)]
        except OSError:
            return []
        return [f"{folder}/{name}" if folder else name for name in sorted(names)]

    def _tracked(self) -> list[str]:
        room = self.limit * (10 if self._ignore else 2)  # for the files that are then left out
        found = [path for path in git.list_files(self.root, room) if self._allowed(path)]
        if len(found) > self.limit:
            nearest = git.list_files(self.root, room, self._subfolder) if self._subfolder else []
            found = list(dict.fromkeys([*filter(self._allowed, nearest), *found]))
            self.problems.append(
                f"Only {self.limit:,} files of {self.root} are indexed. Start in a subfolder, "
                f"add to `ignore` in {PROJECT_FILE}, or raise `code.max_files`."
            )
        return found[: self.limit]

    def _allowed(self, path: str) -> bool:
        names = path.split("/")
        return (
            len(names) <= MAX_DEPTH
            and FOREIGN.isdisjoint(names)
            and path.isprintable()
            and not self._ignore.match(path)
        )

    def _loose_clutter(self, path: str) -> bool:
        name = name_of(path)
        return (
            name in LIKELY_FOREIGN or (name.startswith(".") and name not in (".claude", ".github"))
        ) and self.is_folder(path)
