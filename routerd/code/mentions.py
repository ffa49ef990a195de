"""What a prompt mentions: paths, names and plain words. No repository is needed to find them."""

import heapq
import re
from collections import Counter
from itertools import pairwise
from operator import itemgetter

from msgspec import Struct

from routerd.code.words import stems

HEAD, TAIL = 5000, 3000  # characters read from each end of a long prompt: the request is before a paste, or after it
MAX_PATHS, MAX_TOKENS, MAX_TOKEN, MAX_PARTS = 40, 600, 300, 10

OPENING = 2.0  # added to the weight of a name or word in the first line, which is usually the request
QUOTED = 1.0  # a name in backticks or followed by brackets
SHAPED = 0.8  # snake_case, camelCase or dotted
CAPITALISED = 0.5
PLAIN = 0.1
# A file that comes up in the middle of a long prompt, as in a log or an example, against one that is asked about.
IN_PASSING_PATH, IN_PASSING_NAME = 0.3, 0.1
FRAME_DECAY = 0.6  # for each frame further from where the error was raised
REPEATS = 0.35  # a word used n times weighs n to this power

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can cannot could
    did do does doesn doing don done each even for from had has have he here how however i if in into is isn it its
    just let like ll may me might more most much must my no not now of on once only or other our out over please re
    really s same seems self should so some still such t than that the their them then there these they this those
    through to too up us use used using ve very was way we were what when where whether which while who why will with
    without won would you your""".split()  # noqa: SIM905
)
# Words that any session uses, whatever it is about. In a prompt of at most SHORT words they point at nothing.
SHORT = 15
SESSION_WORDS = frozenset(
    stem
    for word in """add ahead branch bug build change check checkout clean code comment commit continue diff error
    everything explain fail file fine fix function get git go good great help implement issue keep lets line list look
    main make master merge method module need new next nice off ok okay one option plan pr proceed project pull push put
    rebase refactor remove rename repo retry revert review right run see set show start status step stop summarize sure
    tell test thank thing think time try typo undo update wait want work write wrong yes""".split()  # noqa: SIM905
    for stem in stems(word)
)

_LETTER = r"[\w~./\\\[\]:$+-]"
_ODD_FOLDER = r"(?<=/)(?:@|\([\w.-]+\)(?=/))"  # `packages/@scope/` and Next.js's `app/(shop)/`
_TOKEN = re.compile(rf"(`?)(@?(?<!{_LETTER}){_LETTER}*(?:{_ODD_FOLDER}{_LETTER}*)*[\w/\]])(\(?)")
# A path with spaces, in quotes as Claude Code completes it, or escaped as a terminal drops it.
_SPACED = re.compile(r"""(["'`])(?=\S* )([^"'`\n]{1,300}\.\w+)\1|(?<!\S)@?((?:[^\s\\]++\\ )++\S*\.\w+)""")
_CJK = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_UNSPACED = re.compile(f"(?<={_CJK})(?=[A-Za-z@])|(?<=[A-Za-z0-9])(?={_CJK})")
_COMMAND = re.compile(r"\A/[\w:-]+(?!\S)")
# "Create a README" is not about a function called Create; "Paginator is slow" is about a class.
_OPENER = re.compile(r"(?:^|[.!?] )([A-Z][a-z]+) (?!(?:is|was|has|does|did|should|can|fails|returns)(?:n?['’]t)?\b)")
_DOTTED = re.compile(r"[^\W\d]\w*(?:(?:\.|::)[^\W\d]\w*)*")
_FILE = re.compile(r"/|\w\.[A-Za-z]\w{0,9}$|^\.\w|^[A-Z][a-z]+file$|^[A-Z]{5,}$")
_POSITION = re.compile(r"(?<=\w):.*")  # `:12:4`, or pytest's `::test_name`
_SHAPED = re.compile(r"[_.]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
# A plain word that the sentence marks as a name: "the paginate function", "a bug in paginate", "the ledger module".
_CALLED = re.compile(
    r"\b(\w+) (?:function|method|class|helper)\b"
    r"|\b(?:bug|error|crash|one|leak|race) in (\w+)(?= ?(?:$|[,;:?]|\.(?!\w)|when|so ))"
)
_FILE_CALLED = re.compile(r"\bthe (\w+) (?:module|file)\b")
_PYTHON_FRAME = re.compile(r'^[ \t]*File "([^"\n]{1,300})", line \d+.*', re.MULTILINE)
_OTHER_FRAME = re.compile(
    r"^(?:[ \t]*+(?:at|from|#\d+) [^\n]{0,200}?|\t)"  # JavaScript, Java, C#, Rust, Ruby and PHP; or Go
    r"((?<![\w./\\@-])[\w./\\@-]{1,300}\.\w+)[:(](?:line )?\d+.*",
    re.MULTILINE,
)
_CLAUSE = r"(?:(?!\b(?:but|just|only|instead|and then|when|while)\b)(?:[^,;.!?\n—]|\.(?=\w))){0,200}"
_VERB = r"(?:touch|chang|modif|edit|alter|mess|go(?:ing)? near|worr)\w*"
_EXCLUDED = re.compile(
    r"\b(?=[adeklmnsuw])"  # a quick first test: the letters that the phrases start with
    rf"(?:(?:(?:do not|don['’]?t|never|without|no need to|avoid|must not|mustn['’]t) {_VERB}|no changes? (?:to|in)"
    rf"|(?:stay|keep) (?:away from|out of)|except (?:for|in)|nothing to do with|(?:un|not )related to) {_CLAUSE}"
    r"|not \w+[ -]related\b"
    r"|(?:leave (?:\S+(?<![.;!?]) ){1,6}?|keep (?:\S+(?<![,.;!?]) ){1,6}?)"
    r"(?:alone|untouched|unchanged|as is|as it is)\b)",
    re.IGNORECASE,
)


class Mentions(Struct, frozen=True):
    text: str  # the part that was read, without what it says to leave alone
    paths: dict[str, float]  # here and below, each with its weight
    frames: dict[str, float]  # a stack trace's files
    names: dict[str, float]  # `paginate`, `Page.number`
    modules: list[list[str]]  # dotted names, split
    words: dict[str, float]  # stemmed


def read_mentions(prompt: str) -> Mentions:
    text = prompt if len(prompt) <= HEAD + TAIL else f"{prompt[:HEAD]}\n{prompt[-TAIL:]}"
    text = _COMMAND.sub("", text.replace("\r\n", "\n").strip("\ufeff \t\n"))
    text = _EXCLUDED.sub(" ", text if text.isascii() else _UNSPACED.sub(" ", text)).strip()
    innermost_first = _PYTHON_FRAME.findall(text)[::-1] or _OTHER_FRAME.findall(text)
    frames = list(dict.fromkeys(path.replace("\\", "/") for path in innermost_first))[:MAX_PATHS]
    body = _OTHER_FRAME.sub("", _PYTHON_FRAME.sub("", text)) if frames else text
    first_line = body.partition("\n")[0][:MAX_TOKEN]
    opening = set(_TOKEN.findall(first_line))
    closing = body.rpartition("\n")[2][-MAX_TOKEN:]  # the request, if a paste comes first

    paths: dict[str, float] = dict.fromkeys(_FILE_CALLED.findall(first_line), IN_PASSING_PATH)
    for _, quoted, escaped in _SPACED.findall(f"{first_line}\n{closing}"):
        paths[quoted or escaped.replace("\\ ", " ")] = 1
    openers = set(_OPENER.findall(first_line))
    names = {before or after: QUOTED for before, after in _CALLED.findall(first_line)}
    modules: dict[str, list[str]] = {}
    counts: dict[str, int] = {}
    first_words: set[str] = set()
    for token, count in Counter(_TOKEN.findall(body)).most_common(MAX_TOKENS):
        tick, written, bracket = token
        if len(written) > MAX_TOKEN or (not tick and not bracket and written.lower() in STOP_WORDS):
            continue
        path = _POSITION.sub("", written.rpartition("://")[2].replace("\\", "/"))
        path = path[1:-1] if path.startswith("[") and path.endswith("]") else path  # a Markdown link's text
        if written[0] == "@" or _FILE.search(path):
            meant = written[0] == "@" or token in opening or written in closing or len(body) <= MAX_TOKEN
            weight = 1 if meant else IN_PASSING_PATH if "/" in path else IN_PASSING_NAME
            paths[path.removeprefix("@")] = max(weight, paths.get(path, 0))
        emphasis = 1 + OPENING * (token in opening)
        for dotted in _DOTTED.findall(written):
            parts = dotted.replace("::", ".").split(".")[:MAX_PARTS]
            if len(parts) > 1:
                modules[dotted] = parts
            for name in (*parts, *map(".".join, pairwise(parts))) if "/" not in written + path else ():
                marked = tick or (bracket and dotted.endswith(name))
                weight = QUOTED if marked else _shape(name, len(parts) > 1, name in openers)
                names[name] = max(names.get(name, 0), weight * emphasis)
            for stem in (stem for part in parts for stem in stems(part) if stem not in STOP_WORDS):
                counts[stem] = counts.get(stem, 0) + count
                if token in opening:
                    first_words.add(stem)
    if len(counts) <= SHORT:
        counts = {stem: count for stem, count in counts.items() if stem not in SESSION_WORDS}
    return Mentions(
        text=text,
        paths=dict(heapq.nlargest(MAX_PATHS, paths.items(), key=itemgetter(1))),
        frames={path: FRAME_DECAY**depth for depth, path in enumerate(frames)},
        names={name: weight for name, weight in names.items() if weight},
        modules=list(modules.values())[:MAX_PATHS],
        words={stem: count**REPEATS + OPENING * (stem in first_words) for stem, count in counts.items()},
    )


def is_shaped(name: str) -> bool:
    """Whether only code would be spelt this way."""
    return _SHAPED.search(name) is not None


def _shape(name: str, dotted: bool, opens_sentence: bool) -> float:
    if is_shaped(name):
        return SHAPED
    if len(name) == 1 or (not dotted and SESSION_WORDS.issuperset(stems(name))):
        return 0
    return CAPITALISED if dotted or (name[0].isupper() and not opens_sentence) else PLAIN
