"""A shell command line as the programs that it runs. Good enough to recognise them, never to run them."""

import re
from typing import NamedTuple

MAX_CHARACTERS = 20_000

_TOKEN = re.compile(
    r"""(?P<skip><<-?\s*['"]?(?P<tag>\w+)['"]?[^\n]*\n.*?(?:^\t*(?P=tag)$|\Z)|\\\n|\#[^\n]*|\d?>&\d)
      | (?P<join>&&|\|\||\|&?|[;\n]|&(?!>))
      | (?P<word>(?:[^\s;&|()'"\\<]|\\[^\n]|'[^']*'|"(?:[^"\\]|\\.)*")+)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# What only launches the program after it, with the options that such launchers take.
_LAUNCHER = re.compile(
    r"(?:\w+=\S*|(?:\S*/)?(?:env|time|nice|sudo|command|exec|timeout|xvfb-run|npx|bunx|uvx|do|then|\{)"
    r"|(?:uv|poetry|pipenv|pdm|hatch|rye|pixi|conda|coverage) run|(?:bundle|pnpm|yarn|npm|mise) exec"
    r"|docker(?:[ -]compose)? (?:exec|run)(?: -\S+)* \S+|(?:\S*/)?(?:python[\d.]*|py|php|bash|sh)"
    r"|--(?:with|python|extra|group|project|directory) \S+|-\S*|\d+[smh]?) "
)


class Step(NamedTuple):
    line: str  # the program without its folder or launchers, then its arguments, with single spaces
    then: str  # the operator after it, or "" at the end


def steps(command: str) -> list[Step]:
    found: list[Step] = []
    words: list[str] = []
    for _, _, join, word in _TOKEN.findall(command[:MAX_CHARACTERS] + "\n"):
        if word:
            words.append("_".join(word.strip("'\"").split()))
        elif join and words:
            found.append(Step(_program(" ".join(words)), join.replace("\n", ";").replace("|&", "|")))
            words = []
    if found and found[-1].then == ";":
        found[-1] = Step(found[-1].line, "")
    return found


def _program(line: str) -> str:
    start = 0
    while launcher := _LAUNCHER.match(line, start):
        start = launcher.end()
    name, space, arguments = line[start:].partition(" ")
    return name.rpartition("/")[2] + space + arguments
