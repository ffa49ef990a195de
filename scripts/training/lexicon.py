"""Compile concepts.txt into the form that the assessor looks words up in."""

from collections import defaultdict
from pathlib import Path

from routerd.routing.wording import LEXICON_KEY, Lexicon, words_of
from routerd.routing.reading import fold

CONCEPTS = Path(__file__).with_name("concepts.txt")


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


LEXICON = compile_lexicon(CONCEPTS.read_text(encoding="utf-8"))
