"""The child process that lists and watches one repository, and reports what changed.

Events only say where to look: a file's stamp decides whether it changed, and a rescan catches whatever was missed.
"""

import os
import sys
import threading
import time
import traceback
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

import msgspec

from routerd.code import git
from routerd.code.changes import Changes, Scope
from routerd.code.frames import frames, reply
from routerd.code.languages import language_of
from routerd.code.listing import Listing
from routerd.code.notes import is_note, read_notes
from routerd.code.paths import ancestors, folder_of, name_of
from routerd.code.root import PROJECT_FILE, head_commit

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

MAX_WATCHES = 10_000
SPARE_WATCHES = 1500  # folders without source are watched only while the total is below this
MAX_NEW_ENTRIES = 300  # beyond this, one rescan is quicker than looking at each
PART = 2000  # stamps in one message
QUIET_MS, MAX_GATHER_MS = 35, 120
# The least seconds between rescans, and the least multiple of a rescan's own time.
WHILE_WATCHING, WITHOUT_WATCHES = (60, 1000), (1, 20)


class Scanner:
    def __init__(self, scope: Scope) -> None:
        self._listing = Listing(scope)
        self._root = self._listing.root
        self._stamps: dict[str, int] = {}
        self._new_folders: set[str] = set()  # git does not list one until it holds a file
        self._ignored: set[str] = set()
        self._watched: set[str] = set()
        self._watch_problem = ""
        self._head = ""
        self._answers = 0
        self._scanned_at = self._scan_seconds = 0.0
        self._lock = threading.RLock()

    def rescan(self, request: int = 0) -> None:
        with self._lock:
            started = time.monotonic()
            self._answers = max(self._answers, request)
            self._ignored.clear()
            found = {path: self._listing.stamp(path) for path in [*self._listing.paths(), PROJECT_FILE]}
            self._scanned_at = time.monotonic()
            self._scan_seconds = self._scanned_at - started
            self._report(dict.fromkeys(self._stamps, 0) | found, notes=True)

    def watch(self) -> None:
        """Follow the repository for ever, setting the watches again whenever its folders change."""
        from watchfiles._rust_notify import RustNotify  # `watchfiles.watch` cannot say when its watches are in place

        while True:
            folders = self._folders()
            # macOS watches a whole tree for the price of one folder, and restarts its stream for each one added.
            whole = sys.platform == "darwin"
            paths = [str(self._root / folder) for folder in ([""] if whole else folders)]
            try:
                with RustNotify(paths, False, False, 0, whole, False) as events:
                    self._watched = folders
                    self.rescan()
                    self._follow(events)
            except FileNotFoundError:  # a folder went away in the meantime
                time.sleep(QUIET_MS / 1000 if self._root.is_dir() else WHILE_WATCHING[0])
                self.rescan()
            except (OSError, RuntimeError) as error:
                self._poll(f"{self._root} cannot be watched ({str(error).partition('. about')[0]})")

    def _follow(self, events: "RustNotify") -> None:
        while True:
            wait = self._until_rescan(WITHOUT_WATCHES if len(self._watched) == MAX_WATCHES else WHILE_WATCHING)
            found = events.watch(MAX_GATHER_MS, QUIET_MS, int(wait * 1000) + 1, None)
            with self._lock:
                if isinstance(found, str) or not wait:
                    self.rescan()
                    reshaped = self._folders() != self._watched
                else:
                    reshaped = self._look_at({os.path.relpath(path, self._root) for _, path in found})
            if reshaped:
                return

    def _poll(self, cause: str) -> None:
        """Rescan often, for a minute, after which watching is tried again."""
        self._watched = set()
        self._watch_problem = f"{cause}, so it is rescanned instead. On Linux, raise fs.inotify.max_user_watches."
        retry_at = time.monotonic() + WHILE_WATCHING[0]
        while time.monotonic() < retry_at:
            self.rescan()
            time.sleep(self._until_rescan(WITHOUT_WATCHES))
        self._watch_problem = ""

    def _until_rescan(self, interval: tuple[int, int]) -> float:
        seconds, multiple = interval
        return max(0, self._scanned_at + max(seconds, multiple * self._scan_seconds) - time.monotonic())

    def _look_at(self, paths: set[str]) -> bool:
        """Report on these paths. True if the folders to watch have changed."""
        paths = {path for path in paths if folder_of(path) in self._watched}
        unknown = [
            path for path in paths - self._ignored if path not in self._stamps and os.path.lexists(self._root / path)
        ]
        new = self._listing.wanted(unknown)
        self._ignored |= set(unknown) - set(new)
        new += islice(self._listing.walk([path for path in new if self._listing.is_folder(path)]), MAX_NEW_ENTRIES)
        folders = {path for path in new if self._listing.is_folder(path)}
        self._new_folders |= folders
        too_many = len(new) >= MAX_NEW_ENTRIES or (new and len(self._stamps) + len(new) > self._listing.limit)
        if too_many or any(path in self._watched or name_of(path) == ".gitignore" for path in paths):
            self.rescan()
            return True
        stamps = {path: self._listing.stamp(path) for path in [*(paths & self._stamps.keys()), *new, PROJECT_FILE]}
        notes = any(map(is_note, paths))
        if notes or any(stamp != self._stamps.get(path, 0) for path, stamp in stamps.items()):
            self._report(stamps, notes)
        return bool(folders)

    def _folders(self) -> set[str]:
        with self._lock:
            self._new_folders = set(self._listing.wanted([*filter(self._listing.is_folder, self._new_folders)]))
            needed = _with_ancestors(map(folder_of, filter(language_of, self._stamps))) | self._new_folders | {""}
            others = _with_ancestors(map(folder_of, self._stamps)) - needed
        ordered = [folder for group in (needed, others) for folder in sorted(group, key=lambda f: (f.count("/"), f))]
        return set(ordered[: min(max(len(needed), SPARE_WATCHES), MAX_WATCHES)])

    def _report(self, stamps: dict[str, int], notes: bool) -> None:
        changed = [(path, stamp) for path, stamp in stamps.items() if stamp != self._stamps.get(path, 0)]
        for path, stamp in changed:
            if stamp:
                self._stamps[path] = stamp
            else:
                del self._stamps[path]
        for start in range(0, len(changed), PART):
            reply(Changes(dict(changed[start : start + PART]), more=True))
        head, self._head = self._head, head_commit(self._root)
        reply(
            Changes(
                answers=self._answers,
                churn=git.churn(self._root) if head != self._head and self._listing.in_git else None,
                notes=read_notes(self._root, self._stamps) if notes else None,
                watches=len(self._watched),
                problems=[*self._listing.problems, *filter(None, [self._watch_problem])],
            )
        )


def _with_ancestors(folders: Iterable[str]) -> set[str]:
    return {above for folder in set(folders) for above in ancestors(folder)}


def main() -> None:
    requests = frames(sys.stdin.buffer)
    scanner = Scanner(msgspec.msgpack.decode(next(requests), type=Scope))
    scanner.rescan()

    def fail(failure: threading.ExceptHookArgs) -> None:
        traceback.print_exception(failure.exc_value)
        os._exit(1)  # the daemon then starts another scanner

    threading.excepthook = fail
    threading.Thread(target=scanner.watch, daemon=True).start()
    for request in requests:
        scanner.rescan(msgspec.msgpack.decode(request, type=int))
    os._exit(0)  # the watching thread is in native code, which a normal exit would abort


if __name__ == "__main__":
    main()
