"""Ask git about a repository, in a way that writes nothing and that its config cannot turn into running a program."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

CHURN_DAYS = 180
MAX_COMMITS = 2000
MAX_COMMIT_FILES = 50  # a larger commit is an import or a reformatting, which says nothing of any one file

NO_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")
# None of the commands below reads a file's content, so no filter, diff driver or text conversion applies.
_OPTIONS = ("--no-pager", "--no-optional-locks", *NO_PROGRAMS)
# A partial clone would otherwise fetch missing trees, through whatever transport its config names.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def outside_git() -> dict[str, str]:
    """The environment without GIT_DIR and its kin, which would point git at another repository."""
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


def list_files(root: Path, limit: int, under: str = "") -> list[str]:
    """Tracked files and untracked ones that are not ignored. Raises OSError if git refuses."""
    which = ("--cached", "--others", "--exclude-standard")
    return list(islice(_fields(root, "--literal-pathspecs", "ls-files", "-z", *which, "--", under or "."), limit))


def ignored(root: Path, paths: Sequence[str]) -> set[str]:
    with _start(root, "check-ignore", "-z", "--stdin") as process:
        output, _ = process.communicate(b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths))
    return {path.removeprefix("./") for path in os.fsdecode(output).split("\0")}


def churn(root: Path) -> dict[str, int]:
    """How many recent commits changed each file."""
    span = (f"--since={CHURN_DAYS}.days", f"--max-count={MAX_COMMITS}", "--no-merges")
    plain = ("--no-renames", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-notes")
    with _start(root, "log", "-z", "--name-only", "--format=%x01", *span, *plain, "HEAD", "--") as process:
        output, _ = process.communicate()
    counts: Counter[str] = Counter()
    for commit in output.decode(errors="replace").split("\x01\0\n"):
        if commit.count("\0") <= MAX_COMMIT_FILES:
            counts.update(path for path in commit.split("\0") if path > "\x01")
    return dict(counts)


def _fields(root: Path, *command: str) -> Iterator[str]:
    with _start(root, *command) as process:
        assert process.stdout
        rest = b""
        while chunk := process.stdout.read(1 << 16):
            whole, _, rest = (rest + chunk).rpartition(b"\0")
            yield from whole.decode(errors="replace").split("\0")
    if process.returncode:
        raise OSError(f"git exited with status {process.returncode}")


def _start(root: Path, *command: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["git", "-C", root, "--work-tree=.", *_OPTIONS, *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=outside_git() | _OFFLINE,
    )
