"""Proposed edits to the settings: reviewing, applying, dismissing and undoing them. Call these in a thread."""

import hashlib
import threading
import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, json

from routerd import files
from routerd.errors import UserError
from routerd.figures import counted
from routerd.learning.observations import observe
from routerd.ledger import marks
from routerd.ledger.history import history
from routerd.ledger.ledger import Ledger
from routerd.ledger.stats import Scope
from routerd.routing.policy import DIALS
from routerd.routing.router import Router
from routerd.tuning.edits import BYTE_ORDER_MARK, Edit
from routerd.tuning.findings import MIN_FAILURES, Finding, dial_edit, findings
from routerd.tuning.replays import Outlook, Replays

MAX_TURNS = 1500  # the latest; every proposal replays them all
MAX_PROMPT = 2000  # characters that are searched for terms
APPLIED, DISMISSED = "tune.applied:", "tune.dismissed:"
NOTHING_TO_UNDO = "Nothing to undo"  # how the answer begins where the user has edited that setting since

_changing = threading.RLock()


class Proposal(Struct, frozen=True):
    id: str  # the same for the same edit, whenever it is proposed
    title: str
    evidence: list[str]
    file: str
    diff: str
    outlook: Outlook  # to compare with `Review.present`
    edit: Edit
    dismissed: bool


class Applied(Struct, frozen=True):
    id: str
    title: str
    at: float
    file: str
    diff: str
    backup: str | None  # None where there was no file
    edit: Edit
    previous: Any  # what the key held
    written: str  # a hash of the file afterwards


class Review(Struct, frozen=True):
    turns: int
    outcomes: int
    summary: str
    proposals: list[Proposal]
    applied: list[Applied]  # what can be undone, latest first
    dial: str
    present: Outlook
    dials: dict[str, Outlook]


class _Study(NamedTuple):
    turns: int
    bad: int
    good: int
    present: Outlook
    dials: dict[str, Outlook]
    findings: list[tuple[Finding, Outlook]]


def review(ledger: Ledger, router: Router, scope: Scope) -> Review:
    study = _study(ledger, router, scope, ledger.revision)
    with ledger.reading() as connection:
        dismissed = marks.read(connection, DISMISSED)
    proposals = []
    for finding, outlook in study.findings:
        edit, file = finding.edit, finding.edit.file(ledger.home)
        try:
            before = edit.read(ledger.home)
            if edit.is_made(before):
                continue
            diff = _diff(file, before, edit.made(before, ledger.home))
        except UserError:
            continue  # such as a floor above the ceiling, or a repository that is gone
        seen = edit.id in dismissed
        proposals.append(Proposal(edit.id, finding.title, finding.evidence, str(file), diff, outlook, edit, seen))
    return Review(
        turns=study.turns,
        outcomes=study.good + study.bad,
        summary=_summary(study, proposals),
        proposals=proposals,
        applied=_applied(ledger),
        dial=router.policy.dial,
        present=study.present,
        dials=study.dials,
    )


def apply(ledger: Ledger, router: Router, scope: Scope, ids: Sequence[str] = ()) -> list[Applied]:
    """Make these proposals, or all that are not dismissed. The daemon must then reload its configuration."""
    with _changing:
        proposals = review(ledger, router, scope).proposals
        chosen = _chosen(proposals, ids) if ids else [each for each in proposals if not each.dismissed]
        return [make(ledger, proposal.edit, proposal.title) for proposal in chosen]


def make(ledger: Ledger, edit: Edit, title: str) -> Applied:
    """Make one edit so that it can be undone."""
    home, file = ledger.home, edit.file(ledger.home)
    with _changing, ledger.writing() as connection:
        before = edit.read(home)
        after = edit.made(before, home)
        backup = str(files.back_up(file, home.backups)) if file.exists() else None
        diff, previous = _diff(file, before, after), edit.present(before)
        applied = Applied(edit.id, title, time.time(), str(file), diff, backup, edit, previous, written=_hash(after))
        marks.write(connection, APPLIED + edit.id, json.encode(applied).decode())
        marks.remove(connection, DISMISSED + edit.id)
        files.write(file, after)  # last, so that a failure leaves neither the change nor its record
    return applied


def dismiss(ledger: Ledger, router: Router, scope: Scope, ids: Sequence[str]) -> list[Proposal]:
    chosen = _chosen(review(ledger, router, scope).proposals, ids)
    with ledger.writing() as connection:
        for proposal in chosen:
            marks.write(connection, DISMISSED + proposal.id, proposal.title)
    return chosen


def undo(ledger: Ledger, id: str | None = None) -> str:
    """Take back an applied edit, by default the latest, or a dismissal. Says what was done."""
    with _changing, ledger.writing() as connection:
        if title := marks.read(connection, DISMISSED).get(id or ""):
            marks.remove(connection, f"{DISMISSED}{id}")
            return f"No longer dismissed: {title}."
        applied = next((each for each in _applied(ledger) if id in (None, each.id)), None)
        if not applied:
            what = f"{id} was not" if id else "nothing was"
            raise UserError(f"{what} applied by tune. See `routerctl tune`.")
        marks.remove(connection, APPLIED + applied.id)
        return _take_back(ledger, applied)


def _take_back(ledger: Ledger, applied: Applied) -> str:
    edit, file = applied.edit, Path(applied.file)
    text = edit.read(ledger.home)
    if not edit.is_made(text):
        return f"{NOTHING_TO_UNDO}: {edit.key} in {file} has been changed since, and is left as it is."
    files.back_up(file, ledger.home.backups)
    untouched = _hash(text) == applied.written
    if untouched and not applied.backup:
        file.unlink()
    elif untouched and applied.backup and Path(applied.backup).exists():
        files.write(file, Path(applied.backup).read_bytes())
    else:
        files.write(file, edit.taken_back(text, applied.previous, ledger.home))
    return f"Undone in {file}: {applied.title}."


@lru_cache(maxsize=1)
def _study(ledger: Ledger, router: Router, scope: Scope, _revision: int) -> _Study:
    with ledger.reading() as connection:
        past = history(connection, scope, latest=MAX_TURNS)
        since = min((each.at for each in past), default=scope.since)
        turns = observe(connection, router.catalog, scope.repository, since, 2 * MAX_TURNS)
        query = "SELECT turn, substr(text, 1, ?) FROM prompts WHERE at >= ?"
        prompts = {row[0]: row[1] for row in connection.exec_driver_sql(query, (MAX_PROMPT, since))}
    replays = Replays(router, past, {turn.id: turn.repository for turn in turns}, prompts)
    present = replays.outlook()
    weighed = [(finding, replays.outlook(finding.edit)) for finding in findings(turns, replays, prompts)]
    return _Study(
        turns=sum(each.turn.entry != "subagent" for each in past),
        bad=sum(each.outcome == "bad" for each in past),
        good=sum(each.outcome == "good" for each in past),
        present=present,
        dials={dial: present if dial == router.policy.dial else replays.outlook(dial_edit(dial)) for dial in DIALS},
        findings=[
            (finding, outlook)
            for finding, outlook in weighed
            if (outlook.too_weak < present.too_weak if finding.stronger else outlook.cost < present.cost)
        ],
    )


def _summary(study: _Study, proposals: Sequence[Proposal]) -> str:
    if not study.turns:
        return "No turns yet. `routerctl import` reads your past sessions, and `routerctl install` routes new ones."
    basis = f"your last {study.turns:,} turns, of which {study.good:,} went well and {study.bad:,} badly"
    if count := sum(not proposal.dismissed for proposal in proposals):
        return f"{counted(count, 'proposal')} from {basis}."
    if study.bad <= MIN_FAILURES:
        return (
            f"Nothing to propose: too few failures in {basis}. `routerctl shadow` looks for routes that are too strong."
        )
    return f"Nothing to propose: no new pattern that a setting could mend stands out from chance in {basis}."


def _chosen(proposals: Sequence[Proposal], ids: Sequence[str]) -> list[Proposal]:
    if unknown := set(ids) - {proposal.id for proposal in proposals}:
        raise UserError(f"{min(unknown)} is not among the proposals. Run `routerctl tune` for their ids.")
    return [proposal for proposal in proposals if proposal.id in ids]


def _applied(ledger: Ledger) -> list[Applied]:
    with ledger.reading() as connection:
        found = [json.decode(text, type=Applied) for text in marks.read(connection, APPLIED).values()]
    return sorted(found, key=lambda applied: -applied.at)


def _diff(file: Path, before: str, after: str) -> str:
    return files.diff(file, before.removeprefix(BYTE_ORDER_MARK), after.removeprefix(BYTE_ORDER_MARK))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
