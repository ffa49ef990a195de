import json
from pathlib import Path
from typing import Any

import click

from routerd.cli import options, output
from routerd.cli.graph import ask_indexed
from routerd.code.root import PROJECT_FILE, project_root
from routerd.errors import UserError
from routerd.home import Home

TEMPLATE = """\
# Describes this repository to routerd. Commit it, so that the whole team is routed alike.
# The lists add to each user's own. Globs take * and **, as in .gitignore.

# Files where a mistake is costly. Names such as auth, payments, migrations, terraform and secrets count already{found}
critical_paths = []  # such as ["src/ledger/", "**/*.proto"]

# Files that those built-in names match by mistake.
ordinary_paths = []

# Words or phrases that mark a prompt as critical work.
critical_terms = []  # such as ["settlement"]

# Words or phrases that mean hard work here, however simple the prompt sounds.
hard_terms = []  # such as ["query planner"]

# Files to leave out of the graph, besides those that git ignores.
ignore = []  # such as ["vendor/", "*.generated.ts"]

# Checks the work of `routerctl run`. It runs only once each user has trusted this exact text.
# test_command = {test_command}

# The risk, from 0 to 1, that each fact gives at its strongest.
[weights]
{weights}
"""


@click.command("init")
@options.path
@options.dry_run
@click.option("--force", is_flag=True, help="Replace an existing file, keeping a backup.")
def command(path: Path, dry_run: bool, force: bool) -> None:
    """Write a commented .routerd.toml, in which a team describes its repository.

    routerd works without one. Nothing else in the repository is changed.

    \b
    Example:
      routerctl init --dry-run
    """
    from routerd import files
    from routerd.code.settings import read_project

    file = project_root(path) / PROJECT_FILE
    if file.is_symlink():
        raise UserError(f"{file} is a link, and init does not write through one. Edit its target, or remove it.")
    if file.exists() and not force:
        read_project(file.parent)
        output.say(f"{file} exists already, and is left as it is. --force replaces it.")
        return
    text = _text(ask_indexed("/code/profile", path))
    try:
        if dry_run:
            output.show_diff(files.diff(file, file.read_text(errors="replace") if file.exists() else "", text))
            return
        if file.exists():
            output.say(f"The old file is kept as {files.back_up(file, Home().backups)}.")
        file.touch()  # with the usual mode, since the file is for sharing
        files.write(file, text)
    except OSError as error:
        raise UserError(f"{file} cannot be written: {error.strerror}. Check that the folder is yours.") from error
    output.say(f"Wrote {file}. Edit it, then commit it.")


def _text(profile: Any) -> str:
    from routerd.code.settings import Weights

    found = "".join(f"\n#   {place} ({group})" for place, group in profile["critical"].items())
    return TEMPLATE.format(
        found=f":{found}" if found else ".",
        test_command=json.dumps(profile["test_command"] or "make test"),
        weights="\n".join(f"# {name} = {getattr(Weights(), name)}" for name in Weights.__struct_fields__),
    )
