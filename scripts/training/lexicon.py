"""Compile concepts.txt into the form that the assessor looks words up in."""

from collections import Counter, defaultdict
from pathlib import Path

from routerd.routing.reading import fold
from routerd.routing.wording import LEXICON_KEY, Lexicon, wording, words_of

CONCEPTS = Path(__file__).with_name("concepts.txt")
WRITTEN = Path(__file__).parent.parent / "prompts"
LONG_WORD, OFTEN = 6, 3


def compile_lexicon(text: str) -> Lexicon:
    terms: dict[str, str] = {}
    concept = ""
    for line in text.splitlines():
        if line.startswith("["):
            concept = line.strip("[]")
        elif not line.startswith("#"):
            for term in line.split():
                terms.setdefault(" ".join(words_of(fold(term))) + ("" if term.endswith("*") else " "), concept)
    lexicon = defaultdict(list)
    for term in sorted(terms, key=len, reverse=True):
        lexicon[term[:LEXICON_KEY]].append((term, terms[term]))
    return {key: tuple(found) for key, found in lexicon.items()}


def misspellings(lexicon: Lexicon, text: str) -> Lexicon:
    """For each long word that `text` often uses for a concept: that word with a letter dropped, or two swapped."""
    counts = Counter(words_of(fold(text)))
    found: Lexicon = {}
    for word, count in counts.items():
        if (
            len(word) >= LONG_WORD
            and word.isascii()
            and count >= OFTEN
            and (concepts := wording(word, lexicon).concepts)
        ):
            for typo in typos(word):
                if typo not in counts and not wording(typo, lexicon).concepts:
                    found.setdefault(typo, ((typo, concepts[0]),))
    return found


def typos(word: str) -> list[str]:
    inside = range(1, len(word) - 1)
    dropped = [word[:at] + word[at + 1 :] for at in inside]
    return dropped + [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in inside]


LEXICON = compile_lexicon(CONCEPTS.read_text(encoding="utf-8"))
_WELL_SPELT = [path.read_text(encoding="utf-8") for path in sorted(WRITTEN.glob("*.jsonl")) if path.stem != "typos"]
LEXICON |= misspellings(LEXICON, " ".join(_WELL_SPELT))
