"""A throwaway copy of one commit. It shares nothing with its source, and has no remote, branch or later history."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from routerd.code.git import NO_PROGRAMS, outside_git
from routerd.errors import UserError
from routerd.runs.stopping import uninterrupted

HISTORY_COMMITS = 20


def git(folder: Path, *command: str) -> None:
    options = (*NO_PROGRAMS, "-c", "protocol.version=2")
    variables = outside_git() | {"GIT_ALLOW_PROTOCOL": "file", "GIT_LFS_SKIP_SMUDGE": "1"}
    subprocess.run(["git", "-C", folder, *options, *command], env=variables, input=b"", capture_output=True, check=True)


@contextmanager
def cloned(repository: Path, commit: str) -> Iterator[Path]:
    scratch = tempfile.TemporaryDirectory(prefix="routerd-shadow-")
    try:
        clone = Path(scratch.name).resolve() / "clone"
        clone.mkdir()
        try:
            git(clone, "init", "--template=", f"--object-format={'sha256' if len(commit) > 40 else 'sha1'}")
            alone = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--update-shallow")
            git(clone, "fetch", *alone, f"--depth={HISTORY_COMMITS}", str(repository), commit)
            git(clone, "checkout", "--detach", commit)
        except subprocess.CalledProcessError as error:
            problem = error.stderr.decode(errors="replace").strip()
            raise UserError(f"git could not copy commit {commit[:12]}: {problem}. Check the repository.") from None
        yield clone
    finally:
        with uninterrupted():
            scratch.cleanup()
