import random
import re
import time
import tomllib
from pathlib import Path

import pytest
from msgspec.structs import replace

from routerd import config
from routerd.errors import UserError
from routerd.ledger.stats import Scope
from routerd.routing.facts import Prompt
from routerd.routing.policy import Policy
from routerd.routing.route import Route
from routerd.routing.router import Router
from routerd.tuning import proposals
from routerd.tuning.edits import Edit
from tests.support.users import CATALOG, Life, User, ran, router, turn_records

ALL = Scope()
EASY, HARD = (0.3, 0.67, 0.03, 0), (0, 0, 0.1, 0.9)
FLOOR = Edit("routing", "floor", "sonnet")
TERM = Edit("code", "hard_terms", "raft", adds=True)
RULE = Edit("routing", "matrix", {"kind": "perf", "difficulty": ["routine"], "route": "opus/low"}, adds=True)


@pytest.fixture
def ledger(open_ledger):
    return open_ledger(store_prompts=True)


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop"


def configured(ledger):
    return Router(config.load(ledger.home).routing, CATALOG, router().assessor)


def add(ledger, repository, count, bad, demands=EASY, *, area="", kind="bugfix", default=None, **options):
    """Turns on the route that the router gives them, of which the first `bad` failed and the rest went well."""
    draft, ids = ran(demands=demands, area=area, kind=kind), []
    where = {"default": default} if default else {}
    decision = router().preview(Prompt(""), facts=draft.facts, assessment=draft.assessment, **where)
    for number in range(count):
        ids.append(f"{random.Random(repr((demands, area, kind, options, number))).getrandbits(64):x}")
        at, verdict = time.time() - 3600 + number, "bad" if number < bad else "good"
        started, *rest = turn_records(ids[-1], at, str(repository), decision, verdict, **options)
        for record in (replace(started, **where), *rest):
            ledger.append(record)
    assert ledger.flush()
    return ids


def offered(ledger):
    return proposals.review(ledger, configured(ledger), ALL).proposals


@pytest.fixture
def hard_kind(ledger, repository):
    add(ledger, repository, 60, 3)
    add(ledger, repository, 20, 14, kind="perf")


@pytest.mark.parametrize("user", [User(), User(reports_good=0), User(tosses=0.15), User(tosses=0.5), User(tosses=0.9)])
def test_nothing_is_proposed_from_noise(ledger, tmp_path, user):
    for seed in range(2):
        (repository := tmp_path / str(seed)).mkdir()
        Life(user, seed, str(repository)).fill(ledger, 120)
        review = proposals.review(ledger, router(), Scope(repository=str(repository)))
        assert (review.turns, review.proposals) == (120, [])
        assert review.summary.startswith("Nothing to propose")


def test_an_empty_ledger_says_what_to_do(ledger):
    assert "routerctl import" in proposals.review(ledger, router(), ALL).summary


def test_each_dial_trades_shortfalls_for_cost(ledger, repository):
    for step in range(20):
        add(ledger, repository, 1, 0, (0, 1 - step / 40, step / 50, step / 200))
    review = proposals.review(ledger, router(), ALL)
    economy, balanced, quality = review.dials.values()
    assert economy.too_weak > balanced.too_weak > quality.too_weak
    assert economy.cost_same_tokens < quality.cost_same_tokens
    assert (balanced, balanced.changed) == (review.present, 0)


@pytest.mark.usefixtures("hard_kind")
def test_a_kind_that_fails_gets_a_rule_once(ledger):
    review = proposals.review(ledger, router(), ALL)
    [proposal] = review.proposals
    assert proposal.edit.value["kind"] == "perf"
    assert proposal.evidence[0].startswith("14 of 20 turns")
    assert "+[[routing.matrix]]" in proposal.diff
    assert proposal.outlook.changed == 20
    assert proposal.outlook.cost > review.present.cost
    assert not ledger.home.config.exists()

    [applied] = proposals.apply(ledger, router(), ALL)
    assert applied.id == proposal.id
    assert config.load(ledger.home).routing.matrix[0].kind == "perf"
    assert offered(ledger) == []
    proposals.undo(ledger)
    assert not ledger.home.config.exists()
    assert [each.id for each in offered(ledger)] == [proposal.id]


@pytest.mark.usefixtures("hard_kind")
def test_a_rule_that_raises_routes_leaves_harder_work_of_its_kind_alone(ledger, repository):
    add(ledger, repository, 4, 0, (0, 0, 0.55, 0.45), kind="perf")
    review = proposals.review(ledger, router(), ALL)
    [proposal] = review.proposals
    assert proposal.outlook.changed == 20
    assert proposal.outlook.too_weak < review.present.too_weak


def test_one_bad_session_is_not_a_pattern(ledger, repository):
    add(ledger, repository, 60, 3)
    add(ledger, repository, 20, 14, kind="perf", session="afternoon")
    assert offered(ledger) == []


def test_an_area_goes_into_its_own_repositorys_file(ledger, repository):
    for kind in ("bugfix", "feature"):
        add(ledger, repository, 50, 1, kind=kind)
        add(ledger, repository, 14, 13, (0, 0.88, 0.11, 0.01), area="app/sync", kind=kind)
    [applied] = proposals.apply(ledger, router(), ALL)
    assert (repository / ".routerd.toml").read_text() == 'critical_paths = ["/app/sync/"]\n'
    assert offered(ledger) == []
    proposals.undo(ledger, applied.id)
    assert list(repository.iterdir()) == []


def test_nothing_is_proposed_where_the_top_route_fails_as_often(ledger, repository):
    add(ledger, repository, 200, 4)
    add(ledger, repository, 20, 14, kind="perf")
    add(ledger, repository, 10, 6, HARD, kind="perf")
    assert offered(ledger) == []


def test_a_rare_word_of_stored_prompts_becomes_a_hard_term_and_a_common_one_does_not(ledger, repository):
    add(ledger, repository, 80, 4, prompt="mend the error")
    add(ledger, repository, 14, 13, (0, 0.88, 0.11, 0.01), prompt="mend the Raft error")
    assert [proposal.edit for proposal in offered(ledger)] == [TERM]


def test_failures_under_the_ceiling_propose_lifting_it(ledger, repository):
    add(ledger, repository, 60, 2, default=Route("sonnet", "medium"))
    add(ledger, repository, 20, 15, HARD, default=Route("sonnet", "medium"))
    assert [proposal.edit for proposal in offered(ledger)] == [Edit("routing", "ceiling", "opus")]


@pytest.mark.parametrize(("passes", "proposed"), [(16, True), (9, False)])
def test_only_shadow_runs_propose_a_cheaper_route(ledger, repository, passes, proposed):
    parents = add(ledger, repository, 16, 0, (0, 0.1, 0.8, 0.1), kind="tests")
    assert offered(ledger) == []
    for number, parent in enumerate(parents):
        verdict, options = "good" if number < passes else "bad", {"source": "shadow", "parent": parent, "kind": "tests"}
        for record in turn_records(f"s{number}", time.time(), str(repository), ran("haiku/high"), verdict, **options):
            ledger.append(record)
    assert ledger.flush()
    rule = {"kind": "tests", "difficulty": ["substantial"], "route": "haiku/high"}
    assert (rule in [proposal.edit.value for proposal in offered(ledger)]) == proposed


@pytest.mark.usefixtures("hard_kind")
def test_a_dismissed_proposal_stays_so_until_undone(ledger):
    [proposal] = offered(ledger)
    proposals.dismiss(ledger, router(), ALL, [proposal.id])
    assert [each.dismissed for each in offered(ledger)] == [True]
    assert proposals.apply(ledger, router(), ALL) == []
    proposals.undo(ledger, proposal.id)
    assert offered(ledger) == [proposal]
    with pytest.raises(UserError, match="feedface is not among"):
        proposals.apply(ledger, router(), ALL, [proposal.id, "feedface"])
    with pytest.raises(UserError, match="nothing was applied"):
        proposals.undo(ledger)


SAVED = [
    "",
    "# mine\n[ledger]\nlearning = true # yes",
    '\ufeff# mine\r\n[routing]\r\nfloor = "haiku"  # cheap\r\n\r\n[code]\r\nhard_terms = [\r\n  "paxos", # oh\r\n]\r\n',
    'routing.dial = "quality" # dotted\ncode.max_files = 5\n',
    'routing = { dial = "quality" } # inline\ncode = { hard_terms = [] }\n',
    '[routing]\nmatrix = [{ kind = "docs", route = "haiku" }] # inline\n',
    '[[routing.matrix]] # first\nkind = "docs"\nroute = "haiku"\n\n[code.weights]\nchurn = 0.1\n',
    '[routing]\ndial = "quality"\n[ledger]\nlearning = true\n[[routing.matrix]] # apart\nroute = "haiku"\n',
]


@pytest.mark.parametrize("edit", [FLOOR, TERM, RULE], ids=lambda edit: edit.key)
@pytest.mark.parametrize("text", SAVED)
def test_an_edit_keeps_the_rest_of_the_file_and_can_be_taken_back(home, text, edit):
    def settings(text):
        return config.parse(text.removeprefix("\ufeff"), home.config)

    after = edit.made(text, home)
    assert edit.is_made(after)
    assert not edit.is_made(text)
    assert set(re.findall(r"#.*\w", after)) == set(re.findall(r"#.*\w", text))
    assert after.startswith("\ufeff") == text.startswith("\ufeff")
    assert after.count("\r\n") == (after.count("\n") if "\r" in text else 0)
    assert settings(edit.taken_back(after, edit.present(text), home)) == settings(text)


def test_undo_restores_the_exact_file_or_keeps_later_changes(ledger, tmp_path):
    file, original = ledger.home.config, SAVED[2].encode()
    (tmp_path / "dotfile").write_bytes(original)
    file.symlink_to(tmp_path / "dotfile")
    assert Path(proposals.make(ledger, FLOOR, "Floor").backup).read_bytes() == original
    proposals.undo(ledger)
    assert (file.is_symlink(), file.read_bytes()) == (True, original)

    proposals.make(ledger, FLOOR, "Floor")
    proposals.make(ledger, TERM, "Term")
    proposals.undo(ledger, FLOOR.id)
    assert config.load(ledger.home).routing == Policy(floor="haiku")
    assert config.load(ledger.home).code.hard_terms == ("paxos", "raft")
    file.write_text("# rewritten\n")
    assert proposals.undo(ledger).startswith("Nothing to undo")
    assert file.read_text() == "# rewritten\n"


@pytest.mark.parametrize("text", ['[routing]\nceiling = "haiku"\n', "[routing\n"])
def test_no_invalid_configuration_is_written(ledger, text):
    ledger.home.config.write_text(text)
    with pytest.raises(UserError, match=r"config\.toml"):
        proposals.make(ledger, FLOOR, "Floor")
    assert ledger.home.config.read_text() == text
    assert proposals.review(ledger, router(), ALL).applied == []


def test_a_repositorys_file_is_edited_above_its_tables_and_never_through_a_link(ledger, repository, tmp_path):
    edit, file = (
        Edit("", "critical_paths", '/a "b"/', adds=True, repository=str(repository)),
        repository / ".routerd.toml",
    )
    file.write_text("[weights]\nchurn = 0.1\n")
    proposals.make(ledger, edit, "Area")
    assert tomllib.loads(file.read_text()) == {"critical_paths": ['/a "b"/'], "weights": {"churn": 0.1}}
    file.unlink()
    file.symlink_to(tmp_path / "elsewhere")
    with pytest.raises(UserError, match="symbolic link"):
        proposals.make(ledger, edit, "Area")
    assert not (tmp_path / "elsewhere").exists()
