"""What the two commands share: a user's mistake is one sentence, never a traceback."""

import atexit
import gc
from typing import Any

import click

from routerd.cli.output import say
from routerd.errors import UserError

SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}


class Group(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        atexit.register(gc.freeze)  # collecting the modules on the way out would take a tenth of a command's time
        return super().main(*args, **kwargs)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """click suggests only this program's commands, and of those only the ones already imported."""
        name = args[0]
        if name in self.list_commands(ctx) or name.startswith("-") or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        from difflib import get_close_matches

        from routerd.cli import routerctl, routerd

        known = {each: f"routerd {each}" for each in routerd.main.commands} | {"help": f"{ctx.info_name} --help"}
        known |= {each: f"routerctl {each}" for each in routerctl.COMMANDS}
        meant = "".join(f" Did you mean `{known[each]}`?" for each in get_close_matches(name.lower(), known, 1, 0.7))
        raise click.UsageError(f"No such command {name!r}.{meant}", ctx)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader, such as head, has had enough
        except UserError as error:
            say(f"Error: {error}", err=True)
        except OSError as error:
            say(f"Error: {_explained(error)}", err=True)
        raise SystemExit(1)


def _explained(error: OSError) -> str:
    if isinstance(error, FileExistsError | NotADirectoryError):
        return f"a file stands where {error.filename} needs a folder. Move the file, or choose another path."
    if isinstance(error, FileNotFoundError) and not error.filename:  # as from getcwd
        return "the current folder has been deleted. Change to another."
    cause = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    return f"{cause}. Check that the path exists, its permissions, and the free space."
