"""Savings must be true. The expected figures come from running the other history against the same model of the API."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pytest import approx

from routerd.home import Home
from routerd.ledger import summaries
from routerd.ledger.database import opened
from routerd.ledger.records import Overhead, Request
from routerd.routing.catalog import Catalog, ModelSettings
from routerd.routing.route import Route
from routerd.routing.usage import Price, Usage
from tests.support.story import CATALOG, Story, figures, rows, write

ROUTES = ("haiku/low", "haiku/high", "sonnet/high", "opus/low", "opus/medium", "opus/high")


def told(database, story):
    write(database, story.records)
    return figures(database)


def test_each_kind_of_token_has_its_own_price(database):
    story = Story()
    turn = story.turn("opus/medium", steps=0)
    story.records.append(Request("r", turn, story.now, Route("claude-opus-5-6"), Usage(*[10**6] * 5)))
    story.records.append(Overhead("o", turn, story.now, 0.5))
    found = told(database, story)
    assert found.spent_on == {"input": 4, "output": 20, "cache_read": 0.2, "cache_write": 5 + 8, "overhead": 0.5}
    assert found.cost_usd == 37.7
    assert found.tokens["cache_write"] == 2 * 10**6


def test_a_history_on_the_default_saves_exactly_nothing_whatever_its_cache_did(database):
    story, rng = Story(), random.Random(1)
    for _ in range(40):
        basis = rng.choice(("routed", "pinned", "untouched"))
        turn = story.turn("opus/medium", basis, steps=rng.randint(1, 4), gap=rng.choice((5, 299, 4000)))
        story.judge(turn, rng.choice(("good", "bad")))
        if rng.random() < 0.3:
            story.cached.clear()  # a miss for a reason of the client's own
    found = told(database, story)
    assert (found.saved_usd.low, found.saved_usd.high, found.changed, found.of_which["switches"]) == (0, 0, 0, 0)
    assert found.cost_usd == approx(story.cost) == found.always_usd["opus"].low


@given(
    st.lists(st.tuples(st.sampled_from(ROUTES), st.integers(1, 3), st.sampled_from((5, 400, 4000))), max_size=10),
    st.sampled_from(("opus/medium", "sonnet/high", "haiku/high")),
    st.booleans(),
)
@settings(max_examples=20)
def test_the_baselines_cost_what_those_histories_would_really_have_cost(tmp_path_factory, plan, default, long):
    def run(only=None):
        story = Story(default=default, context=95_000, long=long)  # Haiku's price rises on the way
        for route, steps, gap in plan:
            story.turn(only or route, steps=steps, gap=gap)
        return story

    with opened(Home(tmp_path_factory.mktemp("home"))) as database:
        found = told(database, run())
    assert found.cost_usd == approx(run().cost, abs=1e-7)
    assert found.saved_usd.same_tokens == approx(run(default).cost - run().cost, abs=1e-7)
    assert found.always_usd["sonnet"].same_tokens == approx(run("sonnet").cost, abs=1e-7)
    assert found.always_usd["opus"].same_tokens == approx(run("opus").cost, abs=1e-7)


def test_leaving_a_warm_cache_for_one_question_is_a_loss_and_a_misroute(database):
    story = Story(context=80_000)
    story.turn("opus/medium", steps=3)
    away = story.turn("sonnet/high")
    story.turn("opus/medium", steps=3)
    found = told(database, story)
    assert found.saved_usd.high < -0.15
    assert found.switches == 2
    assert [(each.id, each.cause) for each in found.latest_misroutes] == [(away, "switch did not pay")]


def test_a_switch_that_earns_back_its_rewrite_is_no_misroute(database):
    story = Story(context=30_000)
    for route in ("opus/medium", "haiku/high", "haiku/high", "opus/medium"):
        story.turn(route, steps=3)
    found = told(database, story)
    assert found.saved_usd.low > 0
    assert found.misroutes == {}


@pytest.mark.parametrize("basis", ["pinned", "untouched"])
def test_a_turn_that_routerd_left_alone_saves_nothing_but_pays_for_the_cache_it_left_cold(database, basis):
    story = Story()
    story.turn("haiku/low")
    story.turn("opus/medium", basis)
    story.turn("sonnet/low", basis)
    told(database, story)
    _, back, cheap = rows(database)
    assert back["saved"] == approx(-51_000 * (5 - 0.2) / 1e6) == -back["cost_switches"]
    assert (cheap["saved"], cheap["saved_adjusted"], cheap["cost_switches"]) == (0, 0, 0)


def test_a_miss_after_a_change_of_effort_is_charged_to_routerd(database):
    story = Story()
    story.turn("opus/medium")
    story.cached.clear()
    story.turn("opus/low")
    assert told(database, story).saved_usd.same_tokens == approx(-51_000 * (5 - 0.2) / 1e6)


def test_the_range_allows_for_the_work_that_a_route_does(database):
    lower, weaker = Story("a"), Story("b")
    lower.turn("opus/low", steps=8)
    weaker.turn("sonnet/high", steps=8)
    write(database, lower.records + weaker.records)
    lower, weaker = rows(database)
    assert lower["saved"] == 0 < lower["saved_adjusted"]
    assert weaker["saved_adjusted"] < weaker["saved"]


def test_a_redone_turn_and_its_subagents_are_all_loss(database):
    story = Story()
    failed = story.turn("sonnet/low", steps=4)
    story.turn("haiku/low", entry="subagent", agent="a", parent=failed)
    assert told(database, story).saved_usd.low > 0
    story.judge(failed, "bad", "reaction")
    found = told(database, story)
    assert found.saved_usd.low == found.saved_usd.high == approx(-story.cost)
    assert (found.redone, found.misroutes) == (1, {"too weak": 1})


def test_an_api_error_is_not_held_against_the_route(database):
    story = Story()
    story.judge(story.turn("haiku/low", ending="error"), "bad", "reaction")
    found = told(database, story)
    assert (found.outcomes["unknown"], found.redone) == (1, 0)


def test_a_turn_that_had_to_move_up_claims_no_saving(database):
    story = Story(context=1000)
    story.turn("haiku/high", ran=["haiku/high"] * 20 + ["opus/medium"], escalated="opus/medium")
    found = told(database, story)
    assert (found.saved_usd.high, found.routes[0].escalations, found.misroutes) == (0, 1, {"too weak": 1})


@pytest.mark.parametrize("source", ["mod", "hooks"])
def test_advice_that_was_not_followed_saves_nothing(database, source):
    story = Story()
    story.turn("haiku/low", ran=["opus/medium"] * 3, source=source)
    found = told(database, story)
    assert (found.saved_usd.low, found.saved_usd.high, found.routes[0].name) == (0, 0, "opus/medium")


@pytest.mark.parametrize("decided", ["opus/medium", "opus/low"])
def test_a_model_that_a_skill_or_the_client_switched_to_is_not_routerds_saving(database, decided):
    story = Story(default="claude-opus-5-6/medium")
    story.turn(decided, ran=[decided] + ["haiku/low"] * 5)
    assert told(database, story).saved_usd.same_tokens == 0


def test_an_effort_that_a_skill_set_is_not_routerds_saving(database):
    story = Story(default="claude-opus-5-6/medium")
    story.turn("opus/medium", ran=["opus/low"] * 5)
    assert (told(database, story).saved_usd.high, told(database, story).changed) == (0, 0)


@pytest.mark.parametrize(
    ("route", "overhead", "lost"),
    [
        ("haiku/low", 0.003, 0),  # a title
        ("haiku/low", 0.3, 51_000 * (5 - 0.2) / 1e6),
        ("opus/low", 0.3, 0),  # the default model's cache is warm
    ],
)
def test_a_side_question_that_met_the_cache_that_routerd_left_cold_is_a_loss(database, route, overhead, lost):
    story = Story()
    turn = story.turn(route)
    before = told(database, story)
    story.records.append(Overhead("btw", turn, story.now, overhead))
    after = told(database, story)
    assert after.saved_usd.low == approx(before.saved_usd.low - lost)
    assert after.always_usd["opus"].same_tokens == approx(after.cost_usd + after.saved_usd.same_tokens)


def test_where_mods_are_off_only_subagents_save(database):
    story = Story()
    parent = story.turn("haiku/low", ran=["sonnet/low"], source="hooks")  # the user's own doing
    story.turn("haiku/low", source="hooks", entry="subagent", agent="a", parent=parent)
    found = told(database, story)
    assert [row["saved"] > 0 for row in rows(database)] == [False, True]
    assert (found.turns, found.subagents, found.switches) == (1, 1, 0)


def test_a_shadow_run_is_spending_and_not_a_turn(database):
    story, shadow = Story(), Story("shadow")
    original = story.turn("opus/medium", steps=3)
    shadow.judge(shadow.turn("haiku/high", source="shadow", parent=original), "good", "tests")
    write(database, story.records + shadow.records)
    found = figures(database)
    assert (found.turns, found.outcomes["good"], found.misroutes) == (1, 0, {"too strong": 1})
    assert found.of_which["shadow"] == approx(shadow.cost) == -found.saved_usd.high


def test_an_unpriced_model_is_not_free_and_is_priced_once_it_has_a_price(database):
    story = Story()
    story.turn("mystery", steps=2)
    found = told(database, story)
    assert (found.unpriced_requests, found.saved_usd.high, found.tokens["output"]) == (2, 0, 1000)
    write(database, [], Catalog.load({"mystery": ModelSettings(price=Price(0, 1000, 0, 0, 0))}))
    found = figures(database)
    assert (found.unpriced_requests, found.cost_usd, found.turns) == (0, 1, 1)


def test_a_provider_with_no_cache_is_compared_with_a_default_that_has_one(database):
    catalog = Catalog.load({"qwen": ModelSettings(provider="local", price=Price(0, 0, 0, 0, 0))})
    story, claude = Story(), Story()
    for _ in range(2):
        story.turn("qwen", steps=5)
        claude.turn("opus/medium", steps=5)
    uncached = [
        replace(r, usage=Usage(r.usage.context, r.usage.output)) if isinstance(r, Request) else r for r in story.records
    ]
    write(database, uncached, catalog)
    assert figures(database).saved_usd.same_tokens == approx(claude.cost)


def test_records_in_any_order_and_repeated_give_what_a_fresh_start_gives(database):
    story, rng = Story(), random.Random(2)
    for _ in range(60):
        turn = story.turn(rng.choice(ROUTES), steps=rng.randint(1, 3), gap=rng.choice((5, 5, 5, 400)))
        if rng.random() < 0.2:
            story.turn("haiku/low", entry="subagent", agent=turn, parent=turn)
        if rng.random() < 0.3:
            story.judge(turn, rng.choice(("good", "bad")))
    late = rng.sample(story.records, 25)
    records = [record for record in story.records if record not in late] + late + story.records[:5]
    for start in range(0, len(records), 4):
        write(database, records[start : start + 4])
    stepwise, totals = rows(database), figures(database)
    with database.writing() as connection:
        connection.exec_driver_sql("DELETE FROM summaries")
        connection.exec_driver_sql("DELETE FROM totals")
        summaries.rebuild(connection, CATALOG, [story.session])
    assert stepwise == rows(database)
    assert totals == figures(database)
