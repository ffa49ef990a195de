"""Rank the files that a prompt is about. Each kind of evidence adds to a file's score, and the strongest says why."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

from msgspec import Struct

from routerd.code.graph import Graph, is_source
from routerd.code.languages import language_of
from routerd.code.mentions import CAPITALISED, PLAIN, Mentions
from routerd.code.paths import join, nearest, stem_of
from routerd.code.words import DEFINES, FULL, NAME_WORD, PATH_WORD, WORD, stems

MAX_FILES = 10
CANDIDATES = 30  # kept from each kind of evidence
MAX_NAMESAKES = 40  # a name or path that fits more files than this points at none
MAX_ENTRIES = 6000  # of the word index read for one prompt, rarest words first

# What each kind of evidence adds. Plain words add less than 1. Tuned with scripts/bench/locate.py.
NAMED = 2.5
MODULE = 0.3
FRAME = 0.4
SYMBOL = 0.25
RECENT, RECENT_DECAY = 0.9, 0.75
IN_NAMED_FOLDER, IN_SUBFOLDER = 0.5, 0.2
CENTRAL = 0.03  # for each doubling of a file's importers
NOT_SOURCE = 0.5  # scales what a test or a document gets from words and symbols
WORD_KINDS = {WORD: 1.0, NAME_WORD: 0.3, PATH_WORD: 0.6}
HALF_SURE = 25.0  # the best file's sum over words at which it gets half of the most that words can give
LEAST_SHARE = 0.25  # of the best score

# Words that any session uses, whatever it is about. They help to rank files, but cannot alone point at one.
SESSION_WORDS = frozenset(
    stem
    for word in """add ahead branch bug build change check checkout clean code commit continue diff error everything
    explain fail file fine fix function git go good great help issue keep line list look main make merge need new next
    nice ok okay one plan pr proceed project pull push rebase remove rename repo retry revert review right run see show
    start status step stop summarize sure tell test thank thing think time try typo undo update wait want work write
    wrong yes""".split()  # noqa: SIM905
    for stem in stems(word)
)


class Found(Struct, frozen=True):
    path: str
    score: float
    why: str  # "named", "stack trace", "symbol", "folder", "recent" or "words"
    symbol: str = ""  # the name that was mentioned and that the file defines


def locate(graph: Graph, mentions: Mentions, subfolder: str, recent: Sequence[str]) -> list[Found]:
    """The likeliest files, best first. `subfolder` and `recent` are from the repository's root."""
    symbols: dict[str, str] = {}
    by_symbol = _by_symbol(graph, mentions, subfolder, symbols)
    by_words = _by_words(graph, mentions)
    for scores in (by_symbol, by_words):
        for path in scores:
            scores[path] *= 1 if is_source(graph.files[path]) else NOT_SOURCE
    evidence = {
        "named": _by_path(graph, dict.fromkeys(mentions.paths, NAMED), subfolder, recent),
        "stack trace": _by_path(
            graph, {path: FRAME * weight for path, weight in mentions.frames.items()}, subfolder, recent
        ),
        "symbol": _by_module(graph, mentions, by_symbol),
        "folder": _by_folder(graph, mentions, subfolder, [*by_symbol, *by_words]),
        "recent": {path: RECENT * RECENT_DECAY**age for age, path in enumerate(recent)},
        "words": by_words,
    }
    totals: defaultdict[str, float] = defaultdict(float)
    for scores in evidence.values():
        for path, score in scores.items():
            totals[path] += score
    for path in totals:
        nearby = IN_SUBFOLDER * (bool(subfolder) and path.startswith(f"{subfolder}/"))
        totals[path] *= 1 + nearby + CENTRAL * math.log2(1 + len(graph.importers.get(path, ())))
    best = sorted(totals.items(), key=lambda item: (-item[1], item[0]))[:MAX_FILES]
    if best and best[0][0] in evidence["named"]:  # what else is named stands out the same
        least = LEAST_SHARE * NAMED / 2
    else:
        least = LEAST_SHARE * best[0][1] if best else 0
    return [
        Found(path, score, _why(evidence, path, symbols), symbols.get(path, ""))
        for path, score in best
        if score >= least
    ]


def _why(evidence: dict[str, dict[str, float]], path: str, symbols: dict[str, str]) -> str:
    return (
        next(why for why, scores in evidence.items() if path in scores and (why != "symbol" or path in symbols))
        if any(path in scores for why, scores in evidence.items() if why != "symbol") or path in symbols
        else "words"
    )


def _by_path(graph: Graph, weights: dict[str, float], subfolder: str, recent: Sequence[str]) -> dict[str, float]:
    scores: dict[str, float] = {}
    for written, weight in weights.items():
        fitting = files_meant(graph, written, subfolder)
        fitting = [path for path in fitting if path in recent] or fitting
        if len(fitting) <= MAX_NAMESAKES:
            for path in fitting:
                scores[path] = max(scores.get(path, 0), weight / len(fitting))
    return scores


def files_meant(graph: Graph, written: str, subfolder: str) -> list[str]:
    """The files that a path may mean: from the subfolder or the root, in part, or on another machine."""
    for path in (join(subfolder, written), written):
        if path in graph.files:
            return [path]
    tail = join("", written).lstrip("./") if "/" in written else written
    lowered = f"/{tail.lower()}"
    namesakes = [(path, f"/{path.lower()}") for path in graph.by_stem.under(stem_of(lowered))]
    if inside := [
        path for path, whole in namesakes if whole.endswith(lowered) or whole.rpartition(".")[0].endswith(lowered)
    ]:
        return nearest(inside, f"{subfolder}/")
    # An installed copy has other folders above it, and perhaps no `src`. A bare name is too weak a match.
    around = [
        path
        for path, whole in namesakes
        if lowered.endswith(whole.rpartition("/src")[2] if "/src/" in whole else whole)
        and ("/" in path or "-packages/" not in tail)
    ]
    return [max(around, key=len)] if around else []


def _by_symbol(graph: Graph, mentions: Mentions, subfolder: str, symbols: dict[str, str]) -> dict[str, float]:
    """Also fills `symbols` with the best name for each file, where it was plainly written as one."""
    sums: defaultdict[str, float] = defaultdict(float)
    best: dict[str, float] = {}
    for name, weight in mentions.names.items():
        count = graph.words.count(DEFINES + name)
        if not 0 < count <= MAX_NAMESAKES or (
            name.isalpha()
            and name[1:].islower()
            and weight < 1 + 2 * CAPITALISED + 1
            and SESSION_WORDS.issuperset(stems(name))
        ):
            continue
        entries = [(graph.numbered[entry >> 8], entry & FULL) for entry in graph.words.entries(DEFINES + name)]
        rivals = sum(not file.is_test for file, _ in entries) or count
        for file, strength in entries:
            score = weight * strength / FULL / (count if file.is_test else rivals)
            sums[file.path] += score
            if score > best.get(file.path, 3 * PLAIN):
                best[file.path], symbols[file.path] = score, name
    return {
        path: SYMBOL * math.sqrt(total) for path, total in heapq.nlargest(CANDIDATES, sums.items(), key=itemgetter(1))
    }


def _by_module(graph: Graph, mentions: Mentions, scores: dict[str, float]) -> dict[str, float]:
    """Adds the files that dotted names such as `app.payments.ledger.post` lead to."""
    modules: dict[str, float] = {}
    for parts in mentions.modules:
        for end in range(min(len(parts), 10), 1, -1):
            tail = "/" + "/".join(parts[:end])
            namesakes = graph.by_stem.under(parts[end - 1].lower())
            if fitting := [
                path for path in namesakes if f"/{path}".rpartition(".")[0].endswith(tail) and language_of(path)
            ]:
                modules |= dict.fromkeys(fitting[:MAX_NAMESAKES], MODULE / len(fitting))
                break
    return scores | {path: score + scores.get(path, 0) for path, score in modules.items()}


def _by_folder(graph: Graph, mentions: Mentions, subfolder: str, candidates: list[str]) -> dict[str, float]:
    scores: dict[str, float] = {}
    for written in mentions.paths:
        for folder in {join(subfolder, written), join("", written)} - {""}:
            inside = [path for path in candidates if path.startswith(f"{folder}/")]
            inside += list(graph.by_folder.under(folder))[:CANDIDATES]
            scores |= dict.fromkeys(inside, IN_NAMED_FOLDER)
    return scores


def _by_words(graph: Graph, mentions: Mentions) -> dict[str, float]:
    """BM25 over each file's text, the names that it defines and its path."""
    if SESSION_WORDS.issuperset(mentions.words):
        return {}
    index, total = graph.words, graph.sources + 1
    wanted = []
    for stem, weight in mentions.words.items():
        rarity = math.log(1 + total / (index.count(WORD + stem) + 1)) * weight / FULL
        wanted += [
            (count, kind + stem, rarity * share)
            for kind, share in WORD_KINDS.items()
            if (count := index.count(kind + stem))
        ]
    sums: defaultdict[int, float] = defaultdict(float)
    budget = MAX_ENTRIES
    for count, key, weight in sorted(wanted, key=lambda each: each[0] / each[2]):
        if (budget := budget - count) < 0 and sums:
            break
        for entry in index.entries(key)[:MAX_ENTRIES]:
            sums[entry >> 8] += weight * (entry & FULL)
    top = heapq.nlargest(CANDIDATES, sums.items(), key=itemgetter(1))
    return {graph.numbered[number].path: score / (top[0][1] + HALF_SURE) for number, score in top}
