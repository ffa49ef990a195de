"""Patterns in the outcomes that chance does not explain, each with the edit that would answer it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from routerd.code.critical import spaced
from routerd.learning import chance
from routerd.learning.learner import lesson_of
from routerd.learning.observations import Observation
from routerd.learning.shifts import telling
from routerd.routing.account import Account
from routerd.routing.assessment import DEMANDS
from routerd.routing.ladder import HARD, Ladder
from routerd.routing.policy import DIALS
from routerd.routing.route import Route
from routerd.routing.session import CLIENT_DEFAULT, Session
from routerd.tuning.edits import Edit
from routerd.tuning.replays import Replays

FALSE_ALARMS = 0.01  # the chance that noise yields any finding, shared among all that are tried
MIN_FAILURES = 5  # outside the worst session, since one bad afternoon is one piece of evidence
MIN_EXCESS = 1.5  # how many times the expected rate a group must beat to be worth an edit
SLIPS = 0.05  # turns that fail whatever their route
MIN_TOP_TURNS = 5
MIN_MOVED = 3  # of the turns that a finding rests on, when its edit is replayed
MAX_REPLAYS = 8
BROAD = 100  # an edit that touches all work must be this many times clearer than a narrow one, to come before it
MIN_SHADOW_RUNS, SHADOW_PASSES = 10, 0.7  # the second bounds the pass rate's 95% interval from below
COMMON_WORD = 0.25  # a word in more of the prompts than this marks nothing
TERM = re.compile(r"[a-z][a-z0-9]{3,29}")
PLAIN_FOLDER = re.compile(r"[^*]{1,190}")  # one that a glob can name


class Finding(Struct, frozen=True):
    edit: Edit
    title: str
    evidence: list[str]
    stronger: bool  # whether the edit is meant to raise routes, or lower them


class _Suspect(NamedTuple):
    edit: Edit
    title: str
    subject: str  # as in "12 of 20 turns ..."
    turns: list[Observation]  # on routes that the edit could raise
    on_top: Sequence[Observation] = ()  # like turns, on routes that serve every demand
    foreseen: bool = False  # the router knew that these were at risk, and was not allowed to act


def findings(turns: Sequence[Observation], replays: Replays, prompts: Mapping[str, str]) -> list[Finding]:
    present = replays.serves()
    told = {lesson.id for lesson in telling([lesson_of(turn) for turn in turns])}
    # A turn that the present settings would already send higher has been answered.
    own = [turn for turn in turns if turn.id in told and turn.id in present and present[turn.id] <= turn.serves]
    found = []
    if sum(turn.outcome == "bad" for turn in own) >= MIN_FAILURES:
        suspects = [*_settings(own, replays), *_kinds(own, replays), *_areas(own), *_terms(own, prompts)]
        found = list(_convicted(suspects, own, replays))
    raised = {_subject(finding.edit) for finding in found}
    spare = _spare([turn for turn in turns if turn.voice == "shadow" and turn.outcome != "unknown"], replays)
    return found + [finding for finding in spare if _subject(finding.edit) not in raised]


def dial_edit(dial: str) -> Edit:
    return Edit("routing", "dial", dial)


def _convicted(suspects: list[_Suspect], turns: Sequence[Observation], replays: Replays) -> Iterator[Finding]:
    """The clearest first. Its turns then leave the pool, so that no failure is explained twice."""
    pool, tried = {turn.id: turn for turn in turns}, len(suspects)
    suspects = [suspect for suspect in suspects if len(_failures(suspect.turns)) >= MIN_FAILURES]
    for _attempt in range(MAX_REPLAYS):
        clear = [(odds, each) for each in suspects if (odds := _by_chance(each, pool)) * tried <= FALSE_ALARMS]
        if not clear:
            return
        _, suspect = min(clear, key=lambda pair: pair[0] * (1 if pair[1].edit.adds else BROAD))
        suspects.remove(suspect)
        if sum(step > 0 for step in _steps(suspect.edit, _failures(suspect.turns), replays)) < MIN_MOVED:
            continue
        group = [pool.pop(turn.id) for turn in suspect.turns if turn.id in pool]
        suspects = [each for each in suspects if _subject(each.edit) != _subject(suspect.edit)]
        failed, top = _failures(group), suspect.on_top
        if len(top) >= MIN_TOP_TURNS and len(_failures(top)) / len(top) >= len(failed) / len(group) / 2:
            continue  # the strongest routes fail here too, so paying more would not help
        evidence = [
            f"{len(failed)} of {len(group)} turns {suspect.subject} went badly, "
            f"in {len({turn.session for turn in failed})} sessions; "
            f"the prediction was {sum(turn.too_weak for turn in group):.1f}.",
            f"Of your other {len(pool)} turns, {len(_failures(list(pool.values())))} did.",
            *([f"On the strongest routes, {len(_failures(top))} of {len(top)} such turns did."] if top else []),
        ]
        yield Finding(suspect.edit, suspect.title, evidence, stronger=True)


def _by_chance(suspect: _Suspect, pool: Mapping[str, Observation]) -> float:
    """The chance that this many of all failures fall in the group, if they fall as predicted or else evenly.

    Shares of the failures do not depend on how often the user reports one.
    """
    group = [turn for turn in suspect.turns if turn.id in pool]
    sessions = Counter(turn.session for turn in _failures(group))
    hits = sessions.total() - max(sessions.values(), default=0)
    if hits < MIN_FAILURES:
        return 1.0
    worst = sessions.most_common(1)[0][0]
    expected, failures = 0.0, 0
    for voice in {turn.voice for turn in group}:
        inside, everyone = (
            [t for t in each if t.voice == voice and t.session != worst] for each in (group, pool.values())
        )
        if failed := len(_failures(everyone)):
            risks = [sum(SLIPS + turn.too_weak for turn in each) for each in (inside, everyone)]
            share = max(len(inside) / len(everyone), 0 if suspect.foreseen else risks[0] / risks[1])
            expected += failed * MIN_EXCESS * share / (1 + (MIN_EXCESS - 1) * share)
            failures += failed
    return chance.at_least(hits, failures, expected / failures)


def _settings(turns: Sequence[Observation], replays: Replays) -> Iterator[_Suspect]:
    def raised(edit: Edit) -> list[Observation]:
        serves = replays.serves(edit)
        return [turn for turn in turns if serves[turn.id] > turn.serves]

    policy, catalog = replays.router.policy, replays.router.catalog
    if policy.dial != DIALS[-1]:
        dial = DIALS[DIALS.index(policy.dial) + 1]
        subject = f"that {dial} would have sent higher"
        yield _Suspect(dial_edit(dial), f"Turn the dial up to {dial}", subject, raised(dial_edit(dial)))
    models = list({rung.model.name: rung.model for rung in _ladder(replays).open}.values())
    models.sort(key=lambda model: model.rank)
    if len(models) > 1:
        weakest, floor = models[:2]
        group = [turn for turn in turns if catalog.find(Route.parse(turn.route).model) == weakest]
        title = f"Stop using {weakest.name}"
        yield _Suspect(Edit("routing", "floor", floor.name), title, f"on {weakest.name}", group)
    if sum(turn.outcome == "bad" and turn.too_weak >= 0.5 for turn in turns) >= MIN_FAILURES:
        edit = Edit("routing", "ceiling", CLIENT_DEFAULT.model)
        yield _Suspect(edit, f"Allow {edit.value}", "that the ceiling held down", raised(edit), foreseen=True)


def _kinds(turns: Sequence[Observation], replays: Replays) -> Iterator[_Suspect]:
    rungs = [rung for rung in _ladder(replays).open if not rung.reserve]
    for kind, own in _grouped(turns, lambda turn: [turn.kind]).items():
        for serves in {rung.serves for rung in rungs} - {0}:
            route = str(min((rung for rung in rungs if rung.serves == serves), key=lambda rung: rung.dearness).route)
            # A rule replaces the choice, so it keeps to work that seems easier than its route, lest it lower some.
            edit = _rule(kind, DEMANDS[:serves], route)
            below = [turn for turn in own if turn.serves < serves]
            yield _Suspect(edit, f"Send {kind} work to {route}", f"of {kind} work below {route}", below, _split(own)[1])


def _areas(turns: Sequence[Observation]) -> Iterator[_Suspect]:
    for repository, here in _grouped(turns, lambda turn: [turn.repository]).items():
        for area, own in _grouped(here, lambda turn: [turn.area] if PLAIN_FOLDER.fullmatch(turn.area) else []).items():
            edit = Edit("", "critical_paths", f"/{area}/", adds=True, repository=repository)
            yield _Suspect(edit, f"Treat {area} as critical", f"in {area} on cheaper routes", *_split(own))


def _terms(turns: Sequence[Observation], prompts: Mapping[str, str]) -> Iterator[_Suspect]:
    def words(turn: Observation) -> list[str]:
        # A follow-up's words, such as "still" and "again", go with failure without making the work hard.
        assessment = turn.forecast.assessment
        alone = assessment.reaction == "none" and assessment.follows < 0.5
        return sorted(filter(TERM.fullmatch, set(spaced(prompts.get(turn.id, "")).split()))) if alone else []

    stored = sum(turn.id in prompts for turn in turns)
    for word, own in _grouped(turns, words).items():
        if MIN_FAILURES < len(own) <= COMMON_WORD * stored:
            edit = Edit("code", "hard_terms", word, adds=True)
            yield _Suspect(edit, f'Treat "{word}" as a hard term', f'that say "{word}" on cheaper routes', *_split(own))


def _spare(runs: Sequence[Observation], replays: Replays) -> Iterator[Finding]:
    """Only a shadow run shows that a cheaper route would have done. A success on a dear one does not."""
    runs = list({run.repeats: run for run in reversed(runs)}.values())  # the latest of each turn

    def proven(edit: Edit, title: str, subject: str, group: Sequence[Observation]) -> Iterator[Finding]:
        passed = [run for run in group if run.outcome == "good"]
        sure = len(group) >= MIN_SHADOW_RUNS and chance.interval(len(passed), len(group))[0] >= SHADOW_PASSES
        if sure and sum(step < 0 for step in _steps(edit, passed, replays)) >= MIN_MOVED:
            evidence = f"{len(passed)} of {len(group)} shadow runs {subject} passed their tests."
            yield Finding(edit, title, [evidence], stronger=False)

    if replays.router.policy.dial != DIALS[0]:
        dial = DIALS[DIALS.index(replays.router.policy.dial) - 1]
        yield from proven(dial_edit(dial), f"Turn the dial down to {dial}", "on a cheaper route", runs)
    for kind, own in _grouped(runs, lambda run: [run.kind]).items():
        route, group = max(_grouped(own, lambda run: [run.route]).items(), key=lambda item: len(item[1]))
        demands = sorted({run.forecast.assessment.demand for run in group} - {HARD})
        if demands and replays.router.catalog.find(Route.parse(route).model):
            edit = _rule(kind, [DEMANDS[demand] for demand in demands], route)
            yield from proven(edit, f"Send {kind} work to {route}", f"of {kind} work on {route}", group)


def _steps(edit: Edit, turns: Sequence[Observation], replays: Replays) -> list[int]:
    """By how many demands the edit raises the route of each of these turns."""
    now, then = replays.serves(), replays.serves(edit)
    return [then[turn.repeats] - now[turn.repeats] for turn in turns if turn.repeats in now]


def _ladder(replays: Replays) -> Ladder:
    router = replays.router
    own = router.catalog.find(CLIENT_DEFAULT.model)
    assert own, "the catalog always holds the client's default"
    return Ladder(router.policy, router.catalog, own, Session(), Account(), 0.0)


def _rule(kind: str, difficulties: Sequence[str], route: str) -> Edit:
    return Edit("routing", "matrix", {"kind": kind, "difficulty": list(difficulties), "route": route}, adds=True)


def _subject(edit: Edit) -> str:
    """Two edits with the same subject would be at odds."""
    if isinstance(edit.value, dict):
        return str(edit.value["kind"])
    return edit.id if edit.adds else edit.key


def _grouped(turns: Sequence[Observation], names: Callable[[Observation], list[str]]) -> dict[str, list[Observation]]:
    groups = defaultdict(list)
    for turn in turns:
        for name in names(turn):
            groups[name].append(turn)
    return groups


def _split(turns: Sequence[Observation]) -> tuple[list[Observation], list[Observation]]:
    return [turn for turn in turns if turn.serves < HARD], [turn for turn in turns if turn.serves == HARD]


def _failures(turns: Sequence[Observation]) -> list[Observation]:
    return [turn for turn in turns if turn.outcome == "bad"]
