from pathlib import Path

import click

from routerd.cli import options, output
from routerd.cli.graph import ask_indexed


@click.command("profile")
@options.path
@options.as_json
def command(path: Path, as_json: bool) -> None:
    """Show a repository's languages, frameworks and size, and suggest a default model.

    Claude Code's default model is routerd's ceiling, so the suggestion is for the hardest turns. Nothing is changed.

    \b
    Example:
      routerctl profile --path ~/src/shop
    """
    profile = ask_indexed("/code/profile", path)
    if as_json:
        output.show_json(profile)
        return
    suggested = profile["suggested"]
    counts = f"{profile['files']:,} files, {profile['lines']:,} lines of code, {profile['test_files']:,} test files"
    output.fields(
        [
            ("Repository", profile["root"]),
            ("Size", f"{profile['size']}: {counts}"),
            ("Frameworks", ", ".join(profile["frameworks"]) or "none recognised"),
            *output.listed("Critical", list(profile["critical"]) or ["nothing"]),
        ]
    )
    output.say()
    if not profile["languages"]:
        output.say("There is no code here to suggest a default from. Name a repository with --path.")
        return
    rows = [(each["name"], f"{each['files']:,}", f"{each['lines']:,}") for each in profile["languages"]]
    output.table(["Language", ">Files", ">Lines"], rows)
    output.say()
    output.say(
        f"Suggested default: {suggested['model']}/{suggested['effort']}, since {suggested['reason']}.", bold=True
    )
    output.say("Choose it with /model in Claude Code. That also pins the session in which you do so.")
    output.say(f'In `routerctl config`, dial = "{suggested["dial"]}" suits it.')
