import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, takewhile
from pathlib import Path

import click

from routerd.claude import flags
from routerd.cli.output import say
from routerd.daemon import lifecycle
from routerd.errors import UserError
from routerd.home import Home

MAX_LINE_CHARACTERS = 2 * 2**20


class Chat(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click drops the `--`, after which a word could be taken for the prompt."""
        end = args.index("--") if "--" in args else len(args)
        ctx.obj = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@click.command("chat", cls=Chat, context_settings={"ignore_unknown_options": True})
@click.option(
    "--once", is_flag=True, help="Route the first prompt, launch on that model and effort, and route no more."
)
@click.option("--gateway", is_flag=True, help="Also reach other providers' models, through a loopback gateway.")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[PROMPT] [-- CLAUDE_ARGS]")
@click.pass_context
def command(context: click.Context, once: bool, gateway: bool, words: tuple[str, ...]) -> None:
    """Run `claude` routed, with nothing installed.

    With no terminal, and no -p among CLAUDE_ARGS, each line of standard input is a prompt of one conversation.
    Replies go to standard output and routes to standard error.

    \b
    Example:
      routerctl chat "fix the failing test" -- --permission-mode plan
    """
    from routerd.claude import launch

    home = Home()
    launch.executable()
    leading = list(takewhile(lambda word: not word.startswith("-"), words))
    prompt = " ".join(leading) if leading else None
    arguments = [*words[len(leading) :], *context.obj]
    printing = bool({"-p", "--print"}.intersection(arguments))
    subcommand = not prompt and bool(arguments) and not arguments[0].startswith("-")  # or claude's own prompt
    lines = None if printing or subcommand or sys.stdin.isatty() else _lines()
    variables: dict[str, str] = {}
    if once:
        prompt, chosen = _route_once(prompt or _first_prompt(lines, printing), arguments, gateway)
        arguments = chosen + arguments
        variables |= launch.NO_EFFORT_VARIABLE if chosen else {}
    else:
        try:
            lifecycle.start(home)
            if printing and not gateway:
                _check_tags(home, [prompt or "", *arguments])
        except UserError as error:
            say(f"Routing is off: {error}", colour="yellow", err=True)
    with ExitStack() as stack:
        if gateway:
            from routerd import config
            from routerd.claude import settings
            from routerd.gateway.launch import gateway as start_gateway

            given = settings.table(launch.given_settings(arguments), "env")
            variables |= stack.enter_context(start_gateway(home, config.load(home), given))
        first = [prompt] if prompt else []
        if lines is None:
            whole = [*arguments, "--", *first] if prompt and prompt.startswith("-") else [*first, *arguments]
            status = launch.run(home, whole, variables, routed=not once)
        else:
            status = _converse(home, chain(first, lines), arguments, variables, routed=not once)
    context.exit(status)


def _check_tags(home: Home, words: Sequence[str]) -> None:
    """With -p the client shows none of the mod's lines, so Claude would answer in another's place unremarked."""
    if tagged := [word for word in words if "#!" in word]:
        from routerd import config
        from routerd.routing import tags
        from routerd.routing.catalog import Catalog

        catalog = Catalog.load(config.load(home).models)
        for pin in (tags.read(word, catalog).pin for word in tagged):
            if pin and (model := catalog.find(pin.model or "")) and model.provider:
                remedy = "Start with `routerctl chat --gateway`."
                say(f"routerd: {model.name} needs the gateway, so Claude answers. {remedy}", colour="yellow", err=True)


def _lines() -> Iterator[str]:
    # Not sys.stdin, whose lock a waiting thread would hold while Python exits.
    with os.fdopen(0, encoding="utf-8-sig", errors="replace", closefd=False) as stream:
        while line := stream.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise UserError("a line is over 2 MB, which is more than a model can hold. Give a part of it.")
            if line.strip():
                yield line.strip()


def _first_prompt(lines: Iterator[str] | None, printing: bool) -> str:
    prompt = None if printing else next(lines, None) if lines else click.prompt("First prompt", err=True)
    if not prompt:
        raise UserError('--once needs the first prompt, before any `--`: routerctl chat --once "PROMPT" -- ARGS')
    return str(prompt)


def _route_once(prompt: str, arguments: Sequence[str], gateway: bool) -> tuple[str, list[str]]:
    """The prompt without its tags, and the flags of its route."""
    from routerd.claude.headless import route_flags
    from routerd.runs.planning import plan_run

    if flags.value(arguments, "--model") or flags.value(arguments, "--effort"):
        say("routerd: not routed, since you gave --model or --effort", dim=True, err=True)
        return prompt, []
    try:
        plan = plan_run(prompt, Path.cwd(), gateway=gateway)
    except UserError as error:
        say(f"Routing is off: {error}", colour="yellow", err=True)
        return prompt, []
    say(f"routerd: {plan.routes[0]} for the whole session · {plan.decision.reasons[0]}", dim=True, err=True)
    if plan.decision.notice:
        say(f"routerd: {plan.decision.notice}", colour="yellow", err=True)
    return plan.task, route_flags(plan.routes[0])


def _converse(
    home: Home, prompts: Iterator[str], arguments: Sequence[str], variables: Mapping[str, str], *, routed: bool
) -> int:
    from routerd.claude import launch, lines

    failed, notice = False, ""
    with launch.started(home, [*arguments, *lines.ARGUMENTS], variables, routed=routed, piped=True) as client:
        for event in lines.converse(client, prompts):
            if isinstance(event, bytes):
                say(event.decode(errors="replace").rstrip())
            elif event.notice:
                say(notice := event.notice, dim=True, err=True)
            elif event.type == "result":
                failed |= event.is_error
                if event.said not in ("", notice):  # a prompt that was only a tag has its notice for a result
                    say(event.said, err=event.is_error)
        return launch.wait(client) or int(failed)
