"""Tell what a prompt's writer said from what they pasted, reading a bounded part of it."""

import re
import unicodedata

from msgspec import Struct

from routerd.routing.wording import Lexicon, Wording, wording, words_of

WINDOW = 2500  # characters read at each end of a long prompt
SAID_START, SAID_END = 900, 500  # characters of the writer's own words that are kept
PASTED_START, PASTED_END = 300, 200

_MACHINE_LINE = re.compile(
    r"""
    \s*(?: at\ \S+(?:\ \(|[(:]) | file\ " | traceback\ \( | caused\ by: | \[?\d{2,4}[-/:]\d\d[-/:] | [{}\]<>|$+@](?!\w)
         | \[?(?:info|warn|warning|debug|error|fatal|trace|fail|failed|passed|panic|npm\ err)\s*[]:![]
         | [\w.]+(?:error|exception)\b: | \S+:\d+[:\s] | (?:def|func|fn|class)\ \w+[(:<] | import\ \S+$ | //|diff\ --
         | (?:const|let|var)\ \w+\ = | from\ \S+\ import\ | "[^"]*":
    )""",
    re.VERBOSE,
)
_SYMBOL = re.compile(r"[][{}()<>=|\\/_;:\"*#$%&+~^\d]")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])\s")
_ACCENT = re.compile("[\u0300-\u036f]")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=。)|\n")
BRIEF = 160  # characters: a prompt this short is all request
ASKING = frozenset(
    {"asks", "add", "change", "remove", "fix", "investigate", "review", "explain", "lookup", "run", "git", "rename"}
    | {"typo", "format", "build", "refactor", "migrate", "design", "only"}
)
SYMBOL_SHARE = 0.2  # a line with more symbols and digits than this is not prose


class Reading(Struct, frozen=True):
    said: str
    wording: Wording  # of all that was said
    request: Wording  # of the sentences at either end that ask for something
    pasted: list[str]  # words
    said_length: int
    pasted_length: int
    list_items: int


def fold(text: str) -> str:
    """Lower case without accents, since people type both ways."""
    text = text.lower()
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).replace("’", "'")


def read(text: str, lexicon: Lexicon) -> Reading:
    text = text.strip("\ufeff \t\r\n")
    lines = [line for line in fold(_ends(text, WINDOW, WINDOW)).splitlines() if line.strip()]
    said: list[str] = []
    pasted: list[str] = []
    fences = [number for number, line in enumerate(lines) if line.lstrip().startswith("```")]
    # A fence left open may have closed in the part that was not read, so it hides nothing.
    fenced = {number for start, end in zip(fences[::2], fences[1::2], strict=False) for number in range(start, end + 1)}
    for number, line in enumerate(lines):
        (pasted if number in fenced or _is_pasted(line) else said).append(line.strip())
    words, paste = "\n".join(said), "\n".join(pasted)
    kept = _ends(words or paste, SAID_START, SAID_END)
    whole = wording(kept, lexicon)
    return Reading(
        said=kept,
        wording=whole,
        request=_request(kept, lexicon) if len(kept) > BRIEF else whole,
        pasted=words_of(_ends(paste, PASTED_START, PASTED_END)),
        said_length=len(words),
        pasted_length=len(paste),
        list_items=sum(1 for line in said if _LIST_ITEM.match(line)),
    )


def sentences(text: str) -> list[str]:
    return [sentence for sentence in map(str.strip, _SENTENCE_END.split(text)) if sentence]


def _request(said: str, lexicon: Lexicon) -> Wording:
    parts = sentences(said)
    ends = [parts[0][:BRIEF], parts[-1][-BRIEF:]]
    asking = [end for end in ends if ASKING.intersection(wording(end, lexicon).concepts)]
    return wording("\n".join(asking or ends), lexicon)


def _is_pasted(line: str) -> bool:
    if _MACHINE_LINE.match(line) or line.rstrip().endswith(("{", ");", "},")):
        return True
    if line.startswith(("    ", "\t")) and not _LIST_ITEM.match(line):
        return True
    pieces = line.split()
    plain = sum(map(str.isalpha, pieces))
    return plain <= len(pieces) / 2 and len(_SYMBOL.findall(line)) > SYMBOL_SHARE * len(line) + 1


def _ends(text: str, start: int, end: int) -> str:
    return text if len(text) <= start + end else f"{text[:start]}\n{text[-end:]}"
