"""Evidence of how turns went, from what happens in one conversation. Silence is no evidence."""

import re

from msgspec import Struct, field

from routerd.ledger.evidence import checks, shell
from routerd.ledger.records import Evidence, EvidenceKind, Verdict
from routerd.routing.assessment import Assessment

STRONGER_WITHIN_SECONDS = 15 * 60
MAX_PATHS = 200
PROMPT_START = 300  # characters; a request to revert leads the prompt
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
LOOKING_TOOLS = ("Grep", "Glob")

_NOT_THE_MODELS_DOING = re.compile(
    r"doesn't want to (?:proceed|take this action)|tool use was rejected|requested permissions? to|haven't granted it"
    r"|Permission (?:to|for) .{0,300}denied|requires? (?:explicit )?approval|(?:denied|blocked) by|was blocked"
    r"|hook (?:error|blocked)|interrupted by user|Command was (?:aborted|interrupted)|Sibling tool call|Cancelled: ",
    re.IGNORECASE,
)
_FOUND_NOTHING = re.compile(r"\s*(?:Error: )?(?:Exit code 1|No (?:matches|files) found\.?)?\s*")
_PROSE = re.compile(r"\.(?:md|mdx|rst|txt|adoc)$", re.IGNORECASE)
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__)/(?:[^/]+/){0,3}[^/]+$|/test_[^/]*$|(?:[._-](?:test|spec)|Tests?)\.\w+$"
)
_SHELL_EDIT = re.compile(r"(?:sed|perl)(?: \S+)* -p?i|git apply|patch ")
_FILE_NAME = re.compile(r"[\w./][\w./-]{0,300}\.\w{1,10}")
_GIT = re.compile(r"git(?: -[Cc] \S+| --\S+)* (commit|stash|revert|reset|restore|checkout)\b(.*)")
_ASKS_TO_REVERT = re.compile(
    r"(?:^|[.,;:!\n]|\b(?:please|pls|just|you|let'?s|no|ok|actually)\b)\s*"
    r"(?:(?:revert|undo|roll ?back)"
    r"(?:\s*(?:$|[.!\n])|\s+(?:(?:all\s+(?:of\s+)?)?(?:that|this|it|those|these|everything)"
    r"(?=\s*(?:$|[.,;:!?\n]|(?:and|please|last|changes?|edits?|now)\b))"
    r"|what you|your\b|the (?:last|latest|previous) (?:change|edit)|the (?:change|edit)s? you))"
    r"|(?:put|change|roll) (?:it|that|them) back\b)"
    r"|\bmach (?:das|es) rückgängig|\bannule (?:ça|cela|tes)|\bdeshaz (?:eso|lo|el cambio)|\brevierte (?:eso|lo)"
    r"|\bdesfa(?:z|ça) isso|\bоткати (?:это|измен)|\bверни как было|撤销(?:刚才|这个|你的)|改回去|元に戻して|되돌려",
    re.IGNORECASE,
)


def is_real_failure(name: str, output: str) -> bool:
    """Whether a tool call that failed went wrong, and was not denied, interrupted or a search that found nothing."""
    if name in ("Bash", *LOOKING_TOOLS) and _FOUND_NOTHING.fullmatch(output[:100]):
        return False
    return not _was_stopped(output)


def _was_stopped(output: str) -> bool:
    # A command that ran reports its exit code first, and may then print anything.
    ran = output.startswith("Exit code") and "interrupted by user" not in output[:200]
    return not ran and bool(_NOT_THE_MODELS_DOING.search(output[:600]))


class Work(Struct, omit_defaults=True):
    """What a human's turn has changed, with the notification turns that carried it on."""

    turn: str = ""
    edited: list[str] = []
    committed: bool = False


class Signs(Struct, omit_defaults=True):
    """One conversation's state. It is saved as JSON, so it holds no prompt text and no command line."""

    turn: str = ""  # the running or latest main turn
    last_at: float = 0.0
    work: Work = field(default_factory=Work)
    previous: Work = field(default_factory=Work)
    edited_code: bool = False  # in this turn; tests and prose are not code
    passed: dict[str, bool] = {}  # the last result of each kind of check, since the last edit
    stashed: bool = False

    def prompted(self, turn_id: str, at: float, text: str, assessment: Assessment | None, entry: str) -> list[Evidence]:
        """A main turn begins. Its prompt may say how the last human's turn went."""
        if turn_id == self.turn:
            return []
        self.turn, self.last_at, self.edited_code, self.passed, self.stashed = turn_id, at, False, {}, False
        if entry == "notification":
            return []
        self.previous, self.work = self.work, Work(turn_id)
        if entry != "typed":
            return []
        if self.previous.edited and _ASKS_TO_REVERT.search(text[:PROMPT_START].strip()):
            return _evidence(self.previous.turn, at, "revert", "bad", "the next prompt asked to undo it")
        if not assessment or assessment.reaction == "none":
            return []
        detail = "the next prompt approved" if assessment.reaction == "good" else "the next prompt complained"
        return _evidence(self.previous.turn, at, "reaction", assessment.reaction, detail)

    def tool(
        self, at: float, name: str, command: str | None, path: str | None, failed: bool, output: str
    ) -> list[Evidence]:
        """A tool call of the running turn, or of one of its subagents, has finished."""
        self.last_at = at
        if name in EDIT_TOOLS and not failed:
            self._edited(path or "")
        if name != "Bash" or not command or (failed and _was_stopped(output)):
            return []
        steps = shell.steps(command)
        reverted, set_aside = False, self.stashed
        for step in steps:
            if git := _GIT.match(step.line):
                reverted |= self._git(git[1], git[2].split(), failed)
                set_aside |= self.stashed
            elif _SHELL_EDIT.match(step.line):
                last = step.line.rpartition(" ")[2]
                self._edited(last if _FILE_NAME.fullmatch(last) else "")
        # With the edits stashed, a check speaks of the code as it was before them.
        if not set_aside and (result := checks.result(steps, failed, output)):
            self.passed[result[0]] = result[1]
        return _evidence(self.previous.turn, at, "revert", "bad", "its edits were undone with git") if reverted else []

    def ended(self, at: float, ending: str) -> list[Evidence]:
        """The main turn is over. Checks speak of it only if it changed code, and ran them afterwards."""
        self.last_at = at
        if ending == "interrupted":
            return _evidence(self.turn, at, "interrupt", "bad", "interrupted")
        if ending != "answer" or not self.passed or not self.work.edited:
            return []
        failing = [check for check, passed in self.passed.items() if not passed]
        if not failing:
            return _evidence(self.turn, at, "tests", "good", f"{max(self.passed)} passed after its last edit")
        if self.edited_code:  # a new test that fails may be just what was asked for
            return _evidence(self.turn, at, "tests", "bad", f"{max(failing)} failed after its last edit")
        return []

    def moved_up(self, at: float) -> list[Evidence]:
        """The user chose a stronger route than the last turn's. Call it before the next `prompted`."""
        if at - self.last_at > STRONGER_WITHIN_SECONDS:
            return []
        return _evidence(self.work.turn, at, "stronger", "bad", "you then chose a stronger route")

    def _edited(self, path: str) -> None:
        if path not in self.work.edited and len(self.work.edited) < MAX_PATHS:
            self.work.edited.append(path)
        if not _PROSE.search(path):
            self.edited_code |= not _TEST_FILE.search(path)
            self.passed = {}

    def _git(self, verb: str, arguments: list[str], failed: bool) -> bool:
        """Follow one git command. True if it undid the previous turn's edits."""
        if verb == "stash":
            if not {"list", "show", "drop"} & set(arguments[:1]):
                self.stashed = not {"pop", "apply"} & set(arguments[:1])
            return False
        if failed:
            return False
        if verb == "commit":
            self.work.committed = True
            return False
        # Once this turn has work of its own, it is more likely to be taking that back.
        if not self.previous.edited or self.work.edited or self.work.committed:
            return False
        names = [each.removeprefix("./") for each in arguments if not each.startswith("-")]
        back = any(re.fullmatch(r"HEAD(?:\^|~1?)", name) for name in names)
        if verb == "revert":
            return self.previous.committed and names == ["HEAD"]
        if back != self.previous.committed:
            return False
        if verb == "reset":
            return "--hard" in arguments and (back or names in ([], ["HEAD"]))
        if {"-b", "-B", "--staged", "-S"} & set(arguments) and not {"--worktree", "-W"} & set(arguments):
            return False
        return any(name in (".", "") or _covers(name, path) for name in names for path in self.previous.edited)


def _covers(name: str, path: str) -> bool:
    """Whether a path given to git is this file or a folder above it. A bare word may be a branch."""
    return f"/{path}".endswith(f"/{name.lstrip('/')}") or (name.endswith("/") and f"/{name}" in f"/{path}")


def _evidence(turn: str, at: float, kind: EvidenceKind, verdict: Verdict, detail: str) -> list[Evidence]:
    return [Evidence(f"{turn}:{kind}", turn, at, kind, verdict, detail)] if turn else []
