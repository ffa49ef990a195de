"""Rank the files that a prompt is about. Each kind of evidence adds to a file's score, and the surest says why."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter

from msgspec import Struct

from routerd.code.graph import Graph, is_source
from routerd.code.languages import language_of
from routerd.code.mentions import Mentions, is_shaped
from routerd.code.paths import join, nearest, stem_of
from routerd.code.words import DEFINES, FULL, NAME_WORD, PATH_WORD, USES, WORD

MAX_FILES = 10
CANDIDATES = 30  # kept from each kind of evidence
MAX_NAMESAKES = 40  # a name or path that fits more files than this points at none
MAX_USERS = 3  # a name that nothing defines points at the files that use it, if they are this few
MAX_ENTRIES = 3000  # of the word index read for one prompt, most telling words first

# What each kind of evidence adds; plain words add less than 1. Tuned with scripts/bench/locate.py.
NAMED = 2.5
FRAME = 0.4
MODULE = 0.3
SYMBOL, USED_SYMBOL = 0.25, 0.3
RECENT, RECENT_DECAY = 0.9, 0.75
IN_NAMED_FOLDER = 0.5
WORD_KINDS = {WORD: 1.0, NAME_WORD: 0.3, PATH_WORD: 0.6}
HALF_SURE = 15.0  # the best file's sum over words at which it gets a half
NOT_SOURCE = 0.5  # scales what a test or a document gets from words and symbols
# What multiplies the sum.
IN_SUBFOLDER = 0.3
CENTRAL = 0.03  # for each doubling of a file's importers

LEAST_SHARE = 0.3  # of the best score, for a file to be listed
FEW_WORDS = 8  # in so short a prompt, one word that is only in a file's text does not point at it
SURE_NAME = 0.4  # the weight, shared among its definers, from which a name is taken to mean a definition

Scores = dict[str, float]


class Found(Struct, frozen=True):
    path: str
    score: float
    why: str  # one of the kinds of evidence in `locate`
    symbol: str = ""  # the name that was mentioned and that the file defines


def locate(graph: Graph, mentions: Mentions, subfolder: str, recent: Sequence[str]) -> list[Found]:
    """The likeliest files, best first. `subfolder` and `recent` are from the repository's root."""
    by_symbol, symbols = _by_symbol(graph, mentions, subfolder, recent)
    by_module = _by_module(graph, mentions)
    guessed = {
        path: score * (1 if is_source(graph.files[path]) else NOT_SOURCE)
        for path, score in _added(by_symbol, by_module, _by_words(graph, mentions)).items()
    }
    named, namesakes = _by_path(graph, _whole_paths(graph, mentions.paths, subfolder), NAMED, subfolder, recent)
    evidence = {
        "named": named,
        "stack trace": _added(*_by_path(graph, mentions.frames, FRAME, subfolder, recent)),
        "symbol": dict.fromkeys([*symbols, *by_module], 0.0),  # their scores are among the guesses
        "recent": {path: RECENT * RECENT_DECAY**age for age, path in enumerate(recent)},
        "folder": _by_folder(graph, mentions, subfolder, guessed),
        "one of that name": namesakes,
        "words": guessed,
    }
    totals = _added(*evidence.values())
    for path in totals:
        nearby = IN_SUBFOLDER * path.startswith(f"{subfolder}/")
        totals[path] *= 1 + nearby + CENTRAL * math.log2(1 + len(graph.importers.get(path, ())))
    best = sorted(totals.items(), key=lambda item: (-item[1], item[0]))[:MAX_FILES]
    return [
        Found(path, score, next(why for why in evidence if path in evidence[why]), symbols.get(path, ""))
        for path, score in best
        if score >= LEAST_SHARE * min(best[0][1], 1)
    ]


def files_meant(graph: Graph, written: str, subfolder: str) -> list[str]:
    """The files that a path may mean: from the subfolder or the root, in part, or on another machine."""
    for path in (join(subfolder, written), written):
        if path in graph.files:
            return [path]
    tail = join("", written).removeprefix("../" * written.count("../")).lstrip("/")
    lowered = f"/{tail.lower()}"
    namesakes = [path for path in graph.by_stem.under(stem_of(lowered)) if lowered in f"/{path.lower()}"]
    if fitting := [path for path in namesakes if f"/{path.lower()}.".rpartition(lowered)[2].startswith(".")]:
        at_hand = [path for path in fitting if path.lower().startswith(join(subfolder, tail).lower())]
        whole = [path for path in fitting if path.lower().endswith(lowered[1:])]
        return [path for path in at_hand if path in whole] or at_hand or nearest(whole or fitting, f"{subfolder}/")
    # An installed copy has other folders above it, and perhaps no `src`. There, a bare name is too weak a match.
    names = tail.split("/")
    installed = "site-packages" in names or "dist-packages" in names or "node_modules" in names
    endings = ("/".join(names[start:]) for start in range(1, len(names) - installed))
    return [path for ending in endings for path in (ending, f"src/{ending}") if path in graph.files][:1]


def _added(*parts: Scores) -> Scores:
    totals: Scores = defaultdict(float)
    for scores in parts:
        for path, score in scores.items():
            totals[path] += score
    return totals


def _whole_paths(graph: Graph, weights: Scores, subfolder: str) -> Scores:
    """Words in quotes are one path if a file has such a name. Otherwise they are several, as in a command."""
    spaced = [each for each in weights if " " in each and " " in "".join(files_meant(graph, each, subfolder))]
    parts = {part for written in spaced for part in written.split()}
    return {each: weights[each] for each in weights if each in spaced or not (" " in each or each in parts)}


def _by_path(
    graph: Graph, weights: Scores, scale: float, subfolder: str, recent: Sequence[str]
) -> tuple[Scores, Scores]:
    """Scores for the files that a path alone fits, and for those that share one."""
    sure: Scores = {}
    shared: Scores = {}
    for written, weight in weights.items():
        fitting = files_meant(graph, written, subfolder)
        fitting = [path for path in fitting if path in recent] or fitting
        if len(fitting) <= MAX_NAMESAKES:
            scores = sure if len(fitting) == 1 else shared
            scores |= {path: max(scores.get(path, 0), scale * weight / len(fitting)) for path in fitting}
    return sure, shared


def _by_symbol(
    graph: Graph, mentions: Mentions, subfolder: str, recent: Sequence[str]
) -> tuple[Scores, dict[str, str]]:
    """Scores, and for each file the name that most surely means one of its definitions."""
    sums: Scores = defaultdict(float)
    sure: list[tuple[float, str, str]] = []
    for name, weight in mentions.names.items():
        if not (definers := graph.words.count(DEFINES + name)):
            if is_shaped(name) and graph.words.count(USES + name) <= MAX_USERS:
                for file in graph.holding(USES + name):
                    sums[file.path] += USED_SYMBOL * weight / MAX_USERS
        elif definers <= MAX_NAMESAKES:
            entries = [(graph.numbered[entry >> 8], entry & FULL) for entry in graph.words.entries(DEFINES + name)]
            near = [
                (file, strength)
                for file, strength in entries
                if file.path in recent or file.path.startswith(f"{subfolder}/")
            ]
            entries = near or [(file, strength) for file, strength in entries if not file.is_test] or entries
            for file, strength in entries:
                sums[file.path] += weight * strength / FULL / len(entries)
                if weight / len(entries) >= SURE_NAME:
                    sure.append((weight / len(entries), file.path, name))
    scores = {
        path: SYMBOL * math.sqrt(total) for path, total in heapq.nlargest(CANDIDATES, sums.items(), key=itemgetter(1))
    }
    return scores, {path: name for _, path, name in sorted(sure) if path in scores}


def _by_module(graph: Graph, mentions: Mentions) -> Scores:
    """The files that dotted names such as `app.payments.ledger.post` lead to."""
    scores: Scores = {}
    for parts in mentions.modules:
        for end in range(len(parts), 1, -1):
            tail = f"/{'/'.join(parts[:end])}."
            namesakes = graph.by_stem.under(parts[end - 1].lower())
            if fitting := [path for path in namesakes if tail in f"/{path}" and language_of(path)]:
                scores |= dict.fromkeys(fitting[:MAX_NAMESAKES], MODULE / len(fitting))
                break
    return scores


def _by_folder(graph: Graph, mentions: Mentions, subfolder: str, candidates: Iterable[str]) -> Scores:
    scores: Scores = {}
    for written in mentions.paths:
        for folder in {join(subfolder, written), join("", written)} - {""}:
            inside = [path for path in candidates if path.startswith(f"{folder}/")]
            scores |= dict.fromkeys(inside + list(graph.by_folder.under(folder))[:CANDIDATES], IN_NAMED_FOLDER)
    return scores


def _by_words(graph: Graph, mentions: Mentions) -> Scores:
    """BM25 over each file's text, the names that it defines and its path."""
    index, total = graph.words, graph.sources + 1
    wanted = []
    for stem, weight in mentions.words.items():
        counts = {kind: index.count(kind + stem) for kind in WORD_KINDS}
        rarity = math.log(1 + total / (counts[WORD] + 1)) * weight / FULL
        for kind, share in WORD_KINDS.items():
            if count := counts[kind]:
                wanted.append((count / rarity / share, count, kind + stem, rarity * share))
    sums: defaultdict[int, float] = defaultdict(float)
    hits: Counter[int] = Counter()
    few = len(mentions.words) <= FEW_WORDS
    budget = MAX_ENTRIES
    for _, count, key, weight in sorted(wanted):
        if (budget := budget - count) < 0:
            break
        entries = index.entries(key)
        for entry in entries:
            sums[entry >> 8] += weight * (entry & FULL)
        if few:
            hits.update([entry >> 8 for entry in entries] * (1 if key[0] == WORD else 2))
    candidates = [(number, sums[number]) for number, count in hits.items() if count > 1] if few else sums.items()
    top = heapq.nlargest(CANDIDATES, candidates, key=itemgetter(1))
    return {graph.numbered[number].path: score / (top[0][1] + HALF_SURE) for number, score in top}
