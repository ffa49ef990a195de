"""The words of a text, and the concepts that they stand for in any of the languages known."""

import re

from msgspec import Struct

# Terms and their concepts, longest first, under the term's first characters. A whole word ends in a space.
# A misspelling is under its whole self.
Lexicon = dict[str, tuple[tuple[str, str], ...]]
LEXICON_KEY = 2

DENIED = "¬"  # marks a word or concept that a negation reaches
NEGATION_REACH = 8  # words, within a clause

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # each character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]{{1,24}}(?:'[a-z]{{1,2}}\b)?|\d+|[?!/@`\n、。,—]|[.;:](?!\w)")
_STOPS = frozenset([*"?!\n、。,—.;:", "but", "just", "only"])
# Words that are quoted, or part of a name, are talked about rather than meant.
_MENTION = re.compile(
    r"""`[^`\n]{1,80}` | "[^"\n]{1,80}" | (?<!\w)'[^'\n]{1,60}'(?!\w) | [“«「][^”»」\n]{1,80}[”»」]
        | (?<![\w/.@-])[\w@-]+(?:[_/.]\w[\w-]*+)++""",
    re.VERBOSE | re.ASCII,
)


class Wording(Struct, frozen=True):
    words: list[str]
    concepts: list[str]


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def wording(text: str, lexicon: Lexicon) -> Wording:
    words = words_of(_MENTION.sub(" ` ", text))
    found = _concepts(words, lexicon)
    denied: set[int] = set()
    for start, (end, concept) in found.items():
        if concept == "not":
            denied.update(_clause(words, range(end, min(end + NEGATION_REACH, len(words)))))
        elif concept == "not, after":
            denied.update(_clause(words, range(start - 1, max(start - 2 * NEGATION_REACH, -1), -1)))
    return Wording(
        [DENIED + word if number in denied else word for number, word in enumerate(words)],
        [DENIED + concept if number in denied else concept for number, (_, concept) in found.items()],
    )


def _concepts(words: list[str], lexicon: Lexicon) -> dict[int, tuple[int, str]]:
    """Where each term starts, with its end and its concept."""
    text = " ".join(words) + " "
    found = {}
    at = end = 0
    for number, word in enumerate(words):
        if number >= end:
            for term, concept in lexicon.get(word) or lexicon.get(text[at : at + LEXICON_KEY], ()):
                if text.startswith(term, at):
                    end = number + len(term.split())
                    found[number] = (end, concept)
                    break
        at += len(word) + 1
    return found


def _clause(words: list[str], numbers: range) -> range:
    return numbers[: next((count for count, number in enumerate(numbers) if words[number] in _STOPS), None)]
