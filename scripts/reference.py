"""Write docs/commands.md and docs/configuration.md from the code. A test fails while they are out of date.

python -m scripts.reference
"""

import json
from pathlib import Path

import click
import msgspec
import msgspec.inspect as inspect

from routerd.cli import routerctl, routerd
from routerd.code.settings import ProjectSettings
from routerd.config import Config

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = "<!-- Written by `python -m scripts.reference`. Edit the code, not this page. -->"
COMMANDS = """# Commands

Every command that needs the daemon starts it. A mistake of yours is named on standard error, with exit status 1, or 2
for wrong usage. Colour and progress bars appear only on a terminal, and `NO_COLOR` turns colour off.

For completion, add these to your shell's start-up file, with `zsh_source` or `fish_source` for those shells:

```sh
eval "$(_ROUTERCTL_COMPLETE=bash_source routerctl)"
eval "$(_ROUTERD_COMPLETE=bash_source routerd)"
```"""
CONFIGURATION = """# Configuration

The file is TOML, up to 1 MB, and every setting is optional. `routerctl config` opens it, `routerctl config path` says
where it is, and `routerctl config show` prints the values in force. A saved change applies at once, apart from
`dashboard.port`, which needs `routerd restart`. After a bad edit the last good configuration stays in force, and the
next turn, `routerd status` and `routerctl doctor` say what is wrong.

```toml
[routing]
dial = "quality"
floor = "sonnet"

[[routing.matrix]]
kind = ["security", "migration"]
route = "opus/high"
```"""


def command_sections(command, name, parent=None):
    settings = command.context_settings | {"terminal_width": 116, "max_content_width": 116}
    context = click.Context(command, parent, name, **settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
    for each in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from command_sections(command.get_command(context, each), each, context)


def table_sections(kind, heading):
    rows, nested = ["| Key | Default | Meaning |", "|---|---|---|"], []
    for field in kind.fields:
        description = (getattr(field.type, "extra_json_schema", None) or {}).get("description", "")
        inner = field.type.type if isinstance(field.type, inspect.Metadata) else field.type
        key = f"{heading.strip('[]')}.{field.name}" if heading.startswith("[") else field.name
        tables = {
            f"[{key}]": inner,
            f"[{key}.NAME]": getattr(inner, "value_type", None),
            f"[[{key}]]": getattr(inner, "item_type", None),
        }
        if found := [(each, name) for name, each in tables.items() if isinstance(each, inspect.StructType)]:
            nested += found
        else:
            choices = f" One of {', '.join(f'`{each}`' for each in inner.values)}." if hasattr(inner, "values") else ""
            rows.append(f"| `{field.name}` | {default(field)} | {description}{choices} |")
    if len(rows) > 2:
        summary = (kind.cls.__doc__ or "").strip().partition("\n")[0].split("`: ", 1)[-1]
        yield f"## `{heading}`\n\n{summary[:1].upper()}{summary[1:]}\n\n" + "\n".join(rows)
    for each, name in nested if heading.startswith("[") or kind.cls is Config else ():
        yield from table_sections(each, name)


def default(field):
    if field.required:
        return "required"
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return "unset" if value is None else f"`{json.dumps(msgspec.to_builtins(value))}`"


def pages():
    commands = [*command_sections(routerctl.main, "routerctl"), *command_sections(routerd.main, "routerd")]
    tables = [
        *table_sections(inspect.type_info(Config), ""),
        *table_sections(inspect.type_info(ProjectSettings), ".routerd.toml"),
    ]
    sections = {"commands.md": [COMMANDS, *commands], "configuration.md": [CONFIGURATION, *tables]}
    return {DOCS / name: "\n\n".join([GENERATED, *parts]) + "\n" for name, parts in sections.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
