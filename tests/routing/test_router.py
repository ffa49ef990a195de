import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from routerd.routing import shifts
from routerd.routing.account import Account, Misses
from routerd.routing.assessment import KINDS, Assessment
from routerd.routing.catalog import ModelSettings
from routerd.routing.experience import Experience, Shift
from routerd.routing.facts import CodeFacts, LocatedFile, Prompt
from routerd.routing.policy import DIALS, LADDER, Rule
from routerd.routing.route import Pin, Route
from routerd.routing.session import Session
from routerd.routing.usage import Price, Usage
from tests.support.routing import (
    CHORE,
    HAIKU,
    HARD,
    NOW,
    OPUS,
    ROUTINE,
    SONNET,
    SUBSTANTIAL,
    catalog,
    decide,
    router,
    serves,
    warm,
)

PAYMENTS = CodeFacts(risk=0.9, critical=True, area="app/payments", reason="touches app/payments/ledger.py: no tests")
UNCERTAIN = Assessment((0.1, 0.4, 0.38, 0.12), "bugfix")
NO_QUOTA = Account().reported("five_hour", 99, NOW + 4 * 3600)
QWEN = {"qwen": ModelSettings(provider="local", price=Price(0, 0, 0, 0, 0), serves=1)}


def said(decision):
    return "\n".join(decision.reasons)


def option(decision, route):
    return next(each for each in decision.alternatives if str(each.route) == route)


def test_with_the_trained_model_a_chore_goes_to_haiku_and_hard_design_to_opus():
    assert router().preview(Prompt("commit this and push")).route.model == "haiku"
    hard = "How should we redesign the scheduler so that failover is safe under network partitions?"
    assert router().preview(Prompt(hard)).route == Route("opus", "medium")


@pytest.mark.parametrize("five_minutes", [False, True])
@pytest.mark.parametrize("assessment", [None, CHORE])
def test_thanks_does_not_leave_a_large_warm_cache(five_minutes, assessment):
    decision = decide(assessment, warm(150_000, five_minutes=five_minutes), prompt="thanks")
    assert decision.route.model == "opus"
    assert not assessment or decision.reasons[0] == "stays: 150k tokens are cached here"


def test_once_the_cache_has_expired_a_chore_moves():
    assert decide(CHORE, warm(150_000, ago=4000)).route.model == "haiku"


@pytest.mark.parametrize(("assessment", "demand"), [(ROUTINE, 1), (SUBSTANTIAL, 2), (HARD, 3)])
def test_a_clear_demand_gets_what_it_needs_at_the_least_expected_cost(assessment, demand):
    decision = decide(assessment)
    assert serves(decision) == demand
    assert decision.route == min((a for a in decision.alternatives if not a.excluded), key=lambda a: a.expected).route


def test_a_route_that_is_likely_too_weak_says_so():
    decision = decide(Assessment((0.05, 0.4, 0.54, 0.01), "feature"), warm(400_000, ago=4000))
    assert (serves(decision), decision.reasons[0]) == (1, "substantial feature, tried on a cheaper route first")


def test_a_pin_wins_and_words_win_over_it_for_one_turn():
    session = Session(pin=Pin("sonnet", source="#!sonnet"))
    pinned = decide(HARD, session)
    assert (pinned.route, pinned.basis) == (Route("sonnet", "medium"), "pinned")
    asked = decide(HARD, session, prompt="use haiku, design it")
    assert (asked.route.model, asked.basis) == ("haiku", "pinned")
    assert decide(HARD, session.started(asked)).route == pinned.route


@pytest.mark.parametrize("entry", ["notification", "subagent"])
def test_only_the_user_can_ask_for_a_model(entry):
    assert decide(CHORE, prompt=Prompt("use fable for this", entry)).basis == "routed"


def test_a_long_prompt_counts_towards_the_window():
    session = Session(aliases={"haiku": "claude-haiku-4-5"})
    assert option(decide(CHORE, session, prompt="word " * 200_000), "haiku").excluded == "cannot hold the context"


def test_an_unpriced_default_passes_through():
    assert decide(HARD, using=router({"opus": ModelSettings(id="claude-opus-9")})).basis == "untouched"


def test_an_unknown_default_passes_through():
    decision = decide(CHORE, Session(Route("claude-opus-9", "high")))
    assert (decision.route, decision.basis) == (Route("claude-opus-9", "high"), "untouched")


@pytest.mark.parametrize("own", ["haiku", "sonnet"])
def test_the_default_model_is_the_ceiling_until_a_higher_one_is_set(own):
    session = Session(Route(own, "medium"))
    decision = decide(HARD, session)
    assert decision.route == Route(own, "high")
    assert "opus/medium" in decision.notice
    assert not decide(CHORE, session).notice
    assert decide(HARD, session, using=router(ceiling="opus")).route == Route("opus", "medium")


@pytest.mark.parametrize("own", ["opus/xhigh", "opus/max", "fable/medium", "fable/high", "claude-opus-5-5/medium"])
def test_hard_work_keeps_the_users_own_route_and_chores_do_not(own):
    session = Session(Route.parse(own))
    assert decide(HARD, session).route == session.default
    assert decide(CHORE, session).route.model == "haiku"


def test_a_floor_and_a_ceiling_bound_the_route():
    assert decide(CHORE, using=router(floor="sonnet")).route.model == "sonnet"
    assert serves(decide(CHORE, using=router(floor="sonnet/high"))) >= 2
    assert serves(decide(HARD, using=router(ceiling="opus/low"))) == 2
    assert decide(HARD, using=router(ceiling="sonnet")).route == Route("sonnet", "high")


def test_the_bounds_hold_where_the_ladder_has_nothing_between_them():
    lifted = decide(CHORE, using=router(floor="fable/medium"))
    assert (lifted.route, lifted.reasons) == (Route("fable", "medium"), ("mechanical chore",))
    assert decide(HARD, using=router(ladder=("opus/low",), ceiling="sonnet/high")).route == Route("sonnet", "high")


def test_past_the_context_lock_the_model_only_moves_up():
    locked = router(max_tokens=60_000)
    assert decide(CHORE, warm(70_000, ago=4000), using=locked).route.model == "opus"
    assert decide(CHORE, warm(50_000, ago=4000), using=locked).route.model == "haiku"
    assert decide(HARD, warm(70_000, HAIKU, "high"), using=locked).route.model == "opus"


def test_the_first_matching_rule_decides():
    ruled = router(matrix=(Rule("sonnet/low", kind=("chore", "docs")), Rule("opus/high", "hard"), Rule("opus/low")))
    assert [str(decide(each, using=ruled).route) for each in (CHORE, HARD, ROUTINE)] == [
        "sonnet/low",
        "opus/high",
        "opus/low",
    ]
    barred = decide(HARD, Session(Route("sonnet")), using=ruled)
    assert barred.route.model == "sonnet"
    assert "rule 2 names opus/high, which is out: above the ceiling" in barred.reasons


@pytest.mark.parametrize(
    ("session", "account"),
    [
        (Session(allowed=("sonnet", "claude-opus-5")), None),
        (Session(aliases={"haiku": "claude-haiku-4-5"}, context_tokens=190_000), None),
        (Session(aliases={"haiku": "an-unknown-id"}), None),
        (Session(), Account().refused(HAIKU, NOW - 60)),
        (Session(), Account().refused("haiku", NOW - 60)),
    ],
)
def test_a_model_that_cannot_be_used_is_out(session, account):
    assert decide(CHORE, session, account).route.model in ("sonnet", "opus")


def test_a_refused_model_is_tried_again_later():
    assert decide(CHORE, account=Account().refused(HAIKU, NOW - 7200)).route.model == "haiku"


def test_the_clients_cap_on_effort_holds():
    assert decide(HARD, Session(max_effort="low")).route.effort == "low"


def test_a_providers_model_needs_the_gateway():
    using = router(QWEN, ladder=("qwen", "opus/medium"))
    assert decide(CHORE, using=using).route.model == "opus"
    assert decide(CHORE, Session(gateway=True), using=using).route == Route("qwen")
    assert "--gateway" in decide(CHORE, prompt="use qwen for this", using=using).notice
    assert decide(CHORE, using=router(QWEN, ladder=("qwen",))).basis == "untouched"


@pytest.mark.parametrize(
    ("model", "effort", "then"),
    [(HAIKU, "low", "haiku/high"), (SONNET, "low", "sonnet/high"), (OPUS, "low", "opus/medium")],
)
def test_a_failure_raises_the_effort_first_where_that_is_cheaper(model, effort, then):
    session = warm(90_000, model, effort)
    for decision in (decide(replace(ROUTINE, reaction="bad"), session), decide(ROUTINE, session.judged(failed=True))):
        assert (str(decision.route), decision.reasons[0]) == (then, "the last attempt failed")


def test_a_failure_on_the_top_route_draws_on_the_reserve_and_then_holds():
    failing = replace(HARD, reaction="bad")
    assert decide(failing, warm(50_000)).route == Route("opus", "high")
    assert decide(ROUTINE, warm(50_000).judged(failed=True)).route == Route("opus", "high")
    assert decide(failing, warm(50_000, effort="high")).route == Route("opus", "xhigh")
    assert decide(failing, warm(50_000, effort="xhigh")).route == Route("opus", "xhigh")
    assert decide(HARD, warm(50_000, effort="xhigh")).route == Route("opus", "medium")


def test_a_verdict_counts_for_one_turn():
    session = warm(50_000).judged(failed=True)
    assert not session.started(decide(ROUTINE, session)).failed


def test_a_notification_carries_on_the_work_and_is_no_reaction():
    session = warm(50_000).started(decide(replace(HARD, reaction="bad")))
    decision = decide(None, session, prompt=Prompt("tests are still failing", "notification"))
    assert (decision.assessment.demands, decision.assessment.reaction) == (HARD.demands, "none")
    assert decision.route == Route("opus", "medium")


def test_risky_code_raises_a_real_edit_and_nothing_else():
    edit = decide(ROUTINE, facts=PAYMENTS)
    assert serves(edit) > serves(decide(ROUTINE))
    assert edit.unshifted == ROUTINE != edit.assessment
    assert PAYMENTS.reason in edit.reasons
    for harmless in (replace(CHORE, kind="tweak"), replace(ROUTINE, kind="docs"), replace(ROUTINE, kind="question")):
        assert decide(harmless, facts=PAYMENTS).route == decide(harmless).route
    assert decide(HARD, facts=PAYMENTS).route == Route("opus", "high")


@pytest.mark.parametrize(
    ("prompt", "raised"),
    [
        ("make post_entry() round down instead of up", True),
        ("add a currency argument to post_entry()", True),
        ("remove the check in post_entry()", True),
        ("fix the typo in the docstring of post_entry()", False),
        ("rename n to size in post_entry()", False),
        ("add a log line to post_entry()", False),
        ("commit the fix to post_entry()", False),
        ("what does post_entry() change?", False),
    ],
)
def test_a_small_edit_to_critical_code_counts_if_it_changes_behaviour(prompt, raised):
    facts = replace(PAYMENTS, files=(LocatedFile("app/payments/ledger.py", "symbol", 0.9),))
    assert (serves(decide(None, prompt=prompt, facts=facts)) >= 2) == raised


def test_a_hard_term_raises_the_demand():
    decision = decide(ROUTINE, facts=CodeFacts(hard_term="reconciler"))
    assert decision.assessment.above(1) > 2 * ROUTINE.above(1)
    assert "reconciler" in said(decision)


def test_each_shift_that_applies_is_explained():
    learned = Experience(Shift(0.5, 3, 4), {"app": Shift(2, 1, 6), "other": Shift(9)}, {"bugfix": Shift(-0.25, 9, 0)})
    decision = decide(ROUTINE, facts=CodeFacts(area="app"), experience=learned)
    assert serves(decision) > serves(decide(ROUTINE))
    assert "work in app has been harder than it sounds: 1 good, 6 bad" in said(decision)
    assert "bugfix work has been easier" in said(decision)
    assert "this repository" in said(decision)
    assert "other" not in said(decision)


def test_quota_running_out_leans_cheaper_except_on_critical_code():
    pressed = decide(UNCERTAIN, account=NO_QUOTA)
    assert serves(pressed) < serves(decide(UNCERTAIN))
    assert "99% of the five-hour quota" in said(pressed)
    assert decide(UNCERTAIN, account=NO_QUOTA, facts=PAYMENTS) == decide(UNCERTAIN, facts=PAYMENTS)


def test_observed_misses_are_priced():
    often, session = Misses(5, 5, NOW), warm(150_000)
    assert decide(SUBSTANTIAL, session).route == Route("opus", "low")
    assert decide(SUBSTANTIAL, session, Account(effort_misses={OPUS: often})).route.effort != "low"

    away = session.answered(Route(HAIKU, "low"), Usage(cache_write_1h=151_000), NOW)
    account = Account().observed(away, Route(OPUS, "medium"), Usage(cache_write_1h=152_000), NOW)
    assert (
        option(decide(HARD, away, account), "opus/medium").turn > option(decide(HARD, away), "opus/medium").turn + 0.5
    )


def test_clear_is_suggested_only_for_a_new_task_on_a_large_cold_context():
    cold = warm(200_000, ago=4000)
    assert "/clear first would save about $1.40" in decide(HARD, cold).notice
    assert not decide(replace(HARD, follows=0.9), cold).notice
    assert not decide(HARD, warm(200_000)).notice
    assert not decide(HARD, warm(40_000, ago=4000)).notice


def test_a_subagent_starts_cold_and_keeps_its_parents_limits():
    search = Prompt("Find where the retry delay is set, and list its callers.", "subagent", agent_type="Explore")
    decision = decide(None, warm(150_000).judged(failed=True), prompt=search)
    assert decision.route.model == "haiku"
    assert not any(each.comeback for each in decision.alternatives)
    task = Prompt("design it", "subagent")
    assert decide(HARD, Session(Route("sonnet")), prompt=task).route.model == "sonnet"
    assert decide(HARD, Session(pin=Pin("haiku")), prompt=task).route.model == "haiku"
    assert decide(CHORE, prompt=task, using=router(subagents=False)).basis == "untouched"


def test_a_second_opinion_is_asked_when_unsure_and_never_outweighs_the_local_model():
    assert shifts.unsure(UNCERTAIN)
    assert not shifts.unsure(CHORE)
    blended = shifts.blend(UNCERTAIN, 3)
    assert blended.demand == 3
    assert sum(blended.demands) == pytest.approx(1)
    assert shifts.blend(CHORE, 3).demands[0] >= CHORE.demands[0] / 2


def test_steps_up_and_down():
    steps, route = [], Route("haiku", "low")
    while route := router().step_up(route, Session()):
        steps.append(route)
    assert [catalog().serves(step) for step in steps] == [1, 2, 3, 3, 3]
    assert router().step_up(Route("sonnet", "high"), Session(Route("sonnet"))) is None
    assert catalog().serves(router().step_down(Route(OPUS, "medium"), Session())) == 2
    assert router().step_down(Route("haiku", "low"), Session()) is None


routes = st.sampled_from([*LADDER, "fable/high", "haiku", "claude-sonnet-4-6/high"]).map(Route.parse)
assessments = st.builds(
    Assessment,
    st.tuples(*[st.floats(-6, 0)] * 4).map(lambda logs: tuple(3**x / sum(3**y for y in logs) for x in logs)),
    st.sampled_from(KINDS),
    reaction=st.sampled_from(["none", "none", "bad"]),
)


@given(assessments, routes, st.none() | routes, st.integers(1000, 900_000), st.sampled_from([1, 4000]), st.booleans())
def test_towards_quality_the_dial_never_weakens_a_route(assessment, default, last, tokens, ago, risky):
    session = warm(tokens, last.model, last.effort, ago=ago, default=default) if last else Session(default)
    facts = PAYMENTS if risky else CodeFacts()
    chosen = [decide(assessment, session, using=router(dial=dial), facts=facts).route for dial in DIALS]
    strengths = [catalog().strength(route) for route in chosen]
    assert strengths == sorted(strengths)
    assert all(catalog().find(route.model).rank <= catalog().find(default.model).rank for route in chosen)


@given(assessments, st.tuples(*[st.floats(-8, 8)] * 3))
def test_a_shift_leaves_probabilities(assessment, log_odds):
    demands = shifts.shifted(assessment, log_odds).demands
    assert min(demands) >= 0
    assert sum(demands) == pytest.approx(1)
