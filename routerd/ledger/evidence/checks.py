"""Which commands run tests or a build, and whether they passed."""

import re
from collections.abc import Sequence
from typing import Literal

from routerd.ledger.evidence.shell import Step

Check = Literal["tests", "build"]

OUTPUT_START, OUTPUT_END = 150, 2000  # characters; the exit code comes first, and every runner puts its summary last

_TASK_RUNNERS = (
    r"npm|pnpm|yarn|bun|deno|turbo|nx|make|just|task|rake|mix|composer|cargo|go|dotnet|swift|dart|flutter|zig"
    r"|mvnw?|gradlew?|sbt|bazel|stack|cabal|lein|dune|meson|rails|artisan|manage\.py|django-admin|django|ng|hatch"
    r"|playwright|xcodebuild|forge|rebar3|gleam"
)
# Options, and the words that choose a package or come before the task.
_OPTIONS = r"(?: (?:(?:-[CFwp]|--(?:filter|prefix|workspace|cwd|dir)|workspace) \S+|[-+]\S+|run|clean|task)(?= ))*+"
_CHECKS: dict[Check, re.Pattern[str]] = {
    "tests": re.compile(
        r"(?:py\.?test|unittest|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|pest|ctest|bats|busted|gotestsum|prove"
        r"|run[_-]?tests?(?:\.\w+)?|tests?\.sh|node(?: -\S+)* --test|cypress run|zig build test|make(?: -\S+)* check"
        rf"|(?:{_TASK_RUNNERS}){_OPTIONS} (?:\S*:)?(?:tests?|nextest|spec|verify|runtest)(?:[:_A-Z-]\S*)?)(?: |$)"
    ),
    "build": re.compile(
        r"(?:tsc|vue-tsc|mypy|pyright|ninja|msbuild|xcodebuild|javac|cmake --build|make(?: -\S+| \d+| all)*$"
        rf"|(?:{_TASK_RUNNERS}|vite|next){_OPTIONS} (?:\S*:)?"
        r"(?:build|compile|check|type-?check|vet|assemble|package)(?:[:_A-Z-]\S*)?)(?: |$)"
    ),
}
_RUNS_NOTHING = re.compile(r" (?:--(?:help|version|collect-only|co|list|listTests|dry-run|watch|init)|-h)(?: |$)")
_IN_BACKGROUND = re.compile(r"(?:running in|moved to the) background")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_COULD_NOT_RUN = re.compile(
    r"command not found|^\S*sh: .*: not found$|^Exit code (?:12[4-7]|13[07]|143)\b|Command timed out|Missing script"
    r"|No module named '?(?:pytest|tox|mypy)\b|No rule to make target|no tests ran|No tests? (?:files )?found"
    r"|^Ran 0 tests|Cannot connect to the Docker daemon",
    re.MULTILINE,
)
_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?|fail|errors?)\b|\b(?:Failures|Failed|Errors): +[1-9]"
    r"|^[^\w\n]{0,8}fail [1-9]"
    r"|^[^\w\n]{0,8}(?:FAIL|FAILED|FAILURES)\b|test result: FAILED|(?:BUILD|TEST) FAIL|Build FAILED|Failed to compile"
    r"|^error(?:\[E\d+\]|: could not compile)|\berror (?:TS|CS)\d+|:\d+:\d+: (?:fatal )?error|^make\S*: \*\*\*"
    r"|\[build failed\]|^not ok \d|Some tests failed",
    re.MULTILINE,
)
_PASSED = re.compile(
    r"\b[1-9]\d* (?:passed|passing|pass)\b|\b0 failures\b|\bFailures: 0|^[^\w\n]{0,8}fail 0"
    r"|^ok\s|^(?:OK|PASS)\b|^Passed!"
    r"|(?:BUILD|TEST) SUCC|Build succeeded|Build complete|[Cc]ompiled successfully|\bbuilt in \d|^ *Finished .*target"
    r"|All tests passed|100% tests passed|Success: no issues found|^0 errors",
    re.MULTILINE,
)


def result(steps: Sequence[Step], failed: bool, output: str) -> tuple[Check, bool] | None:
    """The check that a command line ran and whether it passed. None if it ran none, or if nothing tells."""
    found = [(index, each) for index, step in enumerate(steps) if (each := _check(step.line))]
    if not found:
        return None
    index, _ = found[-1]
    check: Check = "tests" if any(each == "tests" for _, each in found) else "build"
    if _IN_BACKGROUND.search(output[:OUTPUT_START]):
        return None
    # A pipe or a later command replaces the exit status, and then only the output tells.
    status_tells = all(step.then in ("&&", "") for step in steps[index:])
    if status_tells and not failed:
        return check, True
    output = _COLOUR.sub("", f"{output[:OUTPUT_START]}\n{output[-OUTPUT_END:]}").replace("\r", "")
    if _COULD_NOT_RUN.search(output) and not _PASSED.search(output):
        return None
    if _FAILED.search(output):
        return check, False
    if status_tells and index == len(steps) - 1 and all(_prepares(step.line) for step in steps):
        return check, False
    return (check, True) if _PASSED.search(output) else None


def _check(line: str) -> Check | None:
    return next((check for check, runs in _CHECKS.items() if runs.match(line) and not _RUNS_NOTHING.search(line)), None)


def _prepares(line: str) -> bool:
    """Whether a failure of the whole line can be put down to its checks."""
    return line.startswith(("cd ", "source ", ". ", "export ")) or _check(line) is not None
