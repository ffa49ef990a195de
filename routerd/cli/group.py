"""What the two commands share: a user's mistake is one sentence, never a traceback."""

from typing import Any

import click

from routerd.cli.output import say
from routerd.errors import UserError

SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}


class Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader, such as head, has had enough
        except UserError as error:
            say(f"Error: {error}", err=True)
        except OSError as error:
            say(f"Error: {error}. Check that the path exists, its permissions, and the free space.", err=True)
        raise SystemExit(1)
