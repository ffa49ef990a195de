"""What a bare "yes" says yes to."""

import re

from routerd.routing.reading import Reading, fold, sentences
from routerd.routing.wording import DENIED, Lexicon, Wording, wording

REPLY_WINDOW = 1500  # characters read at the end of a reply
OFFER_LENGTH = 400
BARE_WORDS = 12

AGREEING = frozenset({"yes", "go", "option", "fix", "build"})
NO_TASK = AGREEING | {"praise", "only", "whole", "plan", "also", "not", "add", "change", "deep", "offer", "asks"}

_PICK = re.compile(r"(?<![\w'])(\d|(?<=option )[a-e]|^[a-e]$)(?![\w'])")


def agrees(reading: Reading) -> bool:
    """Whether a prompt sets off work without saying what it is."""
    said = reading.wording
    if reading.pasted or not _is_bare(said) or said.concepts[:1] == ["not"] or "asks" in said.concepts:
        return False
    if not said.concepts:
        return len(said.words) <= 2 and bool(_PICK.search(reading.said))
    # "Fix it" agrees, but "fix the footer" has a task of its own.
    return bool(AGREEING.intersection(said.concepts)) and (
        len(said.words) <= 2 or not {"yes", "go", "option"}.isdisjoint(said.concepts)
    )


def accepted(reading: Reading, reply: str, lexicon: Lexicon) -> str:
    """The part of the previous reply that offers the work a prompt agrees to, or nothing."""
    if not reply or not agrees(reading):
        return ""
    reply = fold(reply[-REPLY_WINDOW:])
    if len(picks := _PICK.findall(reading.said)) == 1:
        item = rf"(?m)(?:^|\s)[*(]*(?:option )?{picks[0]}[.):]\**\s+([^\n]+?)(?=\s\(?\w[.)]\s|$)"
        if items := re.findall(item, reply):
            return str(items[-1])
    parts = sentences(reply[-OFFER_LENGTH:])
    for number in reversed(range(len(parts))[-2:]):
        said = wording(parts[number], lexicon)
        if {"asks", "offer"}.intersection(said.concepts):
            # "Shall I go ahead?" points back at what came before it.
            points_back = _is_bare(said) or said.concepts.count("lookup") == 1 == len(set(said.concepts) - NO_TASK)
            return " ".join(parts[0 if points_back else number :])
    return ""


def _is_bare(said: Wording) -> bool:
    return len(said.words) <= BARE_WORDS and all(c in NO_TASK or c.startswith(DENIED) for c in said.concepts)
