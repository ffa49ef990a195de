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
from routerd.code.frames import frames, reply
from routerd.code.languages import language_of
from routerd.code.notes import is_note, read_notes
from routerd.code.paths import ancestors, folder_of, name_of
from routerd.code.root import PROJECT_FILE, head_commit
from routerd.code.scanning.changes import Changes, Scope
from routerd.code.scanning.listing import Listing

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

MAX_WATCHES = 10_000
SPARE_WATCHES = 1500  # folders without source are watched only while the total is below this
MAX_NEW_ENTRIES = 300  # beyond this, one rescan is quicker than looking at each
RESHAPING = (".", ".git", ".gitignore")  # a change to one of these may change any file's place in the index
PART = 2000  # stamps in one message
QUIET_MS, MAX_GATHER_MS = 25, 120
FALLBACK_POLL_MS = 1000  # watchfiles polls by itself where the kernel has no inotify
# The least seconds between rescans, and the least multiple of a rescan's own time.
WHILE_WATCHING, WITHOUT_WATCHES = (60, 1000), (1, 20)
RAISE_LIMITS = "On Linux, raise fs.inotify.max_user_watches or max_user_instances."


class Scanner:
    def __init__(self, scope: Scope) -> None:
        self._listing = Listing(scope)
        self._root = self._listing.root
        self._stamps: dict[str, int] = {}
        self._ignored: set[str] = set()
        self._watched: set[str] = set()
        self._watch_problem = ""
        self._head = ""
        self._asked = self._answers = 0
        self._following = False
        self._scanned_at = self._scan_seconds = 0.0
        self._lock = threading.RLock()

    def catch_up(self, request: int) -> None:
        """Report every change made so far. The watches know of them, or else a rescan finds them."""
        self._asked = request
        if not self._following:
            self.rescan()

    def rescan(self) -> None:
        with self._lock:
            started = time.monotonic()
            self._answers = self._asked
            self._ignored.clear()
            found = {path: self._listing.stamp(path) for path in [*self._listing.paths(), PROJECT_FILE]}
            self._scanned_at = time.monotonic()
            self._scan_seconds = self._scanned_at - started
            self._report(dict.fromkeys(self._stamps, 0) | found, notes=True)

    def watch(self) -> None:
        """Follow the repository for ever, setting the watches again whenever its folders change."""
        from watchfiles._rust_notify import RustNotify  # `watchfiles.watch` cannot say when its watches are in place

        while True:
            self._following = False
            self._await_root()
            folders = self._folders()
            # macOS watches a whole tree for the price of one folder, and restarts its stream for each one added.
            whole = sys.platform == "darwin"
            paths = [str(self._root / folder) for folder in ([""] if whole else folders)]
            readable = [path for path in paths if os.access(path, os.R_OK)]
            try:
                with RustNotify(readable, False, False, FALLBACK_POLL_MS, whole, False) as events:
                    self._watched = folders
                    self._follow(events)
            except FileNotFoundError:  # a folder went away in the meantime
                self.rescan()
            except (OSError, RuntimeError) as error:
                self._poll(f"{self._root} cannot be watched ({str(error).partition('. about')[0]})")

    def _await_root(self) -> None:
        """A repository that was deleted may be cloned again."""
        if not self._root.is_dir():
            self.rescan()
        while not self._root.is_dir():
            time.sleep(WITHOUT_WATCHES[0])

    def _follow(self, events: "RustNotify") -> None:
        """Return when the watches must be set again."""
        complete = len(self._watched) < MAX_WATCHES
        self.rescan()
        while self._folders() == self._watched:
            self._following = complete
            while self._until_rescan(WHILE_WATCHING if complete else WITHOUT_WATCHES):
                if self._step(events):
                    return
            self.rescan()

    def _step(self, events: "RustNotify") -> bool:
        """Report on the next events, if there are any at once, and answer requests. True as for `_look_at`."""
        try:
            found = events.watch(MAX_GATHER_MS, QUIET_MS, 1, None)
        except RuntimeError:  # one name that is not UTF-8 ends the watcher
            time.sleep(self._until_rescan(WITHOUT_WATCHES))
            return True
        asked = self._asked
        with self._lock:
            if isinstance(found, set) and self._look_at({os.path.relpath(path, self._root) for _, path in found}):
                return True
            if asked > self._answers:
                self._answers = asked
                self._report({}, notes=True)
        return False

    def _poll(self, cause: str) -> None:
        """Rescan often, for a minute, after which watching is tried again."""
        self._watched, self._following = set(), False
        self._watch_problem = f"{cause}, so it is rescanned instead. {RAISE_LIMITS}"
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
        files = {path for path in paths & self._stamps.keys() if not self._listing.is_folder(path)}
        unknown = [path for path in paths - self._ignored - files if os.path.lexists(self._root / path)]
        new = self._listing.wanted(unknown)
        self._ignored |= set(unknown) - set(new)
        new += islice(self._listing.walk([path for path in new if self._listing.is_folder(path)]), MAX_NEW_ENTRIES)
        too_many = len(new) >= MAX_NEW_ENTRIES or (new and len(self._stamps) + len(new) > self._listing.limit)
        if too_many or any(path in self._watched or name_of(path) in RESHAPING for path in paths):
            self.rescan()
            return True
        stamps = {path: self._listing.stamp(path) for path in [*files, *new, PROJECT_FILE]}
        notes = any(map(is_note, paths))
        if notes or any(stamp != self._stamps.get(path, 0) for path, stamp in stamps.items()):
            self._report(stamps, notes)
        return any(map(self._listing.is_folder, new))

    def _folders(self) -> set[str]:
        with self._lock:
            needed = _with_ancestors(map(folder_of, filter(language_of, self._stamps))) | {""}
            others = _with_ancestors(map(folder_of, self._stamps)) - needed
        ordered = [folder for group in (needed, others) for folder in sorted(group, key=lambda f: (f.count("/"), f))]
        chosen = ordered[: min(max(len(needed), SPARE_WATCHES), MAX_WATCHES)]
        return {*chosen, *islice(self._listing.bare_folders(chosen, needed | others), MAX_NEW_ENTRIES)}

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
        moved = head != self._head or (notes and not head)  # a reftable's HEAD cannot be read without git
        reply(
            Changes(
                answers=self._answers,
                churn=git.churn(self._root) if moved and self._listing.in_git else None,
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
        scanner.catch_up(msgspec.msgpack.decode(request, type=int))
    os._exit(0)  # the watching thread is in native code, which a normal exit would abort


if __name__ == "__main__":
    main()
