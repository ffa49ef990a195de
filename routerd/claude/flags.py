"""Claude Code's command line. A mod is not told of it (2.1.358), so it is read from the process."""

from collections.abc import Sequence


def of_process(pid: int | None) -> list[str]:
    import psutil

    try:
        return psutil.Process(pid).cmdline() if pid else []
    except (psutil.Error, ValueError, OverflowError):
        return []


def value(arguments: Sequence[str], flag: str) -> str | None:
    """The last value given for a flag, as `--flag value` or `--flag=value`."""
    return _split(arguments, flag)[0]


def without(arguments: Sequence[str], flag: str) -> list[str]:
    return _split(arguments, flag)[1]


def _split(arguments: Sequence[str], flag: str) -> tuple[str | None, list[str]]:
    found, rest, words = None, list[str](), iter(arguments)
    for word in words:
        if word == flag:
            found = next(words, None)
        elif word.startswith(f"{flag}="):
            found = word.partition("=")[2]
        else:
            rest += [word, *words] if word == "--" else [word]
    return found, rest
