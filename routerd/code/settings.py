"""The `[code]` table of the user's config, and a repository's own `.routerd.toml`."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from routerd.code.root import PROJECT_FILE
from routerd.errors import UserError

MAX_PROJECT_BYTES = 64_000
MAX_PATTERNS = 200

Pattern = Annotated[str, Meta(min_length=1, max_length=200)]
Patterns = Annotated[tuple[Pattern, ...], Meta(max_length=MAX_PATTERNS)]
Weight = Annotated[float, Meta(ge=0, le=1)]


class Weights(Struct, frozen=True, forbid_unknown_fields=True):
    """The risk that each fact gives at its strongest. Facts combine as independent chances."""

    dependents: Annotated[Weight, Meta(description="Much of the repository depends on the file.")] = 0.45
    complexity: Annotated[Weight, Meta(description="The code has many branches.")] = 0.2
    untested: Annotated[Weight, Meta(description="No test reaches the file.")] = 0.15
    churn: Annotated[Weight, Meta(description="The file changed often in the last 180 days.")] = 0.15
    critical_path: Annotated[Weight, Meta(description="The file is on a critical path.")] = 0.6
    critical_term: Annotated[Weight, Meta(description="The prompt uses a critical term.")] = 0.45
    note: Annotated[Weight, Meta(description="A note such as CLAUDE.md calls the file fragile or critical.")] = 0.6


class Description(Struct, frozen=True, forbid_unknown_fields=True):
    """What both the user and a repository may say about code. Their lists add up."""

    critical_paths: Annotated[
        Patterns, Meta(description="Globs, with * and **, of files where a mistake is costly.")
    ] = ()
    critical_terms: Annotated[Patterns, Meta(description="Words or phrases that mark a prompt as critical work.")] = ()
    ordinary_paths: Annotated[
        Patterns, Meta(description="Globs of files that the built-in critical paths match by mistake.")
    ] = ()
    hard_terms: Annotated[Patterns, Meta(description="Words or phrases that mark a prompt as hard work.")] = ()
    ignore: Annotated[Patterns, Meta(description="Globs of files to leave out, besides those that git ignores.")] = ()


class CodeSettings(Description, frozen=True, forbid_unknown_fields=True):
    """How repositories are indexed, and what makes their code risky."""

    weights: Annotated[Weights, Meta(description="How much each fact adds to a file's risk.")] = Weights()
    max_files: Annotated[
        int, Meta(ge=0, description="Files indexed in one repository, nearest the session first. 0 turns indexing off.")
    ] = 100_000
    max_repositories: Annotated[
        int, Meta(ge=1, description="Repositories kept in memory. The least recently used is dropped first.")
    ] = 8
    idle_minutes: Annotated[float, Meta(gt=0, description="A repository unused for this long is dropped.")] = 60


class ProjectSettings(Description, frozen=True, forbid_unknown_fields=True):
    """A repository's `.routerd.toml`. Strangers write it, so it can only describe the code."""

    weights: Annotated[dict[str, Weight], Meta(description="Weights that replace the user's, by name.")] = {}
    test_command: Annotated[
        str, Meta(max_length=2000, description="Checks a headless run. It runs only once the user has trusted it.")
    ] = ""

    def __post_init__(self) -> None:
        if unknown := self.weights.keys() - Weights.__struct_fields__:
            raise ValueError(f"Unknown weight `{min(unknown)}`; use {', '.join(Weights.__struct_fields__)}")

    def over(self, user: CodeSettings) -> CodeSettings:
        """The settings that apply in this repository."""
        lists = {name: getattr(user, name) + getattr(self, name) for name in Description.__struct_fields__}
        return msgspec.structs.replace(user, weights=msgspec.structs.replace(user.weights, **self.weights), **lists)


def read_project(root: Path) -> ProjectSettings:
    """Read the repository's file, if it has one. Raises UserError for a bad one."""
    file = root / PROJECT_FILE
    try:
        if not file.is_file():
            return ProjectSettings()
        if file.stat().st_size > MAX_PROJECT_BYTES:
            raise ValueError(f"It is larger than {MAX_PROJECT_BYTES:,} bytes")
        return msgspec.convert(tomllib.loads(file.read_text("utf-8-sig")), ProjectSettings)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        keys = ", ".join(ProjectSettings.__struct_fields__)
        raise UserError(f"{file} is ignored: {str(error)[:200]}. Mend it; it may set only {keys}.") from error
